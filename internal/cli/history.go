package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/evidence"
	"holdfast/internal/kinds"
	"holdfast/internal/render"
	"holdfast/internal/state"
)

// screenful is how many records text shows unless it is told otherwise.
const screenful = 50

const historyHelp = `Show the journal, newest first. It has a record of every incident, repair, pause and lease.
Give a resource's ID to see only its records, or a record's ID to see that one.

--output takes text, json or csv. The CSV has one row for each incident, pause and lease.

ID is a security group (sg-…), an instance (i-…) or an instance profile's name.`

const historyExamples = `  holdfast history --since 1h
  holdfast history sg-0a1b2c3d4e5f60718
  holdfast history --since 2026-10-01 --until 2027-01-01 --output csv > incidents.csv`

type historyCommand struct {
	filters       journalFlags
	policyVersion string
	limit         int

	journal *journalQuerier
	state   *stateOpener
	term    *terminal
	out     *output
	clock   clock.Clock
}

func (c *historyCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "history [ID | RECORD]",
		Short:       "Show past incidents, repairs, pauses and leases",
		Long:        historyHelp,
		Example:     historyExamples,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{extraFormats: outputCSV},
		RunE:        c.run,
	}
	c.filters.register(cmd)
	cmd.Flags().StringVar(&c.policyVersion, "policy-version", "", "only records made under this policy `version`")
	cmd.Flags().IntVar(&c.limit, "limit", 0, "show at most this `number` of records, or all with 0\n(default 50 for text, otherwise all)")
	refuseEmpty(cmd.Flags(), "policy-version")
	return cmd
}

func (c *historyCommand) run(cmd *cobra.Command, ids []string) error {
	if !cmd.Flags().Changed("limit") && c.out.format == outputText {
		c.limit = screenful
	}
	if len(ids) > 0 && recordID.MatchString(ids[0]) {
		return c.showRecord(cmd.Context(), ids[0])
	}
	chosen, err := c.journal.query(cmd.Context(), c.filters, ids)
	if err != nil {
		return err
	}
	return c.showRecords(cmd.Context(), ids, chosen)
}

func (c *historyCommand) showRecords(ctx context.Context, ids []string, chosen evidence.Query) error {
	if c.limit < 0 {
		return errors.New("--limit must be a number of records, or 0 for all")
	}
	store, err := c.state.open(ctx, readsState)
	if err != nil {
		return err
	}
	if c.out.format == outputCSV && c.limit == 0 && c.policyVersion == "" {
		return c.streamHistoryCSV(ctx, store, ids, chosen)
	}
	query := state.Query{
		Resource: chosen.Resource, Accounts: chosen.Accounts, Regions: chosen.Regions, Since: chosen.Since, Until: chosen.Until,
		PolicyVersion: c.policyVersion, Limit: c.limit,
	}
	if !chosen.Filter.IsEmpty() {
		query.Keep = chosen.Filter.AdmitsRecord
	}
	records, damage := store.History(ctx, query)
	if damage != nil && !errors.Is(damage, state.ErrDamaged) {
		return damage
	}
	if len(records) == 0 {
		c.hintAtNoRecords(ids)
	} else if len(records) == c.limit {
		c.term.hint("These are the newest %d records; --limit 0 shows all.", c.limit)
	}
	return errors.Join(c.writeHistory(records, chosen.Until), damage)
}

// streamHistoryCSV has a row for all that was open at any time in the period.
func (c *historyCommand) streamHistoryCSV(ctx context.Context, store *state.State, ids []string, chosen evidence.Query) error {
	defer collectOften()()
	table, isEmpty := render.HistoryTable{Since: chosen.Since, Filter: chosen.Filter}, true
	exposures, damage := evidence.Exposures(ctx, store, chosen, func(record drift.Record) {
		table.Add(record)
		isEmpty = false
	})
	if damage != nil && !errors.Is(damage, state.ErrDamaged) {
		return damage
	}
	if isEmpty {
		c.hintAtNoRecords(ids)
	}
	return errors.Join(table.WriteCSV(c.out.stdout, exposures, c.periodEnd(chosen.Until)), damage)
}

func (c *historyCommand) hintAtNoRecords(ids []string) {
	c.term.hint("The journal in %s has no matching records.", c.state.place())
	if len(ids) > 0 {
		c.hintAtAssignedIDs(ids[0])
	}
}

// hintAtAssignedIDs helps someone who gave a name for a resource whose records go by the ID that AWS assigned.
func (c *historyCommand) hintAtAssignedIDs(given string) {
	for _, kind := range kinds.All {
		if !kind.IDs.ByName() && !strings.HasPrefix(given, kind.IDs.Prefix+"-") {
			c.term.hint("To find %s's records, give its ID instead of its name.", kind.WithArticle)
		}
	}
}

func (c *historyCommand) showRecord(ctx context.Context, id string) error {
	store, err := c.state.open(ctx, readsState)
	if err != nil {
		return err
	}
	record, err := c.state.findRecord(ctx, store, id)
	if err != nil {
		return err
	}
	err = c.writeHistory([]drift.Record{record}, time.Time{})
	if record.Type == drift.Repair && record.Resource != nil {
		c.term.hintAtImports(record.Resource)
	}
	return err
}

func (c *historyCommand) writeHistory(records []drift.Record, until time.Time) error {
	if c.out.format != outputCSV {
		return c.out.writeRecords(records)
	}
	var table render.HistoryTable
	for _, record := range slices.Backward(records) {
		table.Add(record)
	}
	return table.WriteCSV(c.out.stdout, nil, c.periodEnd(until))
}

// periodEnd gives now for a period that has not ended.
func (c *historyCommand) periodEnd(until time.Time) time.Time {
	if until.IsZero() || until.After(c.clock.Now()) {
		return c.clock.Now()
	}
	return until
}
