package render

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
)

// evidence is one row of the CSV: an incident, or something that an operator did.
type evidence struct {
	sort, id string
	target   drift.Target
	name     string
	severity policy.Severity
	// The lists hold each value once, in the order in which it came up.
	what, actors, sourceIPs, policies, repairs []string
	sources, states, addresses                 []string
	// ended is zero for what is still open, or has no end.
	started, ended  time.Time
	outcome, reason string
}

const incident = "incident"

// gather gives the rows in the order of their first record.
func gather(records []drift.Record) []*evidence {
	var rows []*evidence
	incidents := map[string]*evidence{}
	for _, r := range chronological(records) {
		switch r.Type {
		case drift.Paused, drift.Resumed, drift.Leased, drift.Undo, drift.Accepted:
			endPauses(rows, r)
			rows = append(rows, operatorRow(r))
		case drift.DriftOpened, drift.DriftChanged, drift.DriftStands, drift.DriftClosed, drift.Repair, drift.Reminder:
			if r.Resource == nil {
				continue
			}
			id := cmp.Or(r.Incident, r.ID) // a repair from the command line may belong to no incident
			if incidents[id] == nil {
				incidents[id] = &evidence{sort: incident, id: id, target: r.Resource.Target(), started: cmp.Or(r.Since, r.Time)}
				rows = append(rows, incidents[id])
			}
			incidents[id].follow(r)
		default:
		}
	}
	return rows
}

// endPauses gives the pauses that a resume lifts their real end.
func endPauses(rows []*evidence, r drift.Record) {
	if r.Type != drift.Resumed {
		return
	}
	for _, e := range rows {
		lifted := func(p drift.Pause) bool { return slices.Contains(e.what, phrase.Pause(p)) && p.Active(r.Time) }
		if e.sort == string(drift.Paused) && e.target == r.Target && slices.ContainsFunc(r.Pauses, lifted) {
			e.ended, e.outcome = r.Time, "lifted"
		}
	}
}

func note(list *[]string, value string) {
	if value != "" && !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
}

func (e *evidence) noteActor(actor *drift.Actor) {
	if actor != nil {
		note(&e.actors, actor.String())
		note(&e.sourceIPs, actor.SourceIP)
	}
}

func (e *evidence) noteFindings(resource *drift.Resource) {
	for _, f := range resource.Findings {
		note(&e.what, phrase.Subject(resource.Kind, f)+": "+phrase.Fault(f))
		note(&e.sources, f.Source)
		note(&e.states, f.State)
		note(&e.addresses, f.Address)
	}
}

// follow takes in an incident's next record.
func (e *evidence) follow(r drift.Record) {
	resource := r.Resource
	e.name = cmp.Or(resource.Name, e.name)
	if resource.Severity().Rank() > e.severity.Rank() {
		e.severity = resource.Severity()
	}
	e.noteFindings(resource)
	note(&e.what, phrase.With("unknown: ", resource.Error))
	note(&e.policies, r.PolicyVersion)
	// Whoever ended the drift, or ran the repair, did not cause it.
	if r.Type != drift.DriftClosed {
		e.noteActor(resource.Actor)
		if resource.Actor == nil && r.Trigger != drift.ByCommand {
			e.noteActor(r.Actor)
		}
	}
	if r.Type == drift.Repair {
		note(&e.repairs, r.ID)
	}
	e.conclude(r)
}

// conclude sets the outcome as it stands after the record.
func (e *evidence) conclude(r drift.Record) {
	repaired := r.Type == drift.DriftClosed && r.Outcome == drift.Verified || r.Type == drift.Repair && r.Resource.Status == drift.Repaired
	e.reason = r.Detail
	switch {
	case e.outcome == "repaired" && r.Type == drift.DriftClosed: // the exposure ended with the repair
	case repaired:
		e.outcome, e.ended = "repaired", r.Time
	case r.Type == drift.DriftClosed:
		e.outcome, e.ended = "resolved", r.Time
	default:
		e.outcome, e.ended = "open", time.Time{}
		for _, batch := range phrase.Batches(r.Resource.Actions) {
			e.reason = phrase.Join("; ", e.reason, phrase.With(string(batch.Outcome)+": ", batch.Why))
		}
	}
}

func operatorRow(r drift.Record) *evidence {
	e := &evidence{sort: string(r.Type), id: r.ID, target: r.Target, started: r.Time, outcome: string(r.Outcome)}
	e.noteActor(r.Actor)
	note(&e.policies, r.PolicyVersion)
	note(&e.repairs, r.Undoes)
	if r.Type == drift.Accepted && r.Resource != nil {
		e.reason = r.Detail
		e.noteFindings(r.Resource)
	} else {
		note(&e.what, r.Detail)
	}
	by := ""
	for _, pause := range r.Pauses {
		note(&e.what, phrase.Pause(pause))
		if r.Type == drift.Paused {
			by, e.ended, e.reason = pause.By, pause.Until, pause.Reason
		}
	}
	if r.Lease != nil {
		note(&e.what, phrase.Rules(r.Lease.Rules))
		by, e.ended, e.reason = r.Lease.By, r.Lease.Until, r.Lease.Reason
	}
	if r.Actor == nil {
		note(&e.actors, by)
	}
	if r.Resource != nil {
		e.name = r.Resource.Name
		for _, action := range r.Resource.Actions {
			note(&e.what, phrase.Action(action))
		}
	}
	return e
}
