package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state"
)

// The troubles, each of which pages once in an incident.
const (
	troubleUnknown state.Trouble = "unknown"
	troubleFailed  state.Trouble = "failed"
	troubleCut     state.Trouble = "cut"
	troubleBreaker state.Trouble = "breaker"
	troubleOverdue state.Trouble = "overdue"
)

// lateEvent is how long after drift is seen an event may still be taken for its cause.
const lateEvent = 5 * time.Minute

// track brings the incident in line with the resource, and journals what opened, changed or closed.
func (t *turn) track() {
	t.forgetCuts()
	if isSettled(&t.resource) {
		t.close("")
		return
	}
	recordType := drift.DriftChanged
	if t.record.Incident == nil {
		recordType = drift.DriftOpened
		t.record.Incident = &state.Incident{ID: t.newRecord(recordType).ID, Since: t.now}
	}
	incident := t.record.Incident
	incident.Name, incident.Owner = cmp.Or(t.resource.Name, incident.Name), t.resource.Owner
	grew, changed := t.sight()
	t.newToAudit = grew && t.Cause.Trigger == drift.ByAudit && t.Cause.Look <= 1
	if actor := t.Cause.Actor; actor != nil && t.Cause.Trigger == drift.ByEvent {
		if grew || incident.Actor == nil && t.Cause.Direct() && t.now.Sub(incident.Since) < lateEvent {
			incident.Actor = actor
		}
		if recordType == drift.DriftOpened && !actor.Time.IsZero() && actor.Time.Before(t.now) {
			incident.Since = actor.Time
		}
	} else if grew && t.Cause.Trigger != drift.ByCommand {
		incident.Actor = nil // whoever caused the earlier drift did not cause this
	}
	t.resource.Actor = cmp.Or(incident.Actor, t.resource.Actor)
	t.grantGrace()
	if t.resource.Status == drift.Unknown {
		t.trouble(troubleUnknown)
	} else {
		incident.Troubles = slices.DeleteFunc(incident.Troubles, func(trouble state.Trouble) bool { return trouble == troubleUnknown })
	}
	if changed || recordType == drift.DriftOpened {
		t.post(t.newRecord(recordType), false)
		t.tracked = len(t.record.Outbox)
	}
}

// sight updates the incident's findings. Doubt hides findings, so it does not end them.
func (t *turn) sight() (grew, changed bool) {
	incident := t.record.Incident
	seen := make(map[string]state.Sighting, len(t.resource.Findings))
	for _, finding := range t.resource.Findings {
		sighting, known := incident.Seen[finding.Key()]
		if !known {
			sighting, grew = state.Sighting{First: t.moment(), FollowsEvent: t.mayBeCause() || t.wasLeased(finding)}, true
		}
		changed = changed || sighting.Finding.Fingerprint() != finding.Fingerprint()
		sighting.Finding = finding
		late := t.mayBeCause() && t.Cause.Direct() && t.Cause.Actor != nil && !t.Cause.Actor.Time.After(sighting.First.At)
		sighting.FollowsEvent = (sighting.FollowsEvent || late) && t.isRevoked(finding)
		sighting.Confirmed = sighting.Confirmed || t.Cause.Direct() || t.Cause.Trigger == drift.ByCommand ||
			!t.LooksTwice || t.made || t.isWellAfter(sighting.First)
		seen[finding.Key()] = sighting
	}
	for key, sighting := range incident.Seen {
		if _, stays := seen[key]; !stays && t.resource.Status == drift.Unknown {
			seen[key] = sighting
		} else if !stays {
			changed, incident.Shrunk = true, incident.Shrunk || sighting.Paged != ""
		}
	}
	incident.Seen = seen
	return grew, changed
}

// mayBeCause reports whether the look is for a call that can make a violation. Tagging a fleet must not
// spread a bad guardrail.
func (t *turn) mayBeCause() bool {
	watched := func(key string) bool {
		return slices.Contains(t.Policy.TagKeys(), key) || key == "*" && len(t.Policy.TagKeys()) > 0
	}
	return t.Cause.Trigger == drift.ByEvent && (len(t.Cause.TagKeys) == 0 || slices.ContainsFunc(t.Cause.TagKeys, watched))
}

// isRevoked is false while a violation only alerts: if it is revoked later, a new policy is the cause.
func (t *turn) isRevoked(finding drift.Finding) bool {
	return slices.ContainsFunc(t.resource.Actions, func(a drift.Action) bool { return a.Guardrail && slices.Contains(a.Findings, finding.Key()) })
}

// wasLeased reports whether the end of a lease, which counts as an event, brought the finding about.
func (t *turn) wasLeased(finding drift.Finding) bool {
	return finding.Rule != nil && drift.Covering(t.record.Leases, finding.Rule.Rule, time.Time{}) != nil
}

// grantGrace gives findings a pipeline's time to finish, counted from the first of them. Later changes
// join a running grace, and never lengthen it.
func (t *turn) grantGrace() {
	seen := t.record.Incident.Seen
	var grace time.Duration
	if t.Cause.Trigger == drift.ByEvent && t.Cause.Actor != nil {
		grace = t.settings().Grace(t.Cause.Actor.RoleARN)
	}
	var running, starting time.Time
	for _, sighting := range seen {
		if sighting.Grace.After(t.now) && sighting.Grace.After(running) {
			running = sighting.Grace
		}
		if end := sighting.First.At.Add(grace); sighting.Grace.IsZero() && end.After(t.now) && (starting.IsZero() || end.Before(starting)) {
			starting = end
		}
	}
	for key, sighting := range seen {
		if sighting.Grace.IsZero() && (!running.IsZero() || sighting.First.At.Add(grace).After(t.now)) {
			sighting.Grace = cmp.Or(running, starting)
			seen[key] = sighting
		}
		if sighting.Grace.After(t.now) {
			t.again = append(t.again, sighting.Grace)
			if sighting.Finding.Type != drift.Violation {
				t.quiet = append(t.quiet, key)
			}
		}
	}
}

// close ends the incident. On-call gets a resolved message if they heard of it, unless a repair's alert tells them.
func (t *turn) close(by drift.Outcome) {
	incident := t.record.Incident
	if incident == nil {
		return
	}
	record := t.newRecord(drift.DriftClosed)
	record.Outcome = by
	resource := record.Resource
	resource.Name, resource.Owner = cmp.Or(resource.Name, incident.Name), cmp.Or(resource.Owner, incident.Owner)
	for _, key := range slices.Sorted(maps.Keys(incident.Seen)) {
		resource.Findings = append(resource.Findings, incident.Seen[key].Finding)
	}
	_, wasMissing := incident.Seen[string(drift.MissingResource)]
	switch {
	case !resource.Live.Exists && wasMissing:
		record.Detail = "it is there again, or the policy no longer asks for it"
	case !resource.Live.Exists:
		record.Detail = "it no longer exists, or is no longer managed"
	case len(incident.Seen) == 0:
		record.Detail = "it can be read and judged again"
	}
	t.post(record, !incident.Paged.IsZero() && by == "")
	t.record.Incident, t.record.Cuts = nil, nil
}

func (t *turn) trouble(trouble state.Trouble) {
	if !slices.Contains(t.troubles, trouble) {
		t.troubles = append(t.troubles, trouble)
	}
}

// announce pages if on-call has not heard of the incident as it now stands, or not for a long time.
func (t *turn) announce() {
	incident := t.record.Incident
	if incident == nil {
		return
	}
	loud := slices.DeleteFunc(slices.Clone(t.resource.Findings), func(f drift.Finding) bool { return slices.Contains(t.quiet, f.Key()) })
	recordType := drift.DriftStands
	switch {
	case len(loud)+len(t.troubles) == 0:
		return
	case incident.Shrunk || t.isNews(loud):
	case t.now.Sub(incident.Paged) >= t.settings().Reminder:
		recordType = drift.Reminder
	default:
		return
	}
	record := t.newRecord(recordType)
	record.Detail = t.detail
	if t.tracked > 0 { // the record of the change itself pages, now with what the guards said
		tracked := &t.record.Outbox[t.tracked-1]
		tracked.Page, tracked.Record.Resource, tracked.Record.Detail = true, record.Resource, t.detail
	} else {
		t.post(record, true)
	}
	t.heard(loud)
}

func (t *turn) isNews(findings []drift.Finding) bool {
	incident := t.record.Incident
	return slices.ContainsFunc(findings, func(f drift.Finding) bool { return incident.Seen[f.Key()].Paged != f.Fingerprint() }) ||
		slices.ContainsFunc(t.troubles, func(trouble state.Trouble) bool { return !slices.Contains(incident.Troubles, trouble) })
}

// heard notes that a page has told of the findings and the turn's troubles.
func (t *turn) heard(findings []drift.Finding) {
	incident := t.record.Incident
	if incident == nil {
		return
	}
	incident.Paged, incident.Shrunk = t.now, false
	incident.Troubles = slices.Compact(slices.Sorted(slices.Values(append(incident.Troubles, t.troubles...))))
	for _, finding := range findings {
		if sighting, open := incident.Seen[finding.Key()]; open {
			sighting.Paged = finding.Fingerprint()
			incident.Seen[finding.Key()] = sighting
		}
	}
}
