package engine_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"holdfast/internal/assert"
	"holdfast/internal/drift"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
)

func TestOtherPeoplesEditsAreUndoneAtOnce(t *testing.T) {
	forEachEdit(t, func(e estate, edit func()) {
		edit()
		e.Wait(time.Second)
		e.wantRules(web, https)
		e.audits(4)
		assert.Contains(e.T, e.wantAlerts("repair"), "person")
		if finding := e.Journal(drift.Repair)[0].Resource.Findings[0]; finding.Source != "payments" || finding.State != "s3://tf/"+stateKey {
			e.T.Errorf("the finding is %+v", finding)
		}
	})
}

func TestDifferenceThatNoEditExplainsPagesAfterTheGraceAndOnlyFixRepairsIt(t *testing.T) {
	for name, differ := range map[string]func(estate){
		"a killed apply":        func(e estate) { e.Must(e.SetResource("extra", web, ruletest.Permission(extra))) },
		"an edit with no event": func(e estate) { e.unheard(func() { e.add(person, web, extra) }); e.Schedule() },
		"a forged user agent": func(e estate) {
			e.add(sandbox.Caller{Role: "admin", Session: "person", Direct: true, UserAgent: "terraform"}, web, extra)
		},
		"a failed inline update": func(e estate) {
			e.PlanInline(web, ruletest.Permissions(https+", udp/53 > 10.0.0.2/32")...)
			e.Save()
			e.Must(e.FollowOnce(e.T.Context()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asResource)
			differ(e)
			e.Wait(29 * time.Minute)
			e.wantAlerts()
			e.Wait(2 * time.Minute)
			e.wantAlerts("drift_stands")
			e.audits(4)
			e.wantWrites(0)
			e.wantHolds(drift.HeldByTerraform)
			e.fix()
			e.wantHolds()
		})
	}
}

func TestGuardrailDoesNotWaitForTerraform(t *testing.T) {
	e := newEstate(t, asInline)
	e.SetInline(web, ruletest.Permissions(ssh)...)
	e.Wait(time.Second)
	e.wantRules(web) // the rule that the apply removed is not brought back with the revoke
	e.land()
	e.wantHolds()
}

func TestStateRmOfALiveRuleWritesNothing(t *testing.T) {
	e := newEstate(t, asResource)
	e.Must(e.SetResource("extra", web, ruletest.Permission(extra)))
	e.land()
	e.Forget("extra")
	e.land()
	e.audits(4)
	e.wantWrites(0)
	e.wantHolds(drift.HeldByTerraform)
}

func TestRuleResourceInAnotherStateThanItsGroup(t *testing.T) {
	e := newEstate(t, asInline)
	other := estate{e.site, sandbox.NewWorkspace(e.EC2, e.Bucket, "env:/blue/payments/rules.tfstate")}
	e.Must(other.SetResource("extra", web, ruletest.Permission(extra)))
	other.land()
	e.refresh() // which copies it into the group's inline list
	e.remove(person, web, extra)
	e.Wait(time.Minute)
	e.wantRules(web, https, extra)
	e.wantAlerts("repair")

	other.Import("extra", web, ruletest.Rule(extra))
	other.Destroy("extra")
	other.land()
	e.audits(4)
	e.wantRules(web, https)
	e.wantAlerts()
}

func TestGroupThatNoStateHoldsIsGovernedOnlyForItsRuleResources(t *testing.T) {
	e := newEstate(t, func(e estate) { asResource(e); e.Release(web) })
	e.add(person, web, extra)
	e.remove(person, web, https)
	e.Wait(time.Minute)
	e.wantRules(web, https, extra)
}

func TestEditBeforeTheFirstStateOfAGroupIsUndone(t *testing.T) {
	e := newEstate(t, asInline)
	id := e.EC2.Seed(sandbox.Group{Rules: ruletest.Permissions(https)})
	e.Hold(id)
	e.add(person, id, extra)
	e.Wait(time.Minute)
	e.land()
	e.wantRules(id, https)
}

func TestGroupThatSomeoneElseDeletesPagesAtOnce(t *testing.T) {
	e := newEstate(t, asInline)
	e.Must(e.EC2.As(person).Delete(web))
	e.Wait(time.Second)
	e.wantAlerts("drift_opened")
}

func TestProfileFromAState(t *testing.T) {
	e := newEstate(t, func(e estate) {
		e.IAM.Roles, e.Profiles["app"] = []string{"app", "admin", "next"}, "app"
		e.IAM.Seed(sandbox.Profile{Name: "app", Role: "app"})
	})
	swap := func(who sandbox.Caller, role string) {
		e.Must(errors.Join(e.IAM.As(who).SetRole("app", ""), e.IAM.As(who).SetRole("app", role)))
	}
	wantRole := func(role string) {
		t.Helper()
		if e.audits(1); e.IAM.Profile("app").Role != role {
			t.Fatalf("the role is %q, want %q", e.IAM.Profile("app").Role, role)
		}
	}
	swap(person, "admin")
	wantRole("app")
	swap(sandbox.Provider, "next")
	wantRole("next")
	e.Profiles["app"] = "next"
	e.land()
	wantRole("next")
	e.wantAlerts("repair")
}

func TestStateThatCannotBeUsedPagesOnceAndNothingDependsOnIt(t *testing.T) {
	for name, content := range map[string][]byte{"truncated": []byte(`{"version":4,"resou`), "gone": nil} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asInline)
			e.Bucket.Set(stateKey, content)
			e.Must(e.FollowOnce(t.Context()))
			e.add(person, web, extra)
			e.audits(4)
			assert.Contains(e.T, e.wantAlerts("source_broken"), stateKey)
			if resource := e.check(); resource.Status != drift.Unknown || !strings.Contains(resource.Error, stateKey) {
				t.Errorf("the group is %s: %s", resource.Status, resource.Error)
			}
			e.add(person, web, ssh)
			e.Wait(time.Minute)
			e.wantRules(web, https, extra)

			e.land()
			e.wantRules(web, https)
		})
	}
}

func TestEditsInPlaceThatArriveOutOfOrderLeaveTheRuleHandMade(t *testing.T) {
	e := newEstate(t, asInline)
	e.late(func() { e.add(person, web, "tcp/9000 < 10.0.0.0/8") })
	deliverFirst := e.late(func() { e.edit("tcp/9000 < 10.0.0.0/8", altHTTPS) })
	e.Clock.Advance(time.Second)
	deliverSecond := e.late(func() { e.edit(altHTTPS, extra) })
	e.refresh()
	deliverSecond()
	deliverFirst()
	e.wantHolds(drift.HeldByAbsorbed)
}

func TestEditInPlaceIsNotTakenToRemoveTheRuleOfALaterOne(t *testing.T) {
	for name, firstEventIsLast := range map[string]bool{"in order": false, "out of order": true} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asResource)
			deliverFirst := e.late(func() { e.edit(https, altHTTPS) })
			e.Clock.Advance(time.Second)
			deliverSecond := e.late(func() { e.edit(altHTTPS, extra) })
			e.refresh()
			if firstEventIsLast {
				deliverSecond()
			}
			deliverFirst()
			deliverSecond()
			e.wantHolds(drift.HeldByAbsorbed, drift.HeldByAbsorbed)
		})
	}
}

func TestRuleFromAnEditInPlaceIsNotRestoredWhenItHasGoneAgain(t *testing.T) {
	e := newEstate(t, asInline)
	e.late(func() { e.add(person, web, altHTTPS) })
	deliverEdit := e.late(func() { e.edit(altHTTPS, extra) })
	e.refresh()
	deliverRemoval := e.late(func() { e.remove(person, web, extra) })
	deliverEdit()
	deliverRemoval()
	e.wantRules(web, https)
}

func TestRuleThatIsEditedAndChangedBackStays(t *testing.T) {
	e := newEstate(t, asResource)
	deliverFirst := e.late(func() { e.edit(https, altHTTPS) })
	e.refresh()
	var events [][]byte
	e.OnEvent = func(event []byte) { events = append(events, event) }
	e.edit(altHTTPS, https)
	e.OnEvent = e.Send
	deliverFirst()
	e.Send(events[0])
	e.audits(2)
	e.wantRules(web, https)
}

const postgres = "tcp/5432 < 10.1.0.0/16"

func withTwoInlineRules(e estate) {
	e.unheard(func() { e.SetInline(web, ruletest.Permissions(https+","+postgres)...) })
}

func TestWidenedRulesStayWhileTheDeclaredOnesAreHeld(t *testing.T) {
	const widerHTTPS, widerPostgres = "tcp/443-444 < 0.0.0.0/0", "tcp/5432 < 10.0.0.0/8"
	e := newEstate(t, withTwoInlineRules)
	e.edit(https, widerHTTPS)
	e.edit(postgres, widerPostgres)
	e.audits(4)
	e.wantRules(web, widerHTTPS, widerPostgres)
	e.fix()
	e.wantRules(web, https, postgres)
}

func TestGuardrailsRevokeKeepsDeclaredTraffic(t *testing.T) {
	const wide = "tcp/0-1000 < 0.0.0.0/0"
	t.Run("before the edit's event", func(t *testing.T) {
		e := newEstate(t, asInline)
		e.late(func() { e.edit(https, wide) })
		e.audits(1)
		e.wantRules(web, https)
	})
	t.Run("while the state cannot be read", func(t *testing.T) {
		e := newEstate(t, asResource)
		e.Bucket.Set(stateKey, []byte(`{"version":4,"resou`))
		e.Must(e.FollowOnce(t.Context()))
		e.edit(https, wide)
		e.Wait(time.Minute)
		e.wantRules(web, https)
	})
	t.Run("but not what an apply is known to have removed", func(t *testing.T) {
		e := newEstate(t, asInline)
		e.SetInline(web)
		e.Wait(time.Minute)
		e.add(person, web, wide)
		e.Wait(time.Minute)
		e.wantRules(web)
	})
}
