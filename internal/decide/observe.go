package decide

import (
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// Observe is one look at a resource. It opens, changes or closes the incident, finishes the repair of a run that
// was killed, and applies the guards. If actions are still planned, the caller must repair the resource or hand
// it over, and on-call is paged when that repair ends. Otherwise on-call is paged now.
func Observe(before *stored.Resource, in Input) (*stored.Resource, Outcome) {
	state := stored.Clone(before)
	var out Outcome
	if state.Lock.Blocks(in.ID, in.Now) || state.Repaired.After(in.ReadAt) {
		// The read may show a repair half made, so the incident is left to the run that makes it.
		out = in.outcome()
		out.BeingRepaired = true
	} else {
		state.Lock = nil
		forgetEnded(state, in)
		recheck := finishInterrupted(state, in)
		out = trackAndGuard(state, in)
		out.recheckBy(recheck)
		pageOrHandOver(&state.Common, in, &out)
	}
	prepareOutbox(&state.Common, in)
	return state, out
}

// Preview says what the guards would let through now, for a caller that saves nothing.
func Preview(before *stored.Resource, in Input) Outcome {
	state := stored.Clone(before)
	forgetEnded(state, in)
	return trackAndGuard(state, in)
}

// WithoutState is for a resource whose record cannot be read or written. Nothing is repaired, and the returned
// journal record pages, although it may repeat an earlier page.
func WithoutState(scope drift.Target, in Input, cause error) (drift.Record, Outcome) {
	blank := &stored.Resource{Common: stored.Common{Scope: scope}}
	in.Limits.Err = cause
	out := trackAndGuard(blank, in)
	record := in.newRecord(&blank.Common, drift.DriftStands, out.Resource)
	record.Incident = ""
	record.Detail = "Holdfast cannot use its state, so it repairs nothing and may page again: " + cause.Error()
	return record, out
}

func trackAndGuard(state *stored.Resource, in Input) Outcome {
	out := trackResource(state, in)
	applyGuards(state, in, &out, guards...)
	out.Resource.Actions.WithholdDependents()
	applyGuards(state, in, &out, guardBudget)
	keepWantedTraffic(out.Resource.Actions)
	return out
}

func pageOrHandOver(state *stored.Common, in Input, out *Outcome) {
	switch incident := state.Incident; {
	case incident == nil:
	case !out.Resource.Actions.Has(drift.Planned):
		incident.HandedOver = nil
		pageIfDue(state, in, *out)
	default:
		if in.HandsOver {
			noteHandOver(incident, in, out)
		}
		// The repair pages when it ends, so that one edit gives one page, unless it may never come.
		if in.OverBudget || slices.Contains(out.page.problems, problemOverdue) {
			pageIfDue(state, in, *out)
		}
	}
}

// noteHandOver notices when an earlier hand-over has come to nothing.
func noteHandOver(incident *stored.Incident, in Input, out *Outcome) {
	switch earlier := incident.HandedOver; {
	case earlier == nil:
		incident.HandedOver = new(in.look())
		// An audit with a backlog looks again when the allowance refills, and has only so many looks.
		waitsForRefill := in.WholeRegion && in.BacklogRemains && isInBacklog(incident)
		if !slices.Contains(incident.Problems, problemFailed) && !waitsForRefill {
			out.recheckBy(in.Now.Add(in.SecondLook))
		}
	case in.hasWaitedSince(*earlier):
		out.page.add(problemOverdue)
		out.page.detail = "the repair was asked for at " + drift.Stamp(earlier.At) +
			" and has not been made: check the remediate function and its queue"
	}
}

// CountRepairable counts the resources whose modes ask for a repair.
func CountRepairable(resources []drift.Resource) (count int) {
	for _, resource := range resources {
		if slices.ContainsFunc(resource.Actions, modeAllows) {
			count++
		}
	}
	return count
}
