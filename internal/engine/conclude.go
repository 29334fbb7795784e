package engine

import (
	"errors"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/state"
)

// concludeEntry sets the outcome of a repair or an undo as a whole, from the last read.
func concludeEntry(entry *drift.Record, live drift.Resource) {
	resource := entry.Resource
	matters := func(action drift.Action) bool {
		return entry.Type == drift.Undo || live.Status == drift.Unknown ||
			slices.ContainsFunc(live.Findings, func(f drift.Finding) bool { return slices.Contains(action.Findings, f.Key()) })
	}
	switch {
	case slices.ContainsFunc(resource.Actions, func(a drift.Action) bool { return a.Attempted() && a.Outcome != drift.Verified && matters(a) }):
		entry.Outcome = drift.Failed
	case resource.Actions.Has(drift.Verified):
		entry.Outcome = drift.Verified
	case slices.ContainsFunc(resource.Actions, drift.Action.Attempted):
		entry.Outcome = drift.Failed
	default:
		entry.Outcome = drift.Withheld
	}
	resource.Status, resource.Error = live.Status, live.Error
	if isSettled(&live) && entry.Outcome == drift.Verified && entry.Type == drift.Repair {
		resource.Status = drift.Repaired
	}
}

// conclude posts the outcome of a repair or an undo. Its page tells of all that is still wrong, so nothing
// else pages; and a repair that fails again as on-call has heard it fail stays quiet.
func (t *turn) conclude(entry drift.Record) {
	plan := entry.Resource.Actions
	t.record.Repaired = t.now
	t.endRepair(entry)
	if entry.Outcome == drift.Failed {
		t.trouble(troubleFailed)
	}
	if plan.HeldBy(drift.HeldByBreaker) {
		t.trouble(troubleBreaker)
	}
	if plan.Cuts() {
		t.trouble(troubleCut)
	}
	posted := len(t.record.Outbox)
	t.post(entry, true)
	switch {
	case t.resource.Unread:
	case isSettled(&t.resource) && entry.Outcome == drift.Verified:
		t.close(drift.Verified)
	default:
		t.track()
	}
	if incident := t.record.Incident; incident != nil {
		incident.Handed = nil
		known := !t.isNews(t.resource.Findings) && t.now.Sub(incident.Paged) < t.settings().Reminder
		if known && entry.Type == drift.Repair && !plan.Has(drift.Verified) && !plan.SurelyCuts() {
			t.record.Outbox[posted].Page = false
		} else {
			t.heard(t.resource.Findings)
		}
	}
}

// endRepair trades the notes of a repair under way for what later looks need to know of it.
func (t *turn) endRepair(entry drift.Record) {
	t.record.Repairing, t.record.Cutting = nil, nil
	t.countRepair(entry)
	t.noteCuts(entry)
}

// countRepair feeds the breaker. A write that AWS accepted counts even if it was never seen, or a party
// that is quicker than the read could keep a fight going for ever.
func (t *turn) countRepair(entry drift.Record) {
	var findings []string
	for _, action := range entry.Resource.Actions {
		if action.Made() || errors.Is(action.Err, drift.ErrHalfMade) {
			findings = append(findings, action.Fights()...)
		}
	}
	if len(findings) > 0 {
		t.record.Repairs = append(t.record.Repairs, state.Repair{At: t.now, Findings: findings, PolicyVersion: entry.PolicyVersion})
	}
}

// noteCuts remembers the violations that went without their wanted rules, so that a later look adds those.
func (t *turn) noteCuts(entry drift.Record) {
	plan := entry.Resource.Actions
	for _, action := range plan {
		for _, wanted := range plan.CutBy(action) {
			t.record.Cuts = slices.DeleteFunc(t.record.Cuts, func(earlier drift.Cut) bool {
				return earlier.Wanted == wanted && earlier.Revoked.Rule == action.Before.Rule.Rule
			})
			t.record.Cuts = append(t.record.Cuts, drift.Cut{Wanted: wanted, Revoked: *action.Before.Rule, At: t.now})
			t.again = append(t.again, t.now.Add(t.SecondLook))
		}
	}
}

// forgetCuts drops each rule once it is back or no longer wanted: if it goes after that, it is someone else's doing.
func (t *turn) forgetCuts() {
	if !t.resource.Unread {
		t.record.Cuts = slices.DeleteFunc(t.record.Cuts, func(cut drift.Cut) bool { return !slices.Contains(t.resource.Lacks, cut.Wanted) })
	}
}
