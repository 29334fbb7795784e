package decide

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

func TestSpend(t *testing.T) {
	for name, c := range map[string]struct {
		finding drift.Finding
		before  stored.Budget
		want    string
	}{
		"room":                   {unexpected, stored.Budget{}, "planned; spent 1, allowance 0; "},
		"counted already":        {unexpected, stored.Budget{Spending: stored.Spending{Spent: stored.Window{"us-east-1/sg-01": noon}}}, "planned; spent 1, allowance 0; "},
		"the window has passed":  {unexpected, stored.Budget{Spending: stored.Spending{Spent: stored.Window{"other": noon.Add(-time.Hour)}}}, "planned; spent 1, allowance 0; "},
		"one too many":           {unexpected, stored.Budget{Spending: stored.Spending{Spent: stored.Window{"other": noon}}}, "budget; spent 1, allowance 0; budget_spent!"},
		"tripped before":         {unexpected, stored.Budget{Spending: stored.Spending{Tripped: noon}}, "budget; spent 0, allowance 0; "},
		"a new violation":        {violation, stored.Budget{Spending: stored.Spending{Tripped: noon}}, "planned; spent 0, allowance 1; "},
		"one violation too many": {violation, stored.Budget{Allowance: stored.Window{"other": noon}}, "budget; spent 0, allowance 1; "},
	} {
		s := newScene(c.finding)
		_, draft := Propose(s.state, s.Input, true)
		account, draft := Spend(&stored.Account{Budget: c.before}, s.Input, draft)
		plan, budget := Approve(draft, s.Input).Resource.Actions, account.Budget
		got := fmt.Sprintf("%s; spent %d, allowance %d; %s", planOf(plan), len(budget.Spent), len(budget.Allowance), noticesOf(account))
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// repair takes the violation through one round, in which AWS gives the answer and the last read is as given.
func (s *scene) repair(answer error, lastRead drift.Resource, risks ...string) Outcome {
	s.state.Outbox, s.Resource = nil, read(violation)
	state, draft := Propose(s.state, s.Input, true)
	approved := Approve(draft, s.Input)
	record, plan := approved.Record, approved.Resource.Actions
	plan[0].Risks = risks
	plan[0].Sent(answer)
	plan.Verify(lastRead.Live)
	record.Resource.Actions, s.Resource = plan, lastRead
	var out Outcome
	s.state, out = Conclude(state, s.Input, Attempt{Record: new(WithOutcome(record, lastRead)), Approved: &approved})
	return out
}

func TestConclude(t *testing.T) {
	refused, unread := errors.New("denied"), drift.Unreadable(web, drift.ErrTransient)
	for name, c := range map[string]struct {
		repair func(*scene)
		want   string
	}{
		"verified":          {func(s *scene) { s.repair(nil, read()) }, "drift_opened repair! drift_closed; 1 counted, 0 cut"},
		"refused":           {func(s *scene) { s.repair(refused, read(violation)) }, "drift_opened repair!; 0 counted, 0 cut"},
		"reverted at once":  {func(s *scene) { s.repair(nil, read(violation)) }, "drift_opened repair!; 1 counted, 0 cut"},
		"an unverified cut": {func(s *scene) { s.repair(nil, unread, "wanted") }, "drift_opened repair!; 1 counted, 1 cut"},
		"an unanswered cut": {func(s *scene) { s.repair(drift.ErrTransient, unread, "wanted") }, "drift_opened repair!; 0 counted, 1 cut"},
		"a refused cut":     {func(s *scene) { s.repair(refused, unread, "wanted") }, "drift_opened repair!; 0 counted, 0 cut"},
		"refused again": {func(s *scene) {
			s.repair(refused, read(violation))
			s.repair(refused, read(violation))
		}, "repair; 0 counted, 0 cut"},
	} {
		s := newScene()
		c.repair(s)
		if got := fmt.Sprintf("%s; %d counted, %d cut", noticesOf(s.state), len(s.state.Repairs), len(s.state.Cuts)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestLock(t *testing.T) {
	s := newScene()
	locked, _ := Lock(s.state, s.Input)
	other := s.Input
	other.ID = "other"
	if _, err := Lock(locked, other); !errors.Is(err, ErrBusy) {
		t.Errorf("a second lock gave %v", err)
	}
	s.later(time.Minute)
	if kept, err := KeepLock(locked, s.Input); err != nil || !kept.Lock.Until.Equal(s.Now.Add(LockTime)) {
		t.Errorf("after a minute the lock is %+v: %v", kept, err)
	}
	other.Now = noon.Add(LockTime)
	taken, _ := Lock(locked, other)
	if _, err := KeepLock(taken, s.Input); !errors.Is(err, errLockLost) {
		t.Errorf("keeping a lock that was taken over gave %v", err)
	}
}
