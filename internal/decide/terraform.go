package decide

import (
	"errors"
	"maps"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// waitForState keeps a finding that an apply may explain from paging during its source's grace, in which the state
// catches up. A group that someone else has deleted pages at once.
func waitForState(incident *stored.Incident, in Input, out *Outcome) {
	deletedByOther := in.Cause.Deleted && in.Cause.Direct() && in.eventActor() != nil && !in.isTerraform()
	for _, action := range in.Resource.Actions {
		if action.Hold == drift.HeldByTerraform {
			out.recheckBy(action.Until)
		}
	}
	for _, finding := range in.Resource.Findings {
		if !finding.MayBeApply || finding.Type == drift.Violation || deletedByOther || in.Resource.Entry == nil {
			continue
		}
		sighting := incident.Seen[finding.Key()]
		if end := sighting.First.At.Add(in.Resource.Entry.From().Source.Spec.Grace); end.After(in.Now) && sighting.Paged == "" {
			out.recheckBy(end)
			out.page.quiet = append(out.page.quiet, finding.Key())
		}
	}
}

// findingsNotAwaitingState leaves out those that are in their grace. A repair's page lists them too, but that must
// not count as their page: the apply that explains them would then be taken for absorbed. It also leaves out
// those that page with their Auto Scaling group.
func findingsNotAwaitingState(out Outcome) []drift.Finding {
	return slices.DeleteFunc(slices.Clone(out.Resource.Findings), func(f drift.Finding) bool {
		return (f.MayBeApply || f.IsFromLaunch()) && slices.Contains(out.page.quiet, f.Key())
	})
}

// guardAuthor is for an event of Terraform's that arrived after the plan was made.
func guardAuthor(v view, a drift.Action) *hold {
	if a.Guardrail || v.Attended || declarationOf(v.Resource) == nil {
		return nil
	}
	for _, item := range (drift.Plan{a}).Items() {
		h, isThere := v.state.History[item.Key()], item == a.Before
		if h.Terraform == nil && !v.Resource.Entry.From().MayDeclare(item.Key()) {
			continue
		}
		isTerraforms := h.Terraform != nil && h.Latest == nil && h.Terraform.Adds == isThere
		if isTerraforms || applyMayExplain(h, v.state.History) || mayBeFromApply(v.state.Applies, h, isThere) {
			return &hold{by: drift.HeldByTerraform, reason: "Terraform has changed it since the plan was made"}
		}
	}
	return nil
}

// withHoldsOnFix says where `fix`, which lifts Terraform's hold, would meet another. No guard sees such an action.
func withHoldsOnFix(v view) drift.Plan {
	plan := slices.Clone(v.Resource.Actions)
	for i, action := range plan {
		if action.Hold != drift.HeldByTerraform || action.AlsoHeldBy != "" {
			continue
		}
		if h := firstHold(v, action, guardMode, guardPause, guardUndo); h != nil {
			plan[i].AlsoHeldBy = h.by
			plan[i].Reason = "no event shows that anyone but Terraform made this change, and " + h.reason
		}
	}
	return plan
}

// ErrNothingToAccept means that no finding of the resource is an absorbed change.
var ErrNothingToAccept = errors.New("it has no absorbed change to accept")

// Accept takes the absorbed changes that the live resource agrees with as declared, and gives the journal record of
// that. The caller should look at the resource afterwards, which closes its incident.
func Accept(before *stored.Resource, in Input, reason string) (*stored.Resource, *drift.Record) {
	state, declared, live := stored.Clone(before), declarationOf(in.Resource), in.Resource.Live
	history := nextHistory(state, in, declared, live)
	var acceptedKeys []string
	for _, key := range slices.Sorted(maps.Keys(history)) {
		if h := history[key]; isAbsorbed(h, declared) && live.Holds(&h.Item) == declared.Requires(key) {
			history[key], acceptedKeys = accepted(h, declared), append(acceptedKeys, key)
		}
	}
	if len(acceptedKeys) == 0 {
		return before, nil
	}
	resource := in.Resource
	resource.Actions = nil
	isAccepted := func(e itemEvent) bool { return slices.Contains(acceptedKeys, e.item.Key()) }
	resource.Findings = slices.DeleteFunc(slices.Clone(resource.Findings), func(f drift.Finding) bool {
		return !slices.ContainsFunc(differencesOf(f), isAccepted)
	})
	// These findings are over, and their page must not fix the old declaration again.
	if state.History = history; state.Incident != nil {
		for _, finding := range resource.Findings {
			sighting := state.Incident.Seen[finding.Key()]
			sighting.Finding, sighting.Paged = finding, ""
			state.Incident.Seen[finding.Key()] = sighting
		}
	}
	record := in.newRecord(&state.Common, drift.Accepted, resource)
	record.Actor, record.Detail = in.Cause.Actor, reason
	page(&state.Common, record)
	prepareOutbox(&state.Common, in)
	return state, &record
}

// rememberEditsDuringRepair keeps the event, which the repair must see before its next write.
func rememberEditsDuringRepair(state *stored.Resource, in Input) {
	if in.Resource.KeepsEdits && HasEdits(in.Cause) {
		state.History = nextHistory(state, in, declarationOf(in.Resource), in.Resource.Live)
		state.Applies = nextApplies(state.Applies, in, in.Resource.Live)
	}
}

// spendRepairedEdits spends the events whose edits a repair has undone, even if no read shows that yet. An event
// that came after the repair began is another edit.
func spendRepairedEdits(state *stored.Resource, record drift.Record) {
	state.History = maps.Clone(state.History)
	for _, action := range record.Resource.Actions {
		for _, item := range (drift.Plan{action}).Items() {
			if h := state.History[item.Key()]; action.Made() && h.Latest != nil && !h.Latest.Shown.After(record.Time) {
				h.Latest = spent(h.Latest)
				state.History[item.Key()] = h
			}
		}
	}
}
