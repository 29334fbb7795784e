package decide

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// slowedPace is how often a violation is revoked once it has tripped the breaker.
const slowedPace = 5 * time.Minute

// guardBreaker ends a fight with whoever keeps bringing a finding back. It stops an entry's repairs, and only
// slows a guardrail's.
func guardBreaker(v view, a drift.Action) *hold {
	finding, limit := a.BreakerKeys()[0], v.Settings().Breaker.Count
	repairs := recentRepairs(v.state, v.Input, finding)
	trip, wasTripped := v.trip(finding, a.Guardrail)
	h := &hold{by: drift.HeldByBreaker, problem: problemBreaker}
	consequence := "stopped repairing it until `resume` or a new policy"
	switch {
	case len(repairs) < limit && (a.Guardrail || !wasTripped):
		return nil
	case a.Guardrail:
		h.until, h.recheck = repairs[len(repairs)-1].Add(slowedPace), true
		if v.Attended || !h.until.After(v.Now) {
			return nil
		}
		if wasTripped { // on-call knows of the fight, and is paged about each revoke
			h.quiet, h.problem = true, ""
		}
		consequence = "slowed it to one revoke in 5 minutes"
	}
	if !wasTripped {
		h.trip = &trip
	}
	h.reason = fmt.Sprintf("%s brought it back after %d repairs, so the breaker has %s",
		cmp.Or(trip.Party, "someone"), limit, consequence)
	return h
}

// trip gives the finding's trip or, if it has none, the one that it would get now.
func (v view) trip(finding string, slowed bool) (trip stored.Trip, found bool) {
	for _, trip := range v.state.Trips {
		if trip.Finding == finding && trip.PolicyVersion == v.Policy.Version && trip.Slowed == slowed {
			return trip, true
		}
	}
	party := v.Resource.Actor.String()
	return stored.Trip{Finding: finding, At: v.Now, PolicyVersion: v.Policy.Version, Party: party, Slowed: slowed}, false
}

func (in Input) breakerCounts(repair stored.Repair) bool {
	return repair.PolicyVersion == in.Policy.Version && in.Now.Sub(repair.At) < in.Settings().Breaker.Per
}

// recentRepairs gives the times, oldest first, of the finding's repairs that the breaker still counts.
func recentRepairs(state *stored.Resource, in Input, finding string) (times []time.Time) {
	for _, repair := range state.Repairs {
		if in.breakerCounts(repair) && slices.Contains(repair.Findings, finding) {
			times = append(times, repair.At)
		}
	}
	return times
}

// countRepair counts a write that AWS accepted even if no read showed it. Otherwise a party that is quicker than
// the read could keep a fight going for ever.
func countRepair(state *stored.Resource, in Input, record drift.Record) {
	repair := stored.Repair{At: in.Now, PolicyVersion: record.PolicyVersion}
	for _, action := range record.Resource.Actions {
		if action.Made() || errors.Is(action.Err, drift.ErrHalfMade) {
			repair.Findings = append(repair.Findings, action.BreakerKeys()...)
		}
	}
	if len(repair.Findings) > 0 {
		state.Repairs = append(state.Repairs, repair)
	}
}
