package decide

import (
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// NotePolicy pages once for each way in which the policy is broken, and once more when it can be used again.
// The error is nil for a policy that loads.
func NotePolicy(before *stored.Global, in Input, broken error) *stored.Global {
	state := stored.Clone(before)
	forgetEnded(state, in)
	if broken != nil {
		pageBrokenPolicy(&state.Common, in, broken)
	} else if state.Incident != nil {
		page(&state.Common, in.incidentRecord(&state.Common, drift.PolicyMended))
		state.Incident = nil
	}
	if broken == nil {
		state.Sources = nil
		for _, spec := range in.Policy.Sources {
			state.Sources = append(state.Sources, spec.Name)
		}
	}
	prepareOutbox(&state.Common, in)
	return state
}

func pageBrokenPolicy(state *stored.Common, in Input, broken error) {
	if state.Incident == nil {
		state.Incident = &stored.Incident{ID: in.recordID(state, drift.PolicyBroken), Since: in.Now}
	}
	incident, recordType := state.Incident, drift.PolicyBroken
	problem := hashedProblem(broken.Error())
	if slices.Contains(incident.Problems, problem) {
		if !isReminderDue(incident, in) {
			return
		}
		recordType = drift.Reminder
	}
	record := in.incidentRecord(state, recordType)
	record.Detail = broken.Error()
	incident.Paged, incident.Problems = in.Now, []stored.Problem{problem}
	page(state, record)
}
