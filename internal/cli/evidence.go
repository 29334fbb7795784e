package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/evidence"
	"holdfast/internal/render"
	"holdfast/internal/state"
)

const evidenceHelp = `Report every exposure in a period. An exposure is a stretch of time in which a security
group held a rule that the policy objects to. For each, the report says who opened it,
whether anything permitted it, and how it ended.

It also lists the period's pauses, leases, undos and exemptions, and each region's audits
with any gaps between them. Give a group's ID (sg-…) to report on that group alone.

--output takes text, json, csv or html.`

const evidenceExamples = `  # Was SSH open to the internet in the last 90 days?
  holdfast evidence --since 90d --protocol tcp --ports 22 --from internet

  # One quarter, as a web page
  holdfast evidence --since 2026-10-01 --until 2027-01-01 --output html > evidence.html`

type evidenceCommand struct {
	filters journalFlags

	journal *journalQuerier
	state   *stateOpener
	out     *output
	clock   clock.Clock
}

func (c *evidenceCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "evidence [ID] --since TIME",
		Short:       "Report to an auditor what was open during a period, and for how long",
		Long:        evidenceHelp,
		Example:     evidenceExamples,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{extraFormats: outputCSV + " " + outputHTML},
		RunE:        c.run,
	}
	c.filters.register(cmd)
	return cmd
}

func (c *evidenceCommand) run(cmd *cobra.Command, ids []string) error {
	query, err := c.journal.query(cmd.Context(), c.filters, ids)
	switch {
	case err != nil:
		return err
	case query.Since.IsZero():
		return errors.New("give --since: the date or time at which the period begins, or a length of time such as 90d")
	case query.Since.After(c.clock.Now()):
		return errors.New("--since (" + drift.Stamp(query.Since) + ") is in the future")
	}
	return c.report(cmd.Context(), query, describeFilters(cmd, ids))
}

// describeFilters repeats what narrows the report, so that a narrowed one cannot pass for the whole.
func describeFilters(cmd *cobra.Command, ids []string) string {
	words := ids
	for _, name := range []string{"account", "region", "protocol", "ports", "from", "to", "guardrail"} {
		if flag := cmd.Flag(name); flag.Changed {
			value := flag.Value.String()
			if list, isList := flag.Value.(pflag.SliceValue); isList {
				value = strings.Join(list.GetSlice(), ",")
			}
			words = append(words, "--"+name, value)
		}
	}
	return strings.Join(words, " ")
}

func (c *evidenceCommand) report(ctx context.Context, query evidence.Query, scope string) error {
	store, err := c.state.open(ctx, readsState)
	if err != nil {
		return err
	}
	if c.state.usesDefault { // an empty report from the wrong state would pass for a clean period
		c.out.term.hint("This report is from the default state, %s. For an installation's, give --state.", c.state.place())
	}
	defer collectOften()()
	report, damage := evidence.Read(ctx, store, query, c.state.expectedAudits(ctx))
	if damage != nil && !errors.Is(damage, state.ErrDamaged) {
		return damage
	}
	switch report.Scope = scope; c.out.format {
	case outputJSON:
		err = writeEvidenceJSON(c.out.stdout, report)
	case outputCSV:
		err = render.EvidenceCSV(c.out.stdout, report)
	case outputHTML:
		err = render.EvidenceHTML(c.out.stdout, report)
	default:
		err = render.EvidenceText(c.out.stdout, report, c.out.style())
	}
	return errors.Join(err, damage)
}

// writeEvidenceJSON writes the exposures, which come last, one by one. Encoded together they would take several times
// the memory of the report itself.
func writeEvidenceJSON(w io.Writer, report evidence.Report) error {
	exposures := report.Exposures
	if len(exposures) == 0 {
		return writeJSON(w, report)
	}
	var rest strings.Builder
	report.Exposures = exposures[:0]
	if err := writeJSON(&rest, report); err != nil {
		return err
	}
	out := bufio.NewWriter(w) // which keeps its first error for Flush
	_, _ = out.WriteString(strings.TrimSuffix(rest.String(), "]\n}\n"))
	separator := "\n    "
	for _, exposure := range exposures {
		data, err := json.MarshalIndent(exposure, "    ", "  ")
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator + string(data))
		separator = ",\n    "
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}
