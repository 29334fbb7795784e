package engine_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stacktest"
)

func TestRefreshIsNotADecision(t *testing.T) {
	ways := map[string]func(e estate, edit func()){
		"its event first": func(e estate, edit func()) {
			e.pause(account, 10*time.Minute, false)
			edit()
			e.Wait(time.Second)
			e.refresh()
		},
		"its event last": func(e estate, edit func()) { deliver := e.late(edit); e.refresh(); deliver() },
		"after its page": func(e estate, edit func()) { e.unheard(edit); e.audits(3); e.refresh() },
	}
	for name, absorb := range ways {
		for editName, edit := range handEdits {
			for styleName, style := range styles {
				if styleName == "rule resource" && editName == "an added rule" {
					continue // that direction's inline list declares nothing, so a refresh changes nothing
				}
				t.Run(name+", "+styleName+", "+editName, func(t *testing.T) {
					e := newEstate(t, style)
					absorb(e, func() { edit(e) })
					e.audits(4)
					e.fix()
					e.wantWrites(0)
					if plan := e.check().Actions; len(plan) == 0 || slices.ContainsFunc(plan, func(a drift.Action) bool { return a.Hold != drift.HeldByAbsorbed }) {
						t.Fatalf("the plan is %+v", plan)
					}
					if !slices.ContainsFunc(slices.Concat(e.news()...), func(r drift.Record) bool { return r.Resource != nil }) {
						t.Fatal("it never paged")
					}

					e.Done(e.accept())
					e.audits(4)
					e.wantHolds()
					e.wantWrites(0)
					if result := e.accept(); !errors.Is(result.Err, engine.ErrNothingToAccept) || len(e.Journal(drift.Accepted)) != 1 {
						t.Errorf("a second accept gave %v", result.Err)
					}
				})
			}
		}
	}
}

func TestAbsorbedRuleThatWasRevokedIsNotRestored(t *testing.T) {
	for name, revoke := range map[string]func(estate){
		"by Holdfast": func(e estate) { e.Wait(time.Second) },
		"by hand":     func(e estate) { e.Clock.Advance(time.Second); e.remove(person, web, extra) },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asInline)
			e.add(person, web, extra)
			e.Refresh()
			revoke(e)
			e.land()
			e.audits(4)
			e.wantRules(web, https)
			e.wantHolds()
		})
	}
}

func TestAbsorbedChangeEndsWithADecisionOfTerraforms(t *testing.T) {
	for name, decide := range map[string]func(estate){
		"a rule resource that imports it": func(e estate) {
			e.Import("https", web, ruletest.Rule(https))
			e.Import("extra", web, ruletest.Rule(extra))
		},
		"an apply that removes it": func(e estate) { e.SetInline(web, ruletest.Permission(https)) },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asInline)
			deliver := e.late(func() { e.add(person, web, extra) })
			e.refresh()
			deliver()
			e.wantHolds(drift.HeldByAbsorbed)
			decide(e)
			e.land()
			deliver()
			e.wantHolds()
			e.wantWrites(0)
		})
	}
}

func TestControllersRuleThatARefreshCopiedIn(t *testing.T) {
	e := newEstate(t, asInline)
	balancer := e.EC2.Seed(sandbox.Group{Name: "k8s-elb-1"})
	for _, rule := range []string{"tcp/8080 < " + balancer + " elbv2.k8s.aws/targetGroupBinding=shared", "all < " + balancer} {
		e.add(controller, web, rule)
		e.refresh()
		e.remove(controller, web, rule)
		e.audits(4)
	}
	e.wantWrites(0)
	e.wantAlerts()
}

func TestRuleThatCameAndWentWithinASecondStaysHandMade(t *testing.T) {
	e := newEstate(t, asInline)
	deliverAdd := e.late(func() { e.add(person, web, extra) })
	deliverRemoval := e.late(func() { e.remove(person, web, extra) })
	e.Clock.Advance(time.Second)
	deliverSecondAdd := e.late(func() { e.add(person, web, extra) })
	e.refresh()
	deliverRemoval()
	deliverAdd()
	deliverSecondAdd()
	e.wantHolds(drift.HeldByAbsorbed)
}

func TestRuleThatAnApplyRemovedIsNotDeclaredByAnOlderStateThatArrivesLate(t *testing.T) {
	e := newEstate(t, asInline)
	e.unheard(func() { e.add(person, web, extra) })
	e.Refresh()
	e.Save()
	e.Clock.Advance(2 * time.Second)
	e.SetInline(web, ruletest.Permission(https))
	e.Wait(time.Minute)
	e.Must(e.FollowOnce(t.Context()))
	e.Wait(time.Minute)

	e.add(person, web, extra)
	e.Wait(time.Minute)
	e.wantHolds(drift.HeldByAbsorbed)
}

func TestAbsorbedEditThatAnUnsavedApplyRevertedIsNotWantedBack(t *testing.T) {
	e := newEstate(t, asInline)
	e.pause(stacktest.Group(web), 0, false)
	e.add(person, web, extra)
	e.refresh()
	e.SetInline(web, ruletest.Permission(https))
	e.audits(4)
	e.wantHolds()

	e.add(person, web, extra)
	e.Wait(time.Minute)
	e.wantHolds(drift.HeldByAbsorbed)
}

func TestRuleAddedByHandJustBeforeTheStateDropsItIsRevoked(t *testing.T) {
	e := newEstate(t, withTwoInlineRules)
	e.SetInline(web, ruletest.Permission(https))
	e.Wait(time.Minute)
	e.Clock.Advance(time.Second)
	e.Save()
	deliverAdd := e.late(func() { e.add(person, web, postgres) })
	e.Must(e.FollowOnce(t.Context()))
	e.Wait(time.Minute)
	deliverAdd()
	e.wantRules(web, https)
}
