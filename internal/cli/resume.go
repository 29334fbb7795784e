package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/phrase"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
	"holdfast/internal/status"
)

const resumeHelp = `Let Holdfast repair again. It lifts only what you name, and "holdfast status" lists what
there is to lift.

  ID          that resource's pause, its tripped breaker, and the hold that an undo left
  --account   that account's pause or, with --budget, its spent repair budget
  neither     the pause of everything

If you are one of several people who paused the same thing, only your own pause is lifted.
If there is both a full pause and an --entries-only one, the --entries-only one goes first.

` + needsStateHelp + "\n\n" + resourceIDHelp

const resumeExamples = `  holdfast resume sg-0a1b2c3d4e5f60718

  # After an account has used up its repair budget
  holdfast resume --budget --account 123456789012`

type resumeCommand struct {
	budget, entriesOnly bool

	config *config
	conn   *connection
	editor *stateEditor
	term   *terminal
	clock  clock.Clock
}

func (c *resumeCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume [ID]",
		Short:   "Restart repairs after a pause, an undo or a limit",
		Long:    resumeHelp,
		Example: resumeExamples,
		Args:    cobra.MaximumNArgs(1),
		RunE:    c.run,
	}
	cmd.Flags().BoolVar(&c.budget, "budget", false, "restart repairs in an account whose budget is spent; lifts no pause")
	cmd.Flags().BoolVar(&c.entriesOnly, "entries-only", false, "lift only a pause that was made with --entries-only")
	excludeEachOther(cmd, "budget", "entries-only")
	return cmd
}

func (c *resumeCommand) run(cmd *cobra.Command, ids []string) error {
	if c.budget {
		if err := c.chooseBudget(cmd.Context(), ids); err != nil {
			return err
		}
	}
	return c.editor.apply(cmd.Context(), ids, c.resume)
}

func (c *resumeCommand) resume(ctx context.Context, e *engine.Engine, scope drift.Target, by *drift.Actor) engine.Result {
	lift := engine.LiftHolds
	if c.entriesOnly {
		lift = engine.LiftEntriesPause
	} else if c.budget {
		lift = engine.LiftBudget
	}
	result := e.Resume(ctx, scope, by, lift)
	c.hintAtRemainingPauses(ctx, e, scope)
	if result.Done == nil && result.Err == nil && scope.Key == "" {
		c.hintAtNarrowerHolds(ctx, e, scope)
	}
	return result
}

// chooseBudget names the account, where only one can be meant.
func (c *resumeCommand) chooseBudget(ctx context.Context, ids []string) error {
	switch {
	case len(ids) > 0:
		return errors.New("a budget belongs to an account, so --budget takes --account and no ID")
	case len(c.config.accounts) > 0:
		return nil
	case c.config.settings.Breadth().ManyAccounts:
		return errors.New("several accounts are in scope: give --account (`holdfast status` shows whose budget is spent)")
	}
	_, err := c.conn.identify(ctx)
	if err == nil {
		c.config.accounts, err = c.conn.aws.Scope().Accounts(ctx)
	}
	return err
}

// hintAtNarrowerHolds is for a resume that lifted nothing, and so probably named too wide a scope.
func (c *resumeCommand) hintAtNarrowerHolds(ctx context.Context, e *engine.Engine, scope drift.Target) {
	current, _ := status.Read(ctx, e.State, nil, status.Filter{}) // only for a hint
	for _, pause := range current.Pauses {
		if pause.Target != scope && (scope.Account == "" || pause.Account == scope.Account) {
			c.term.hint("To lift the pause of %s, run `holdfast resume %s`.", pause.Target, phrase.Join(" ", pause.Key, "--account", pause.Account))
		}
	}
	if len(current.Limits) > 0 {
		c.term.hint("An undo, a breaker or a budget still holds repairs back. `holdfast status` says how to lift each.")
	}
}

func (c *resumeCommand) hintAtRemainingPauses(ctx context.Context, e *engine.Engine, scope drift.Target) {
	for _, wider := range slices.Compact([]drift.Target{scope, scope.AccountScope(), {}}) {
		document, _ := state.Load[stored.Record](ctx, e.State, wider) // only for a hint
		for _, pause := range document.Record.Shared().Pauses {
			if pause.Active(c.clock.Now()) {
				c.term.hint("Still in force for %s: %s.", wider, phrase.Pause(pause))
			}
		}
	}
}
