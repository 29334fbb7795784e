package canary_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/canary"
	"holdfast/internal/drift"
	"holdfast/internal/render"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/sandbox/stacktest"
	"holdfast/internal/secgroup"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
	"holdfast/internal/status"
	"holdfast/internal/timeline"
)

const (
	noSSH = "guardrails: [{name: no-ssh, mode: revoke, ingress: {deny: [{protocol: tcp, ports: 22, from: internet}]}}]\n"
	whole = "ok group, ok event, ok verdict, ok queue, ok revoke, ok cleanup"
	// eventDelay is how long CloudTrail takes.
	eventDelay = 4 * time.Second
)

var (
	person  = sandbox.Caller{Role: "admin", Session: "bob", Direct: true}
	account = drift.Target{Account: stack.Account}
	alice   = &drift.Actor{Name: "alice"}
)

// site is an installation whose functions run while the canary sleeps.
type site struct {
	stacktest.Site
	log bytes.Buffer
	// meanwhile runs before each sleep of the canary's.
	meanwhile func()
}

func install(t *testing.T, policy string) *site {
	s := &site{Site: stacktest.New(t, policy), meanwhile: func() {}}
	s.OnEvent = func(event []byte) {
		s.Queues.Add(sandbox.Message{Queue: stack.Bus, Body: string(event), Due: s.Now().Add(eventDelay)})
	}
	s.Detect.Log = slog.New(slog.NewJSONHandler(&s.log, nil))
	s.Remediate.Log = s.Detect.Log
	return s
}

func (s *site) Now() time.Time { return s.Clock.Now() }

func (s *site) Sleep(ctx context.Context, length time.Duration) error {
	s.meanwhile()
	s.Wait(length)
	return ctx.Err()
}

func (s *site) prepare() (canary.Canary, canary.Plan, *canary.Stage) {
	s.T.Helper()
	c := canary.Canary{
		Groups: secgroup.CanaryGroups{API: s.EC2.As(stack.Operator), Account: stack.Account, Region: stack.Region, Clock: s},
		State:  s.Command.State, Policy: s.Policy(), Clock: s, Installation: "holdfast", Timeout: time.Minute, Progress: func(string) {},
	}
	plan, stopped := c.Prepare(s.T.Context())
	return c, plan, stopped
}

// expect runs a canary and all that follows from it. says is in the last stage that did not pass, or in a note.
func (s *site) expect(ctx context.Context, want, says string) (result canary.Result) {
	s.T.Helper()
	if c, plan, stopped := s.prepare(); stopped != nil {
		result = result.With(*stopped)
	} else {
		result = c.Run(ctx, plan)
	}
	s.Wait(30 * time.Minute)
	var stages []string
	said := slices.Clone(result.Notes)
	for _, stage := range result.Stages {
		if stages = append(stages, fmt.Sprint(stage.Status, " ", stage.Name)); stage.Status != canary.OK {
			said = append(said, stage.Detail, stage.Mend)
		}
	}
	text := strings.Join(said, "\n")
	allOK := !strings.Contains(want, "failed") && !strings.Contains(want, "unknown")
	if got := strings.Join(stages, ", "); got != want || !strings.Contains(text, says) || result.Passed != allOK {
		s.T.Fatalf("got %q, passed %t, saying %q\nwant %q, saying %q", got, result.Passed, text, want, says)
	}
	return result
}

func (s *site) budget() stored.Budget {
	s.T.Helper()
	document, err := state.Load[*stored.Account](s.T.Context(), s.Command.State, account)
	s.Must(err)
	return document.Record.Budget
}

func (s *site) journal() []drift.Record {
	s.T.Helper()
	records, err := s.Command.State.History(s.T.Context(), state.Query{})
	s.Must(err)
	return records
}

// expectNoTrace checks that no one could take the canary for drift.
func (s *site) expectNoTrace() {
	s.T.Helper()
	if groups := s.EC2.Groups(); len(groups) > 0 {
		s.T.Errorf("%s is left", groups[0].Name)
	}
	if alerts := s.Publisher.Alerts(); len(alerts) > 0 {
		s.T.Errorf("on-call was paged: %+v", alerts[0][0])
	}
	if budget := s.budget(); len(budget.Allowance)+len(budget.Spent) > 0 {
		s.T.Errorf("the canary was charged: %+v", budget)
	}
	for _, record := range s.journal() {
		if record.Type != drift.CanarySeen && record.Type != drift.EventSeen {
			s.T.Errorf("the journal has a record of type %s", record.Type)
		}
	}
	var evidence strings.Builder
	var table render.HistoryTable
	var book timeline.Book
	for _, record := range s.journal() {
		table.Add(record)
		book.Add(record)
	}
	if err := table.WriteCSV(&evidence, book.Exposures(), s.Now()); err != nil || strings.Count(evidence.String(), "\n") != 1 {
		s.T.Errorf("the evidence has more than its heading: %v\n%s", err, &evidence)
	}
	for _, metric := range []string{`"Drifted"`, `"Repaired"`, `"Failed"`, `"FoundByAudit"`} {
		if strings.Contains(s.log.String(), metric) {
			s.T.Errorf("the canary counts in the metric %s", metric)
		}
	}
}

func (s *site) refuse(name, code string) {
	s.Before = func(call sandbox.Call) error {
		if call.Name == name || call.Resource == name {
			return sandbox.Error(code)
		}
		return nil
	}
}

func TestItPassesWhateverThePolicySays(t *testing.T) {
	const demands = "tags: {env: prod}, egress: [{protocol: udp, ports: 53, to: 10.0.0.2/32}], " +
		"ingress: [{protocol: tcp, ports: 0-1024, from: 0.0.0.0/0, description: web}, {protocol: all, from: self}]"
	for name, policy := range map[string]string{
		"no guardrail":                   "security_groups: [{match: {name: web}, ingress: []}]",
		"a revoking guardrail":           noSSH,
		"an alert on all ingress":        "guardrails: [{name: none, mode: alert, ingress: {deny: [{protocol: all, from: any}]}}]",
		"a revoke of all ingress":        "guardrails: [{name: none, mode: revoke, ingress: {deny: [{protocol: all, from: any}]}}]",
		"an alert on default egress":     "guardrails: [{name: out, mode: alert, egress: {deny: [{protocol: all, to: internet}]}}]",
		"a revoke of default egress":     "guardrails: [{name: out, mode: revoke, egress: {deny: [{protocol: all, to: internet}]}}]",
		"a catch-all that alerts":        "security_groups: [{match: {name: '*'}, mode: alert, " + demands + "}]",
		"a catch-all that enforces":      "security_groups: [{match: {name: '*'}, mode: enforce, " + demands + "}]",
		"a catch-all for default egress": "security_groups: [{match: {name: '*'}, mode: enforce, egress: [{protocol: all, to: 0.0.0.0/0}]}]",
		"a catch-all that tolerates all": "security_groups: [{match: {name: '*'}, ingress: [], tolerate: {ingress: [{protocol: all, from: any}]}}]",
		"a source that is broken":        "sources: [{name: tf, terraform: 's3://tf/*', scope: {name: '*'}, mode: enforce}]",
		"a pipeline's grace":             noSSH + "settings: {pipelines: [{role: 'arn:aws:iam::*:role/on-call', grace: 1h}]}",
	} {
		t.Run(name, func(t *testing.T) {
			s := install(t, policy)
			if result := s.expect(t.Context(), whole, ""); len(result.Notes) > 0 {
				t.Error(result.Notes)
			}
			s.expectNoTrace()
		})
	}
}

func TestEachStageIsTimedFromTheRule(t *testing.T) {
	s := install(t, noSSH)
	s.Before = func(call sandbox.Call) error {
		switch {
		case call.Name == "SendMessage" && call.Resource == stack.RepairQueue:
			s.Clock.Advance(2 * time.Second)
		case call.Name == "RevokeSecurityGroupIngress":
			s.Clock.Advance(3 * time.Second)
		}
		return nil
	}
	var seconds []float64
	for _, stage := range s.expect(t.Context(), whole, "").Stages[1:5] {
		seconds = append(seconds, *stage.Seconds)
	}
	if want := []float64{4, 4, 6, 9}; !slices.Equal(seconds, want) {
		t.Errorf("got %v, want %v", seconds, want)
	}
}

func TestItNamesTheStageThatFails(t *testing.T) {
	const (
		noEvent  = "ok group, failed event, ok cleanup"
		noQueue  = "ok group, ok event, ok verdict, failed queue, ok cleanup"
		noRevoke = "ok group, ok event, ok verdict, ok queue, failed revoke, ok cleanup"
	)
	for _, tt := range []struct {
		name       string
		damage     func(*site)
		want, says string
	}{
		{"no rule", func(s *site) { s.OnEvent = nil }, noEvent, "EventBridge rules"},
		{"no rule, and audits", func(s *site) { s.OnEvent, s.meanwhile = nil, s.Schedule }, noEvent, "EventBridge rules"},
		{"no queue", func(s *site) { s.refuse(stack.RepairQueue, "QueueDoesNotExist") }, noQueue, "holdfast-repair.fifo"},
		{"no trigger", func(s *site) { s.Detect.Queues.API = sandbox.NewWorld().NewQueues() }, noQueue, "trigger"},
		{"no right to revoke", func(s *site) { s.refuse("RevokeSecurityGroupIngress", "UnauthorizedOperation") }, noRevoke, "UnauthorizedOperation"},
		{"no write role", func(s *site) { s.refuse("DescribeSecurityGroupRules", "AccessDenied") }, noRevoke, "could not read the group"},
		{"a revoke that does nothing", func(s *site) { s.EC2.IgnoreRevokes = true }, noRevoke, "was not gone"},
		{"no right to make a group", func(s *site) { s.refuse("CreateSecurityGroup", "UnauthorizedOperation") }, "failed group", "--canary-profile"},
		{"no right to add the rule", func(s *site) { s.refuse("AuthorizeSecurityGroupIngress", "UnauthorizedOperation") }, "failed group, ok cleanup", "adding ingress"},
		{"the group's reply is lost", func(s *site) {
			s.After = func(call sandbox.Call) error {
				if call.Name == "CreateSecurityGroup" {
					return errors.New("connection reset")
				}
				return nil
			}
		}, "failed group, ok cleanup", "connection reset"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := install(t, noSSH)
			tt.damage(s)
			s.expect(t.Context(), tt.want, tt.says)
			s.expectNoTrace()
		})
	}
}

func TestAReadOnlyInstallationEndsAtTheVerdict(t *testing.T) {
	s := install(t, noSSH)
	s.Detect.Engine.ReadOnly = true
	if !s.expect(t.Context(), "ok group, ok event, ok verdict, ok cleanup", "").ReadOnly {
		t.Error("the result does not say that the installation only alerts")
	}
	s.expectNoTrace()
}

func TestStatusCountsNoIncidentForIt(t *testing.T) {
	s := install(t, noSSH)
	s.Detect.Engine.ReadOnly = true
	s.add(s.seedCanary("holdfast-canary-x", ""), canaryRule)
	s.Run(t.Context(), time.Minute)
	summary, err := status.Read(t.Context(), s.Command.State, nil, status.Filter{})
	if err != nil || summary.OpenIncidents > 0 || len(s.journal()) == 0 {
		t.Errorf("%v, %d open incidents, %d records", err, summary.OpenIncidents, len(s.journal()))
	}
}

func TestOnlyAFullPauseStopsIt(t *testing.T) {
	s := install(t, noSSH)
	s.Command.Pause(t.Context(), account, alice, "deploying", 0, true)
	s.expect(t.Context(), whole, "")
	s.Command.Pause(t.Context(), drift.Target{}, alice, "incident 7", 0, false)
	s.expect(t.Context(), "ok group, ok event, ok verdict, failed revoke, ok cleanup", "held by pause: alice paused")
}

func TestItSaysWhenThePolicyStopsIt(t *testing.T) {
	s := install(t, noSSH)
	s.meanwhile = func() { s.SetPolicy("guardrails: 7") }
	s.expect(t.Context(), "ok group, failed policy, ok cleanup", "holdfast publish")

	s = install(t, "security_groups: [{match: {name: '*'}, ingress: [{protocol: tcp, ports: 9, from: 255.255.255.255/32}]}]")
	s.expect(t.Context(), "failed policy", "so it is wanted")
}

func TestAPolicyThatNoGroupCanSatisfyIsToldOfFirst(t *testing.T) {
	s := install(t, "security_groups: [{match: {name: '*'}, ingress: []}, {match: {name: 'holdfast-*'}, egress: []}]")
	if _, plan, _ := s.prepare(); len(plan.Objections) != 1 || !strings.Contains(plan.Objections[0], "both match") {
		t.Errorf("the objections are %q", plan.Objections)
	}
	if s.expect(t.Context(), whole, "something else wrong"); len(s.Publisher.Alerts()) == 0 {
		t.Error("the group was excused from its doubt")
	}
}

func TestItCleansUpWhenInterrupted(t *testing.T) {
	for _, during := range []string{"CreateSecurityGroup", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress"} {
		s := install(t, noSSH)
		ctx, interrupt := context.WithCancel(t.Context())
		s.After = func(call sandbox.Call) error {
			if call.Name == during {
				interrupt()
			}
			return nil
		}
		s.expect(ctx, "ok group, unknown event, ok cleanup", "interrupted")
		s.expectNoTrace()
		interrupt()
	}
}

func TestALaterRunDeletesOnlyWhatAnEarlierOneLeft(t *testing.T) {
	s := install(t, noSSH)
	expired := map[string]string{secgroup.CanaryTag: "2020-01-01T00:00:00Z"}
	s.EC2.Seed(sandbox.Group{Name: "web", Tags: expired})
	s.EC2.Seed(sandbox.Group{Name: secgroup.CanaryNamePrefix + "mine", Tags: expired})
	s.refuse("DeleteSecurityGroup", "UnauthorizedOperation")
	c, plan, _ := s.prepare()
	first := c.Run(t.Context(), plan)
	command := "aws ec2 delete-security-group --group-id " + first.GroupID
	if first.StoppedAt != canary.StageCleanup || !strings.Contains(first.Stages[5].Mend, command) {
		t.Fatalf("got %+v", first)
	}

	s.Before = nil
	s.expect(t.Context(), whole, command) // which may still be running
	s.expect(t.Context(), whole, "Deleted "+first.GroupID)
	if groups := s.EC2.Groups(); len(groups) != 2 || s.EC2.Group(first.GroupID) != nil {
		t.Errorf("%d groups are left", len(groups))
	}
}
