package canary_test

import (
	"slices"
	"testing"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/secgroup"
)

const (
	canaryRule = "tcp/9 < 255.255.255.255/32"
	openSSH    = "tcp/22 < 0.0.0.0/0"
)

func (s *site) seedCanary(name, rules string) string {
	return s.EC2.Seed(sandbox.Group{Name: name, Tags: map[string]string{secgroup.CanaryTag: "yes"}, Rules: ruletest.Permissions(rules)})
}

func (s *site) add(id, rule string) {
	s.T.Helper()
	if err := s.EC2.As(person).Add(id, ruletest.Permission(rule)); err != nil {
		s.T.Fatal(err)
	}
}

func (s *site) paged(finding drift.FindingType) bool {
	return slices.ContainsFunc(slices.Concat(s.Publisher.Alerts()...), func(r drift.Record) bool {
		return slices.ContainsFunc(r.Resource.Findings, func(f drift.Finding) bool { return f.Type == finding })
	})
}

// The violation comes at each point of the canary's own repair.
func TestAViolationOnACanaryIsRevokedPagedAndCharged(t *testing.T) {
	for _, after := range []string{"AuthorizeSecurityGroupIngress", "SendMessage", "DescribeSecurityGroupRules", "RevokeSecurityGroupIngress"} {
		t.Run(after, func(t *testing.T) {
			s := install(t, noSSH)
			id := s.seedCanary("holdfast-canary-x", "")
			s.After = func(call sandbox.Call) error {
				if call.Name == after {
					s.After = nil
					s.add(id, openSSH)
				}
				return nil
			}
			if err := s.EC2.As(stack.Operator).Add(id, ruletest.Permission(canaryRule)); err != nil {
				t.Fatal(err)
			}
			s.Run(t.Context(), 5*time.Minute)
			opened := slices.ContainsFunc(s.journal(), func(r drift.Record) bool { return r.Type == drift.DriftOpened })
			if rules := s.EC2.Group(id).Rules; len(rules) > 0 || !s.paged(drift.Violation) || len(s.budget().Allowance) != 1 || !opened {
				t.Errorf("rules %v, paged %t, budget %+v, journalled as drift %t", rules, s.paged(drift.Violation), s.budget(), opened)
			}
		})
	}
}

func TestTheTagRevokesNothingElse(t *testing.T) {
	const listed = "security_groups: [{match: {name: '*'}, mode: enforce, ingress: [{protocol: tcp, ports: 9, from: 255.255.255.255/32}]}]"
	for _, tt := range []struct{ name, policy, group, rule string }{
		{"a wider range", noSSH, "holdfast-canary-x", "tcp/9 < 0.0.0.0/0"},
		{"more ports", noSSH, "holdfast-canary-x", "tcp/9-10 < 255.255.255.255/32"},
		{"a wanted rule", listed, "holdfast-canary-x", canaryRule},
		{"a group that is only tagged", noSSH, "web", canaryRule},
	} {
		s := install(t, tt.policy)
		id := s.seedCanary(tt.group, "")
		s.add(id, tt.rule)
		if s.Run(t.Context(), 5*time.Minute); len(s.EC2.Group(id).Rules) != 1 {
			t.Errorf("%s was revoked", tt.name)
		}
	}
}

func TestItPassesWhenTheLimitsAreUsedUp(t *testing.T) {
	s := install(t, noSSH+"settings: {budget: {resources: 1, per: 2h}}")
	for range 2 {
		s.EC2.Seed(sandbox.Group{Rules: ruletest.Permissions(openSSH)})
	}
	s.Schedule()
	s.add(s.EC2.Seed(sandbox.Group{}), openSSH)
	s.Run(t.Context(), 5*time.Minute)
	if budget := s.budget(); budget.Tripped.IsZero() || len(budget.Allowance) != 1 {
		t.Fatalf("the limits are not used up: %+v", budget)
	}
	s.expect(t.Context(), whole, "")
}

func TestNoReportShowsACanary(t *testing.T) {
	s := install(t, "security_groups: [{match: {name: '*'}, mode: enforce, ingress: []}]")
	id := s.seedCanary("holdfast-canary-x", canaryRule)
	c, _, _ := s.prepare()
	for _, key := range []string{"", id} {
		target := drift.Target{Account: stack.Account, Region: stack.Region, Kind: drift.SecurityGroup, Key: key}
		result := s.Command.Check(t.Context(), engine.Request{Target: target, Policy: c.Policy, Cause: drift.Cause{Trigger: drift.ByCommand}})
		if summary := drift.Summarize(result.Resources); summary != (drift.Summary{Clean: 1}) {
			t.Errorf("a check of %q gives %+v", key, summary)
		}
	}
}

func TestAnUndoOnACanaryIsPagedAndJournalled(t *testing.T) {
	s := install(t, noSSH)
	id, by := s.seedCanary("holdfast-canary-x", ""), &drift.Actor{Name: "operator"}
	s.add(id, openSSH)
	s.Run(t.Context(), 5*time.Minute)
	repair := s.Publisher.Alerts()[0][0]
	s.Command.Pause(t.Context(), drift.Target{}, by, "keeps the canary's incident open", 0, false)
	s.add(id, canaryRule)
	s.Run(t.Context(), 10*time.Second)

	c, _, _ := s.prepare()
	result := s.Command.Undo(t.Context(), engine.UndoRequest{Repair: repair, Policy: c.Policy, By: by, Lease: time.Hour})
	isUndo := func(r drift.Record) bool { return r.Type == drift.Undo }
	pages := slices.ContainsFunc(result.Notices, func(n engine.Notice) bool { return n.Page && isUndo(n.Record) })
	if journalled := slices.ContainsFunc(s.journal(), isUndo); result.Err != nil || !pages || !journalled {
		t.Errorf("the undo gives %v, pages %t, and is journalled as one %t", result.Err, pages, journalled)
	}
}
