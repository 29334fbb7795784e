package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"holdfast/internal/drift"
)

// maxRounds bounds how often one repair reads, plans and writes. A change in place that fails in the
// last round earns one more, as a plain add and revoke.
const maxRounds = 3

// Repair mends one resource, whose target a Check or Observe gave. It trusts no earlier plan:
// it locks, reads, plans, passes the guards, records, applies and verifies.
func (e *Engine) Repair(ctx context.Context, request Request) Result {
	r := &repair{writing: writing{run: e.begin(request)}, inPlace: true}
	if err := r.lock(ctx); errors.Is(err, ErrBusy) {
		return Result{Again: e.Clock.Now().Add(lockTime), Err: err}
	} else if err != nil {
		r.read(ctx, false)
		r.result.Resources = []drift.Resource{r.withoutState(ctx, r.live, err)}
		return r.result
	}
	for again := true; again && r.rounds < maxRounds; {
		r.rounds++
		again = r.round(ctx)
	}
	r.noteRetry()
	r.finish(ctx, r.conclude)
	return r.result
}

type repair struct {
	writing
	rounds int
	// inPlace is dropped once a change in place has failed, since a plain add and revoke may still work.
	inPlace bool
	// failedPairs is the changes in place that were tried and not made.
	failedPairs drift.Plan
	made        bool
	// decided is the turn that guarded the latest plan.
	decided *turn
	tripped bool
}

// round reports whether another is worth making.
func (r *repair) round(ctx context.Context) bool {
	if r.read(ctx, true); r.live.Unread {
		return false
	}
	if r.entry != nil {
		if r.entry.Resource.Actions.Verify(r.live.Live); isSettled(&r.live) {
			return false
		}
	}
	r.live.Actions.KeepPairs(r.failedPairs)
	t := r.decide(ctx)
	if t == nil || !t.resource.Actions.Has(drift.Planned) {
		return false
	}
	t.resource.Actions = r.kind.Arrange(t.resource.Actions, r.inPlace)
	applied := r.write(ctx, t.newRecord(drift.Repair), t.resource, guardWrite)
	// A rule that was just added may carry the traffic for which another had to stay.
	again := applied.HeldBy(drift.HeldByNeed) && slices.ContainsFunc(applied, drift.Action.Made)
	for _, action := range applied {
		again = r.learn(action) || again
	}
	return again && r.stateErr == nil
}

// learn notes what an applied action means for the next round, and reports whether it calls for one.
func (r *repair) learn(action drift.Action) (again bool) {
	shown := action.Attempted() && r.live.Live.Shows(action)
	stale := errors.Is(action.Err, drift.ErrStale)
	givenUp := action.Outcome == drift.Failed && (!stale || r.rounds == maxRounds)
	if action.Type == drift.Modify && !action.Made() {
		r.failedPairs = append(r.failedPairs, action)
	}
	switch {
	case action.Type == drift.Create && (shown || action.Made()):
		r.made = true
		return true
	case shown:
		return !action.Made() // its reply was lost, so what waited for it has not been done
	// A violation must not stay for the sake of the add that it was paired with.
	case action.Type == drift.Modify && (givenUp || action.Guardrail && !action.Made()):
		r.inPlace = false
		r.rounds = min(r.rounds, maxRounds-1)
		return true
	}
	return stale || action.Made()
}

// decide passes the latest read through the guards, and pays for what is left. It is nil if state fails.
func (r *repair) decide(ctx context.Context) *turn {
	wider := readAbove(ctx, r.State.Load, r.Target)
	t, err := r.step(ctx, r.live, func(t *turn) {
		t.above, t.made = wider, r.made
		t.prune()
		if r.entry == nil {
			t.finishInterrupted()
		}
		t.track()
		t.guardActions()
	})
	if err != nil {
		return nil
	}
	if r.stateErr = wider.err; r.stateErr == nil {
		r.tripped, r.stateErr = t.spend(ctx)
	}
	t.above.err, t.record = r.stateErr, r.document.Copy()
	for i := range t.resource.Actions {
		if action := &t.resource.Actions[i]; action.Outcome == drift.Planned {
			guardState(t, action)
		}
	}
	t.keepWantedTraffic()
	r.decided = t
	return t
}

// guardWrite is what can have changed since the plan was guarded.
func guardWrite(t *turn, a *drift.Action) {
	guardPause(t, a)
	withholdLeased(a, t.record.Leases, t.now)
}

// noteRetry asks for the whole repair again where a read or a write may work later.
func (r *repair) noteRetry() {
	if r.live.Unread {
		r.fail(errors.New(r.live.Error))
	}
	if r.entry == nil {
		return
	}
	plan := r.entry.Resource.Actions
	if i := slices.IndexFunc(plan, func(a drift.Action) bool { return errors.Is(a.Err, drift.ErrTransient) }); i >= 0 {
		r.fail(fmt.Errorf("repairing %s: %w", r.Target, plan[i].Err))
	}
}

func (r *repair) conclude(t *turn) {
	if r.decided != nil {
		t.again = r.decided.again
	}
	if r.entry != nil {
		t.conclude(*r.entry)
		return
	}
	if r.decided == nil {
		return
	}
	// Nothing was written: the drift has gone, or its repair is held.
	t.resource, t.quiet, t.troubles = r.decided.resource, r.decided.quiet, r.decided.troubles
	if t.record.Incident != nil {
		t.record.Incident.Handed = nil
	}
	if r.tripped {
		t.heard(t.resource.Findings)
	}
	t.announce()
}
