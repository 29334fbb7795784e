package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/render"
	"holdfast/internal/status"
)

const statusHelp = `Show when each account and region was last audited in full, and whether each source works.
Then list what is holding repairs back: pauses, leases, tripped breakers, spent budgets and
undone repairs.

Exit status: 1 if the policy is broken, a stored object is damaged, or the latest attempt
at an audit failed; otherwise 0.

` + needsStateHelp

const statusExamples = `  holdfast status
  holdfast status --account 123456789012 --output json`

type statusCommand struct {
	config *config
	state  *stateOpener
	out    *output
	clock  clock.Clock
}

func (c *statusCommand) define() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show the latest audits, and whatever is holding repairs back",
		Long:    statusHelp,
		Example: statusExamples,
		Args:    cobra.NoArgs,
		RunE:    c.run,
	}
}

func (c *statusCommand) run(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	store, err := c.state.open(ctx, sharesState)
	if err != nil {
		return err
	}
	current, err := status.Read(ctx, store, c.state.expectedAudits(ctx), status.Filter{Accounts: c.config.accounts, Regions: c.config.regions})
	if err != nil {
		return err
	}
	auditFailed := slices.ContainsFunc(current.Audits, func(audit status.Audit) bool { return audit.Error != "" })
	err = writeResult(c.out, current, func() { c.writeStatus(current) })
	return failIf(auditFailed || !current.PolicyBrokenSince.IsZero() || len(current.Damaged) > 0, err)
}

// writeTable writes a titled list with aligned columns.
func writeTable[T any](out *output, title string, items []T, cells func(T) []string) {
	out.say("%s", title)
	w := tabwriter.NewWriter(out.stdout, 0, 0, 2, ' ', 0)
	for _, item := range items {
		row := cells(item)
		for i := range row {
			row[i] = render.Safe(row[i])
		}
		_, _ = fmt.Fprintln(w, "  "+strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	if _ = w.Flush(); len(items) == 0 {
		out.say("  none")
	}
	out.say("")
}

func (c *statusCommand) writeStatus(s status.Status) {
	if !s.PolicyBrokenSince.IsZero() {
		c.out.say("The policy has been broken since %s: nothing is checked or repaired. `holdfast validate` says why.", drift.Stamp(s.PolicyBrokenSince))
		c.out.say("")
	}
	writeTable(c.out, "Last complete audits", s.Audits, c.auditCells)
	if len(s.Sources) > 0 {
		writeTable(c.out, "Sources", s.Sources, c.sourceCells)
	}
	writeTable(c.out, "Pauses", s.Pauses, func(p status.Pause) []string { return []string{p.String(), phrase.Pause(p.Pause)} })
	writeTable(c.out, "Leases", s.Leases, func(l status.Lease) []string {
		return []string{l.String(), phrase.Rules(l.Rules), fmt.Sprintf("until %s, by %s: %s", drift.Stamp(l.Until), l.By, l.Reason)}
	})
	isUndo := func(limit status.Limit) bool { return limit.Type == "undo" }
	writeTable(c.out, "Tripped limits", slices.DeleteFunc(slices.Clone(s.Limits), isUndo), limitCells)
	if undos := slices.DeleteFunc(slices.Clone(s.Limits), func(limit status.Limit) bool { return !isUndo(limit) }); len(undos) > 0 {
		writeTable(c.out, "Undone repairs, whose entries are not enforced", undos, undoCells)
	}
	if len(s.Damaged) > 0 {
		writeTable(c.out, "Damaged objects, which stop repairs", s.Damaged, func(message string) []string { return []string{message} })
	}
	c.out.say("%s, %s.", phrase.Count(s.OpenIncidents, "open incident"), phrase.Count(s.UnsentAlerts, "unsent alert"))
	if !cloud.IsS3(c.state.place()) && (s.OpenIncidents > 0 || slices.ContainsFunc(s.Limits, isUndo)) {
		c.out.say("No audit updates a local state, so an incident or an undo's hold may be over. `holdfast check` shows what holds now.")
	}
}

func (c *statusCommand) auditCells(audit status.Audit) []string {
	when, outcome := "never", ""
	if counts := audit.Summary; counts != nil {
		when = drift.Stamp(audit.Last) + " (" + phrase.Span(c.clock.Now().Sub(audit.Last)) + " ago)"
		outcome = fmt.Sprintf("%d clean, %d drifted, %d unknown, %d unmanaged", counts.Clean, counts.Drifted, counts.Unknown, counts.Unmanaged)
	}
	if audit.Error != "" {
		outcome = "unknown: " + audit.Error
	}
	return []string{audit.Account, audit.Region, when, outcome}
}

func (c *statusCommand) sourceCells(source status.Source) []string {
	kind, outcome := "published", source.Status
	if source.Followed {
		kind = "followed"
	}
	if !source.BrokenSince.IsZero() {
		outcome += " since " + drift.Stamp(source.BrokenSince) + ": " + firstLine(source.LastError)
	} else if source.LastError != "" {
		outcome += "; last error at " + drift.Stamp(source.LastErrorAt) + ": " + firstLine(source.LastError)
	}
	age := "changed " + phrase.Span(c.clock.Now().Sub(source.Changed)) + " ago"
	return []string{source.Name, kind, cmp.Or(source.Version, "none"), age, outcome}
}

func undoCells(undo status.Limit) []string {
	end := cmp.Or(strings.TrimSpace(phrase.Until(undo.Until)), "until its entry changes")
	return []string{undo.String(), "repair " + undo.Subject, end + "; lift with `holdfast resume " + undo.Key + "`"}
}

func limitCells(limit status.Limit) []string {
	lift := "lift with `holdfast resume " + limit.Key + "`"
	if limit.Type == "budget" {
		lift = "lift with `holdfast resume --budget --account " + limit.Account + "`"
	}
	return []string{limit.String(), limit.Type, phrase.Join("; ", limit.Subject, phrase.With("brought back by ", limit.Party), strings.TrimSpace(phrase.Until(limit.Until)), lift)}
}
