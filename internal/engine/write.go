package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state"
)

// ErrBusy means that another run holds the resource's lock.
var ErrBusy = errors.New("another repair of it is under way")

const (
	// lockTime is renewed before a write once less than lockMargin is left.
	lockTime   = 2 * time.Minute
	lockMargin = 90 * time.Second
	// finishTime is for saving the outcome, which goes ahead even if the run is cancelled.
	finishTime = 20 * time.Second
)

// verifyWaits is the pause before each read that looks for the result of a write.
var verifyWaits = []time.Duration{0, 500 * time.Millisecond, time.Second, 2 * time.Second}

// writing is a run that holds a resource's lock. Repairs and undos share it.
type writing struct {
	*run
	document state.Document
	// live is the latest read.
	live drift.Resource
	// entry is the journal record, from when the first plan is written.
	entry *drift.Record
	// stateErr stops all further writes.
	stateErr error
}

func (w *writing) lock(ctx context.Context) (err error) {
	for tries := 0; ; tries++ {
		w.document, err = w.State.Change(ctx, w.Target, func(record *state.Record) error {
			now := w.Clock.Now()
			if record.Lock.Bars(w.owner, now) {
				return fmt.Errorf("%s: %w", w.Target, ErrBusy)
			}
			record.Lock = &state.Claim{Owner: w.owner, Until: now.Add(lockTime)}
			return nil
		})
		if !errors.Is(err, ErrBusy) || tries == 5 || w.Clock.Sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

var errLockLost = errors.New("its lock ran out and was taken over")

// step changes the locked record, and keeps the lock alive.
func (w *writing) step(ctx context.Context, resource drift.Resource, change func(*turn)) (t *turn, err error) {
	saved, err := w.State.Change(ctx, w.Target, func(record *state.Record) error {
		if t = w.newTurn(record, resource); record.Lock == nil || record.Lock.Owner != w.owner {
			return errLockLost
		}
		if record.Lock.Until.Sub(t.now) < lockMargin {
			record.Lock.Until = t.now.Add(lockTime)
		}
		change(t)
		return nil
	})
	if err != nil {
		w.stateErr = err
		return nil, err
	}
	w.document = saved
	return t, nil
}

func (w *writing) read(ctx context.Context, forRepair bool) {
	inquiry := w.inquiry(ctx)
	inquiry.ForRepair, inquiry.Deleted = forRepair, false
	inquiry.Leases = func(string) []drift.Lease { return w.document.Leases }
	inquiry.Cuts = func(string) []drift.Cut { return w.document.Cuts }
	w.live = gone(w.Target)
	if resources := w.kind.Inspect(ctx, inquiry); len(resources) > 0 && !resources[0].IsNotFound() {
		w.live = resources[0]
	}
	if w.Cause.Direct() {
		w.live.Actor = w.Cause.Actor
	}
}

// write records a plan, applies it and verifies it. No record, no write.
// The guard is asked again before each write, on fresh state.
func (w *writing) write(ctx context.Context, first drift.Record, resource drift.Resource, guard guard) drift.Plan {
	if w.entry == nil {
		first.Before, first.Outcome, first.Resource.Record, first.Resource.Actions = new(resource.Live), drift.Planned, first.ID, nil
		w.entry = &first
	}
	earlier := w.entry.Resource.Actions
	w.note(resource)
	w.entry.Step++
	w.entry.Resource.Actions = earlier.Merge(resource.Actions)
	if _, err := w.step(ctx, resource, func(t *turn) { t.record.Repairing = w.entry }); err == nil {
		w.stateErr = w.State.Append(ctx, *w.entry)
	}
	w.kind.Apply(ctx, resource, func(action *drift.Action) bool { return w.gate(ctx, resource.Actions, action, guard) })
	w.entry.Resource.Actions = earlier.Merge(resource.Actions)
	w.verify(ctx)
	return resource.Actions
}

// note adds to the journal record what a read has shown.
func (w *writing) note(resource drift.Resource) {
	noted := w.entry.Resource
	if resource.Live.Exists {
		noted.ID = resource.ID // which is new, if the resource was made again
	}
	for _, finding := range resource.Findings {
		if !slices.ContainsFunc(noted.Findings, func(f drift.Finding) bool { return f.Key() == finding.Key() }) {
			noted.Findings = append(slices.Clip(noted.Findings), finding)
		}
	}
}

// gate lets a pause or a lease hold from the next write on.
func (w *writing) gate(ctx context.Context, plan drift.Plan, action *drift.Action, guard guard) bool {
	action.Outcome = drift.Planned
	var wider above
	if w.stateErr == nil {
		wider = readAbove(ctx, w.State.Load, w.Target)
		w.stateErr = wider.err
	}
	if w.stateErr == nil {
		if t, err := w.step(ctx, w.live, func(t *turn) { t.noteCutting(plan, *action) }); err == nil {
			t.above = wider
			guard(t, action)
		}
	}
	if w.stateErr != nil {
		guardState(&turn{above: above{err: w.stateErr}}, action)
	}
	return action.Outcome == drift.Planned
}

// verify reads until it sees every write that AWS accepted, since reads can trail writes.
func (w *writing) verify(ctx context.Context) {
	plan := w.entry.Resource.Actions
	for _, wait := range verifyWaits {
		if !plan.Has(drift.Unverified) && wait > 0 || w.Clock.Sleep(ctx, wait) != nil {
			break
		}
		w.read(ctx, false)
		plan.Verify(w.live.Live)
	}
	for i := range plan {
		if plan[i].Outcome == drift.Unverified && plan[i].Write == drift.WriteAccepted {
			plan[i].Reason = "AWS accepted the change, and reading it back does not show it"
		}
	}
}

// finish saves the outcome with its alert, and frees the lock.
func (w *writing) finish(ctx context.Context, conclude func(*turn)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTime)
	defer cancel()
	w.fail(w.stateErr)
	if w.entry != nil {
		w.note(w.live)
		w.entry.Step++
		concludeEntry(w.entry, w.live)
	}
	t, err := w.step(ctx, w.live, func(t *turn) {
		conclude(t)
		t.record.Lock = nil
		t.tend()
	})
	switch {
	case err == nil:
		w.live = t.resource
		t.hand(ctx, w.document)
	case w.entry != nil: // the record stays open, and whoever finds the lock run out finishes it
		w.fail(err)
		w.pageUnsaved(*w.entry)
	default:
		w.live = w.withoutState(ctx, w.live, err)
	}
	if w.entry != nil {
		w.live = *w.entry.Resource
	}
	w.result.Resources = []drift.Resource{w.live}
}
