package decide

import (
	"cmp"
	"maps"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

func trackResource(state *stored.Resource, in Input) Outcome {
	forgetMendedCuts(state, in.Resource)
	rememberEdits(state, in)
	in.Resource = withLastKnown(in.Resource, state.Incident, in.Limits.Region)
	in.Resource.Findings = withLaunchesTold(state, in)
	facts := trackExposures(state, in)
	in.Resource.Findings = withEndedExcuses(in.Resource.Findings, state.Exposures)
	in.Resource.Actions = withHoldsOnFix(view{in, state})
	earlierNotices := len(state.Outbox)
	out := track(&state.Common, in, state)
	journalFacts(state, in, facts, earlierNotices)
	holdLaunches(in, &out)
	trackExports(state, in)
	return out
}

// track brings the incident in line with the read, and journals what opened, changed or closed. The record gives
// the leases and the exposures, of which a region has none.
func track(state *stored.Common, in Input, record *stored.Resource) Outcome {
	out := in.outcome()
	if in.Resource.IsSettled() {
		closeIncident(state, in, "")
		return out
	}
	if in.Resource.SourceIsBroken && len(in.Resource.Findings) == 0 {
		return out // the source pages, once for all its resources, and an open incident waits for it to be mended
	}
	endCanaryIncident(state, in)
	opens, recordType := state.Incident == nil, drift.DriftChanged
	if opens {
		recordType = drift.DriftOpened
		state.Incident = &stored.Incident{ID: in.recordID(state, recordType), Since: in.Now}
		state.Incident.Canary = in.Resource.IsOnlyCanary()
	}
	incident := state.Incident
	incident.Name, incident.Owner = cmp.Or(in.Resource.Name, incident.Name), in.Resource.Owner
	incident.Source = cmp.Or(in.Resource.Source, incident.Source)
	grew, changed := updateSightings(incident, in, record)
	// An incident of the first release has its actor, and its sightings have none.
	if actor := latestActor(incident); changed || actor != nil {
		incident.Actor = actor
	}
	incident.Since, out.Resource.Actor = driftBegan(incident, record.Exposures), incident.Actor
	out.FoundByAudit = grew && in.Cause.Trigger == drift.ByAudit && in.Cause.Look <= 1
	if !in.Resource.HasTerraformEntry() {
		grantGrace(incident, in, &out)
	}
	waitForState(incident, in, &out)
	if in.Resource.Status == drift.Unknown && !in.Resource.SourceIsBroken {
		out.page.add(problemUnknown)
	} else {
		forgetProblem(incident, problemUnknown)
	}
	if changed || opens {
		change := in.newRecord(state, recordType, out.Resource)
		out.page.changeRecord = change.ID
		journal(state, change)
	}
	return out
}

// updateSightings reports whether the incident has a new finding, and whether its findings differ in any way.
func updateSightings(incident *stored.Incident, in Input, record *stored.Resource) (grew, changed bool) {
	seen := make(map[string]stored.Sighting, len(in.Resource.Findings))
	revoked := revokedByGuardrails(in.Resource.Actions)
	for _, finding := range in.Resource.Findings {
		sighting, known := incident.Seen[finding.Key()]
		if !known {
			sighting, grew = stored.Sighting{First: in.look()}, true
		}
		changed = changed || sighting.Finding.Fingerprint() != finding.Fingerprint()
		sighting.Actor = actorFor(finding, sighting, in, record.Exposures)
		sighting.Finding = withoutRuleID(finding)
		// While its guardrail only alerts it is not new: if it is revoked later, a change of policy is the cause.
		sighting.NewViolation = revoked[finding.Key()] && isNewViolation(sighting, !known, in, record.Leases)
		if revoked[finding.Key()] && !sighting.NewViolation && in.showsNewPolicy(!known) {
			sighting.UnderNewPolicy = true
		}
		if in.needsNoSecondLook() || in.hasWaitedSince(sighting.First) {
			sighting.NeedsNoSecondLook = true
		}
		seen[finding.Key()] = sighting
	}
	for _, key := range slices.Sorted(maps.Keys(incident.Seen)) {
		sighting := incident.Seen[key]
		switch _, stays := seen[key]; {
		case stays:
		case in.Resource.Status == drift.Unknown: // doubt can hide a finding that is still there
			seen[key] = sighting
		case sighting.Paged != "":
			changed, incident.Shrunk, incident.Gone = true, true, append(slices.Clip(incident.Gone), sighting.Finding)
		default:
			changed = true
		}
	}
	incident.Seen = seen
	return grew, changed
}

// withoutRuleID leaves out what only a repair's read has. Remembering it would cost each repair a write.
func withoutRuleID(finding drift.Finding) drift.Finding {
	if finding.Rule != nil && finding.Rule.Stored != nil {
		rule := *finding.Rule
		rule.Stored = nil
		finding.Rule = &rule
	}
	return finding
}

func (in Input) needsNoSecondLook() bool {
	return in.Cause.Direct() || in.Cause.Trigger == drift.ByCommand || !in.LooksTwice || in.Recreated
}

// closeIncident pages that it is resolved if on-call had been paged about it. The outcome is that of the repair
// which closed it, whose own page says as much, or empty if no repair did.
func closeIncident(state *stored.Common, in Input, outcome drift.Outcome) {
	incident := state.Incident
	if incident == nil {
		return
	}
	resource := in.Resource
	resource.Name, resource.Owner = cmp.Or(resource.Name, incident.Name), cmp.Or(resource.Owner, incident.Owner)
	resource.Source = incident.Source
	pages := !incident.Paged.IsZero() && outcome == ""
	resource.Findings = slices.Concat(resource.Findings, closedFindings(incident, pages))
	if !slices.ContainsFunc(resource.Findings, in.callMayHaveEnded) {
		resource.Actor = nil
	}
	record := in.newRecord(state, drift.DriftClosed, resource)
	record.Outcome = outcome
	switch _, wasMissing := incident.Seen[string(drift.MissingResource)]; {
	case !resource.Live.Exists && wasMissing:
		record.Detail = "it exists again, or the policy no longer requires it"
	case !resource.Live.Exists:
		record.Detail = "it no longer exists, or is no longer managed"
	case len(incident.Seen) == 0:
		record.Detail = "Holdfast can check it again"
	}
	state.Outbox = append(state.Outbox, stored.Notice{Record: record, Page: pages})
	state.Incident = nil
}

// closedFindings gives what an incident last held or, for a page, what on-call was last told of. The two differ
// where an apply undoes a change before its state arrives: until then the opposite change is a quiet finding.
func closedFindings(incident *stored.Incident, forPage bool) []drift.Finding {
	var seen, told []drift.Finding
	for _, key := range slices.Sorted(maps.Keys(incident.Seen)) {
		sighting := incident.Seen[key]
		if seen = append(seen, sighting.Finding); sighting.Paged != "" || sighting.Finding.Type == drift.Violation {
			told = append(told, sighting.Finding)
		}
	}
	listed := byKey(told)
	for _, finding := range incident.Gone {
		if _, isListed := listed[finding.Key()]; !isListed {
			told = append(told, finding)
		}
	}
	if forPage && len(told) > 0 {
		return told
	}
	return seen
}
