package decide

import (
	"cmp"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// grantGrace gives a pipeline time to finish, counted from the first finding. Later findings join a grace that is
// running, and never lengthen it. Only a violation pages during the grace.
func grantGrace(incident *stored.Incident, in Input, out *Outcome) {
	var grace time.Duration
	if actor := in.eventActor(); actor != nil {
		grace = in.Settings().Grace(actor.RoleARN)
	}
	running, starting := graceEnds(incident, grace, in.Now)
	for key, sighting := range incident.Seen {
		if sighting.Grace.IsZero() && (!running.IsZero() || sighting.First.At.Add(grace).After(in.Now)) {
			sighting.Grace = cmp.Or(running, starting)
			incident.Seen[key] = sighting
		}
		if sighting.Grace.After(in.Now) {
			out.recheckBy(sighting.Grace)
			if sighting.Finding.Type != drift.Violation {
				out.page.quiet = append(out.page.quiet, key)
			}
		}
	}
}

// graceEnds gives the end of the grace that is running, and of one that would start now. Either may be zero.
func graceEnds(incident *stored.Incident, grace time.Duration, now time.Time) (running, starting time.Time) {
	for _, sighting := range incident.Seen {
		if sighting.Grace.After(now) && sighting.Grace.After(running) {
			running = sighting.Grace
		}
		if end := sighting.First.At.Add(grace); sighting.Grace.IsZero() && end.After(now) {
			starting = Earliest(starting, end)
		}
	}
	return running, starting
}

func guardGrace(v view, a drift.Action) *hold {
	until := v.sighting(a).Grace
	if a.Guardrail || !until.After(v.Now) {
		return nil
	}
	return &hold{by: drift.HeldByGrace, reason: "a pipeline is changing it, and has time to finish", until: until}
}
