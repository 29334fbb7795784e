package alert

import (
	"cmp"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
)

// headline is the title without the account and region.
func headline(r drift.Record) string {
	if isAboutSource(r) {
		return sourceHeadline(r)
	}
	switch r.Type {
	case drift.Accepted:
		return "A change was accepted as declared on " + scope(r)
	case drift.Paused:
		return "Repairs are paused for " + scope(r)
	case drift.Resumed:
		return "Repairs are resumed for " + scope(r)
	case drift.Leased:
		return "A lease was granted on " + scope(r)
	case drift.CoverLost:
		return "A tag change took policy cover from " + scope(r)
	case drift.BudgetSpent:
		return "Repairs have stopped: the budget is spent"
	case drift.PolicyBroken:
		return "The policy is broken: nothing is checked or repaired"
	case drift.PolicyMended:
		return "Resolved: the policy loads again"
	case drift.Undo:
		if r.Outcome == drift.Verified {
			return "A repair was undone on " + scope(r)
		}
		return "An undo failed on " + scope(r)
	default:
	}
	switch {
	case r.Resource != nil:
		return driftHeadline(r)
	case len(r.Pauses) > 0:
		return "Reminder: repairs are still paused for " + scope(r)
	}
	return "Reminder: the policy is still broken"
}

// scope names what a record is about. The place follows it in a title.
func scope(r drift.Record) string {
	switch {
	case r.Resource != nil:
		return r.Resource.Label()
	case r.Account == "":
		return cmp.Or(r.Key, "all accounts")
	}
	return cmp.Or(r.Key, "the whole account")
}

func driftHeadline(r drift.Record) string {
	resource := r.Resource
	past := r.Type == drift.DriftClosed || resource.Status == drift.Repaired
	if len(resource.Findings) == 0 && past {
		return lead(r) + "the alert on " + resource.Label() + " has ended"
	}
	if len(resource.Findings) == 0 {
		return lead(r) + "Cannot check " + resource.Label()
	}
	findings := resource.Findings
	if open := standing(resource); len(open) > 0 && !past {
		findings = open
	} else if len(open) == 0 {
		past = true
	}
	worst := phrase.Worst(findings)
	joint := " on "
	if worst.Type == drift.MissingResource || worst.Type == drift.UnwantedResource {
		joint = ": "
	}
	return lead(r) + phrase.Headline(resource.Kind, worst, past) + joint + resource.Label()
}

func lead(r drift.Record) string {
	plan := r.Resource.Actions
	switch {
	case r.Type == drift.DriftClosed:
		return "Resolved: "
	case r.Type == drift.Reminder:
		return "Reminder: "
	case plan.SurelyCuts():
		return "WANTED TRAFFIC CUT: "
	case plan.Cuts():
		return "WANTED TRAFFIC MAY BE CUT: "
	case r.Resource.Status == drift.Repaired:
		return "Repaired: "
	case plan.Has(drift.Failed):
		return "Repair failed: "
	case plan.Has(drift.Unverified):
		return "Repair not verified: "
	case plan.HeldBy(drift.HeldByBreaker):
		return "Keeps coming back: "
	case plan.Has(drift.Verified):
		return "Partly repaired: "
	case r.Type == drift.DriftStands:
		return "Not repaired: "
	case r.Type == drift.DriftChanged:
		return "Changed: "
	}
	return ""
}

// standing gives the findings that no verified action has mended.
func standing(resource *drift.Resource) []drift.Finding {
	mended := map[string]bool{}
	for _, action := range resource.Actions {
		for _, key := range action.Findings {
			mended[key] = mended[key] || action.Outcome == drift.Verified
		}
	}
	var open []drift.Finding
	for _, finding := range resource.Findings {
		if !mended[finding.Key()] {
			open = append(open, finding)
		}
	}
	return open
}
