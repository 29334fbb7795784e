package alert

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
)

// notice is what an alert says, before a format escapes and cuts it.
type notice struct {
	// records has the most severe first, so that a cut takes the least.
	records []drift.Record
	// The title is headline, then place. A subject shortens the first and keeps the second.
	headline, place string
	severity        policy.Severity
	status          string
	sections        []section
	commands        []command
	console         string
}

// section answers one question. A cut keeps or drops each item whole.
type section struct {
	heading string
	items   []item
	// fewestLines is how many lines under an item no cut may take.
	fewestLines int
}

// item is a line, and the lines that belong under it.
type item []string

// The statuses of alerts that are not a verdict on a resource.
const (
	statusResolved = "resolved"
	statusNotice   = "notice"
)

func (p Publisher) compose(records []drift.Record) *notice {
	records = slices.Clone(records)
	slices.SortStableFunc(records, func(a, b drift.Record) int {
		return cmp.Or(urgency(statusOf(b))-urgency(statusOf(a)), severityOf(b).Rank()-severityOf(a).Rank())
	})
	first := records[0]
	n := &notice{records: records, status: statusOf(first)}
	for _, record := range records {
		if severity := severityOf(record); severity.Rank() > n.severity.Rank() {
			n.severity = severity
		}
	}
	target := targetOf(first)
	if len(records) > 1 {
		target = target.RegionScope()
		n.digest()
		n.commands = p.digestCommands(records)
	} else {
		n.headline = headline(first)
		n.tell(first)
		n.commands = p.commands(first)
	}
	n.tellReimports()
	n.place, n.console = phrase.Join(", ", target.Account, regionOf(target)), p.consoleLink(target)
	if len(records) == 1 && first.Type == drift.BudgetSpent {
		n.place = target.Account // the budget is the account's, in every region
	}
	return n
}

func (n *notice) title() string { return phrase.Join(", ", n.headline, n.place) }

// add appends a section of one-line items, leaving out the empty ones.
func (n *notice) add(heading string, lines ...string) {
	var items []item
	for _, line := range lines {
		if line != "" {
			items = append(items, item{line})
		}
	}
	n.addItems(heading, items)
}

func (n *notice) addItems(heading string, items []item) {
	if len(items) > 0 {
		n.sections = append(n.sections, section{heading: heading, items: items})
	}
}

// targetOf prefers the resource, which is narrower than the scope of a spent budget.
func targetOf(r drift.Record) drift.Target {
	if r.Resource != nil {
		return r.Resource.Target()
	}
	return r.Target
}

func regionOf(t drift.Target) string { return strings.TrimPrefix(t.Region, drift.Global) }

// severityOf gives an all-clear the severity of what it ends, so that it reaches the same subscribers.
func severityOf(r drift.Record) policy.Severity {
	var floor policy.Severity
	switch {
	case r.Type == drift.Paused, r.Type == drift.Resumed, r.Type == drift.Leased, len(r.Pauses) > 0:
		return policy.Medium
	case r.Resource == nil:
		return policy.High
	case r.Type == drift.Undo && r.Outcome == drift.Verified, r.Type == drift.Accepted:
		floor = policy.Medium
	case r.Resource.Actions.Cuts():
		return policy.Critical
	case r.Type == drift.CoverLost, r.Type == drift.BudgetSpent, r.Resource.Status == drift.Unknown, len(r.Resource.Findings) == 0:
		floor = policy.High
	}
	if severity := r.Resource.Severity(); severity.Rank() > floor.Rank() {
		return severity
	}
	return cmp.Or(floor, policy.Low)
}

func statusOf(r drift.Record) string {
	switch r.Type {
	case drift.DriftClosed, drift.PolicyMended, drift.SourceMended:
		return statusResolved
	case drift.Paused, drift.Resumed, drift.Leased, drift.CoverLost, drift.Undo, drift.Accepted:
		return statusNotice
	case drift.BudgetSpent:
		return string(drift.Drifted)
	default:
	}
	switch {
	case r.Resource != nil:
		return string(cmp.Or(r.Resource.Status, drift.Unknown))
	case len(r.Pauses) > 0:
		return statusNotice
	}
	return string(drift.Unknown)
}

// urgency is 1 for a status that still needs someone.
func urgency(status string) int {
	if status == string(drift.Drifted) || status == string(drift.Unknown) {
		return 1
	}
	return 0
}
