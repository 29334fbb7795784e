package engine

import (
	"slices"

	"holdfast/internal/drift"
)

// noteCutting comes before a write. If the run is then killed, nothing else tells its cut from someone else's revoke.
func (t *turn) noteCutting(plan drift.Plan, action drift.Action) {
	if len(plan.WouldCut(action)) > 0 && !slices.Contains(t.record.Cutting, action.Key()) {
		t.record.Cutting = append(t.record.Cutting, action.Key())
	}
}

// finishInterrupted concludes the repair of a run that was killed, from what the resource holds now.
func (t *turn) finishInterrupted() {
	entry := t.record.Repairing
	if entry == nil {
		return
	}
	t.judgeInterrupted(entry.Resource.Actions)
	entry.Step++
	entry.Detail = "the run was interrupted, and a later one finished its record"
	concludeEntry(entry, t.resource)
	t.endRepair(*entry)
	t.post(*entry, true)
	if isSettled(&t.resource) && entry.Outcome == drift.Verified {
		t.close(drift.Verified)
	}
}

// judgeInterrupted takes a planned change that is there for the run's work, unless it is a cut that the run
// never came to: putting wanted rules back after that would widen access in any mode.
func (t *turn) judgeInterrupted(plan drift.Plan) {
	doubt := func(action *drift.Action, reason string) {
		action.Outcome, action.Reason, action.Err = drift.Unverified, "the run was interrupted, and "+reason, drift.ErrTransient
	}
	var open []*drift.Action
	for i := range plan {
		if plan[i].Outcome == drift.Planned {
			open = append(open, &plan[i])
			doubt(&plan[i], "the change is not there")
		}
		if plan[i].Write == "" && slices.Contains(t.record.Cutting, plan[i].Key()) {
			plan[i].Write = drift.WriteUnknown
		}
	}
	plan.Verify(t.resource.Live)
	for _, action := range open {
		if len(plan.CutBy(*action)) > 0 && !slices.Contains(t.record.Cutting, action.Key()) {
			doubt(action, "the change may be someone else's")
		}
	}
}
