package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"holdfast/internal/assert"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/ruleset"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stacktest"
)

// repaired lets Holdfast repair what the test has done, and gives the request to undo that.
func (s *site) repaired() engine.UndoRequest {
	s.T.Helper()
	s.Wait(time.Minute)
	s.news()
	return engine.UndoRequest{Repair: s.Journal(drift.Repair)[0], Policy: s.Policy(), By: operator}
}

func (s *site) wantRefusal(request engine.UndoRequest, parts ...string) {
	s.T.Helper()
	before := s.rules(web)
	_, planErr := s.Command.PlanUndo(s.T.Context(), request)
	result := s.Command.Undo(s.T.Context(), request)
	if planErr == nil || result.Err == nil || s.rules(web) != before {
		s.T.Fatalf("the undo was not refused: %v, %v", planErr, result.Err)
	}
	assert.Contains(s.T, result.Err.Error(), parts...)
}

func TestUndoPutsBackDescriptionAndTagsAndHoldsTheEntry(t *testing.T) {
	for name, lift := range map[string]func(*site){
		"resume":        func(s *site) { s.resume(stacktest.Group(web), engine.LiftHolds) },
		"changed entry": func(s *site) { s.Publish(strings.Replace(everyGroup, "mode:", "egress: [], mode:", 1) + noSSH) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, everyGroup+noSSH)
			rule := ruletest.Permission(extra + " needed after all")
			rule.Stored = &ruleset.Stored{Tags: map[string]string{"ticket": "7"}}
			s.Must(s.EC2.As(person).Add(web, rule))
			s.Done(s.Command.Undo(t.Context(), s.repaired()))
			s.audits(4)
			s.wantRules(web, https, extra+" needed after all")
			if tags := s.EC2.Group(web).Rules[1].Stored.Tags; tags["ticket"] != "7" {
				t.Errorf("the rule's tags are %v", tags)
			}
			s.wantAlerts("undo")

			s.add(person, web, ssh) // guardrails stay in force
			s.Wait(time.Minute)
			s.wantRules(web, https, extra+" needed after all")

			lift(s)
			s.audits(1)
			s.wantRules(web, https)
		})
	}
}

func TestUndoOfAChangeInPlaceKeepsTheRuleID(t *testing.T) {
	s := newSite(t, everyGroup)
	id := s.EC2.Group(web).Rules[0].Stored.ID
	s.Must(s.EC2.As(person).Change(web, ruletest.Rule(https), ruletest.Permission("tcp/8443 < 0.0.0.0/0")))
	s.Done(s.Command.Undo(t.Context(), s.repaired()))
	s.wantRules(web, "tcp/8443 < 0.0.0.0/0")
	if got := s.EC2.Group(web).Rules[0].Stored.ID; got != id {
		t.Errorf("the rule's ID went from %s to %s", id, got)
	}
}

func TestUndoOfTags(t *testing.T) {
	s := newSite(t, "security_groups: [{match: {name: web}, mode: enforce, tags: {team: a, env: prod}}]")
	s.Must(s.EC2.As(person).Tag(web, "team", "b"))
	s.Done(s.Command.Undo(t.Context(), s.repaired()))
	if tags := s.EC2.Group(web).Tags; len(tags) != 1 || tags["team"] != "b" {
		t.Errorf("the tags are %v", tags)
	}
}

func TestUndoRefusesWhereTheSameRulesChanged(t *testing.T) {
	s := newSite(t, everyGroup)
	s.remove(person, web, https)
	s.add(person, web, "tcp/5432 < sg-0b")
	request := s.repaired()
	s.unheard(func() {
		s.Must(s.EC2.As(person).Change(web, ruletest.Rule(https), ruletest.Permission(https+" now described")))
	})
	s.wantRefusal(request, "has changed since", "tcp 443 from 0.0.0.0/0")
}

func TestUndoIgnoresChangesToOtherRulesAndRunsOnce(t *testing.T) {
	s := newSite(t, everyGroup)
	s.add(person, web, extra)
	request := s.repaired()
	s.unheard(func() { s.add(person, web, ssh) })
	s.Done(s.Command.Undo(t.Context(), request))
	s.wantRules(web, https, extra, ssh)
	if result := s.Command.Undo(t.Context(), request); !errors.Is(result.Err, engine.ErrNothingToUndo) {
		t.Errorf("a second undo gave %v", result.Err)
	}
}

func TestUndoLeavesAGroupThatWasMadeAgain(t *testing.T) {
	s := newSite(t, "security_groups: [{match: {name: jump, vpc_id: "+sandbox.OtherVPC+"}, mode: enforce, recreate: true, ingress: []}]")
	s.audits(1)
	s.wantRefusal(s.repaired(), "nothing to undo", "again, and Holdfast deletes nothing")
}

func TestUndoOfADeniedRuleNeedsALease(t *testing.T) {
	s := newSite(t, noSSH)
	s.add(person, web, ssh)
	request := s.repaired()
	s.wantRefusal(request, "no-ssh", "--for")
	request.Lease = 25 * time.Hour
	s.wantRefusal(request, "max_lease")

	request.Lease = time.Hour
	s.Done(s.Command.Undo(t.Context(), request))
	s.audits(4)
	s.wantRules(web, https, ssh)
	s.audits(1)
	s.wantRules(web, https)
	s.wantAlerts("lease", "undo", "repair")
}

func TestSweepSkipsWhatTheCurrentPolicyDeniesOrWants(t *testing.T) {
	s := newSite(t, "security_groups: [{match: {name: web}, mode: enforce, ingress: [{protocol: tcp, ports: [80, 81], from: '::/0'}]}]")
	s.add(person, web, ssh)
	request := s.repaired()
	s.SetPolicy(noSSH + "security_groups: [{match: {name: web}, exact: false, ingress: [{protocol: tcp, ports: 80, from: '::/0'}]}]")
	request.Policy, request.Sweep = s.Policy(), true
	s.Done(s.Command.Undo(t.Context(), request))
	s.wantRules(web, https, "tcp/80 < ::/0")
}

func TestUndoKeepsANarrowRuleWhileTheWideOneIsNotBack(t *testing.T) {
	s := newSite(t, "security_groups: [{match: {name: web}, mode: enforce, ingress: [{protocol: tcp, ports: [80, 443], from: 0.0.0.0/0}]}]")
	s.unheard(func() { s.remove(person, web, https) })
	s.add(person, web, "tcp/80-443 < 0.0.0.0/0")
	request := s.repaired()
	s.FailCalls(denied, func(call sandbox.Call) bool { return call.Name == "ModifySecurityGroupRules" })
	s.Command.Undo(t.Context(), request)
	s.wantRules(web, "tcp/80 < 0.0.0.0/0", https)
}

func TestUndoGoesThroughWiderPausesButNotTheResourcesOwn(t *testing.T) {
	s := newSite(t, everyGroup)
	s.add(person, web, extra)
	request := s.repaired()
	s.pause(drift.Target{}, 0, false)
	s.pause(stacktest.Group(web), 0, false)
	s.wantRefusal(request, "paused")
	s.resume(stacktest.Group(web), engine.LiftHolds)
	s.Done(s.Command.Undo(t.Context(), request))
	s.wantRules(web, https, extra)
}

func TestOnlyARepairCanBeUndone(t *testing.T) {
	s := newSite(t, everyGroup)
	s.add(person, web, extra)
	request := s.repaired()
	request.Repair = s.Journal(drift.EventSeen)[0]
	s.wantRefusal(request, "only a repair")
}

func (s *site) sweep(repair drift.Record) {
	s.T.Helper()
	s.Done(s.Command.Undo(s.T.Context(), engine.UndoRequest{Repair: repair, Policy: s.Policy(), By: operator, Sweep: true}))
}

func TestUndoForATimeEnds(t *testing.T) {
	s := newSite(t, everyGroup)
	s.add(person, web, extra)
	s.Wait(time.Minute)
	s.Done(s.Command.Undo(t.Context(), engine.UndoRequest{Repair: s.Journal(drift.Repair)[0], Policy: s.Policy(), By: operator, Lease: time.Hour}))
	s.audits(3)
	s.wantRules(web, https, extra)
	s.audits(3)
	s.wantRules(web, https)
}

func TestSweepPutsBackWhatAWantedRuleReplaced(t *testing.T) {
	s := newSite(t, strings.ReplaceAll(everyGroup, "443", "9100"))
	s.audits(1)
	s.SetPolicy(strings.ReplaceAll(everyGroup, "443", "[443, 9100]"))
	s.sweep(s.Journal(drift.Repair)[0])
	s.wantRules(web, https, "tcp/9100 < 0.0.0.0/0")
}

func TestSweepKeepsWhatWasRestoredAfterAnEdit(t *testing.T) {
	s := newSite(t, everyGroup)
	s.remove(person, web, https)
	s.Wait(time.Minute)
	s.sweep(s.Journal(drift.Repair)[0])
	s.wantRules(web, https)
}

func TestSweepKeepsARuleThatMayBeWanted(t *testing.T) {
	const byName = "security_groups: [{match: {name: web}, mode: enforce, exact: false, ingress: [{protocol: tcp, ports: 5432, from: {group: {name: app}}}]}]\n"
	s := newSite(t, byName)
	app := s.EC2.Seed(sandbox.Group{Name: "app"})
	s.audits(1)
	s.SetPolicy(byName + noSSH)
	s.FailCalls(denied, func(call sandbox.Call) bool { return call.Name == "DescribeSecurityGroups" && call.Resource == "" })
	s.sweep(s.Journal(drift.Repair)[0])
	s.wantRules(web, https, "tcp/5432 < "+app)
}

func TestUndoLeavesALeasedRule(t *testing.T) {
	s := newSite(t, everyGroup)
	s.remove(person, web, https)
	s.Wait(time.Minute)
	s.Done(s.allow(https, time.Hour))
	s.Done(s.Command.Undo(t.Context(), engine.UndoRequest{Repair: s.Journal(drift.Repair)[0], Policy: s.Policy(), By: operator}))
	s.wantRules(web, https)
}

func TestUndoIsNotHeldByItsOwnLease(t *testing.T) {
	for _, wanted := range []string{"10.0.0.0/16", "self"} { // a change in place, and an add with a revoke
		s := newSite(t, noSSH+"security_groups: [{match: {name: web}, mode: enforce, exact: false, ingress: [{protocol: tcp, ports: 22, from: "+wanted+"}]}]")
		s.add(person, web, ssh)
		s.Wait(time.Minute)
		s.Done(s.Command.Undo(t.Context(), engine.UndoRequest{Repair: s.Journal(drift.Repair)[0], Policy: s.Policy(), By: operator, Lease: time.Hour}))
		s.wantRules(web, https, ssh)
	}
}

func TestInterruptedUndoIsFinishedByRunningItAgain(t *testing.T) {
	s := newSite(t, everyGroup)
	rules := []string{"udp/1 < 10.0.0.0/8", "udp/2 < 10.0.0.0/8", "udp/3 < 10.0.0.0/8"}
	for _, rule := range rules {
		s.add(person, web, rule)
	}
	request := s.repaired()
	interrupted, interrupt := context.WithCancel(t.Context())
	s.EC2.OnChange = func(sandbox.Caller, *sandbox.Group, *sandbox.Group) { interrupt() }
	s.Command.Undo(interrupted, request)
	s.wantRules(web, https, rules[2])

	s.Done(s.Command.Undo(t.Context(), request))
	s.wantRules(web, append(rules, https)...)
}
