package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/phrase"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
	"holdfast/internal/status"
)

func (a *app) pauseCommand() *cobra.Command {
	var (
		reason      string
		length      durationFlag
		entriesOnly bool
	)
	cmd := &cobra.Command{
		Use:     "pause [ID] --reason TEXT",
		Short:   "Stop repairs of one resource, an --account, or all; detection goes on",
		Long:    "Stop repairs of one resource, of each --account or, with neither, of everything. Detection and alerts go on.\nIt needs --state, and works while the policy is broken.\n\n" + resourceIDHelp,
		Example: "  holdfast pause sg-0a1b2c3d4e5f60718 --reason 'isolating a host'\n  holdfast pause --account 123456789012 --entries-only --for 30m --reason deploy",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if err := checkReason(reason); err != nil {
				return err
			}
			return a.steer(cmd.Context(), ids, func(ctx context.Context, e *engine.Engine, scope drift.Target, by *drift.Actor) engine.Result {
				return e.Pause(ctx, scope, by, reason, length.Duration, entriesOnly)
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", reasonHelp)
	cmd.Flags().Var(&length, "for", "end the pause by itself after this long")
	cmd.Flags().BoolVar(&entriesOnly, "entries-only", false, "keep revoking what guardrails deny")
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	var budget, entriesOnly bool
	cmd := &cobra.Command{
		Use:   "resume [ID]",
		Short: "Lift exactly the pause or limit that is named",
		Long: "With an ID, lift that resource's pause, its breaker and the hold after an undo. With --account, lift that\n" +
			"account's pause; with neither, the pause of everything. Where a scope has both a full pause and one\n" +
			"for entries only, the one for entries is lifted first. Where several people paused it and you\n" +
			"are one of them, only your own pause is lifted. It needs --state.\n\n" + resourceIDHelp,
		Example: "  holdfast resume sg-0a1b2c3d4e5f60718\n  holdfast resume --budget --account 123456789012",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			lift := engine.LiftHolds
			if entriesOnly {
				lift = engine.LiftEntriesPause
			} else if budget {
				lift = engine.LiftBudget
				if err := a.chooseBudget(cmd.Context(), ids); err != nil {
					return err
				}
			}
			return a.steer(cmd.Context(), ids, func(ctx context.Context, e *engine.Engine, scope drift.Target, by *drift.Actor) engine.Result {
				result := e.Resume(ctx, scope, by, lift)
				a.tellWhatStays(ctx, e, scope)
				if result.Done == nil && result.Err == nil && scope.Key == "" {
					a.tellNarrowerPauses(ctx, e, scope)
				}
				return result
			})
		},
	}
	cmd.Flags().BoolVar(&budget, "budget", false, "lift an account's spent budget, and no pause")
	cmd.Flags().BoolVar(&entriesOnly, "entries-only", false, "lift only a pause that was for entries only")
	eitherFlag(cmd, "budget", "entries-only")
	return cmd
}

// chooseBudget names the account, where only one can be meant.
func (a *app) chooseBudget(ctx context.Context, ids []string) error {
	switch {
	case len(ids) > 0:
		return errors.New("the budget is an account's, so --budget takes --account and no ID")
	case len(a.flags.accounts) > 0:
		return nil
	case a.settings.Breadth().ManyAccounts:
		return errors.New("several accounts are in scope: give --account (`holdfast status` shows whose budget is spent)")
	}
	_, err := a.identify(ctx)
	if err == nil {
		a.flags.accounts, err = a.aws.Scope().Accounts(ctx)
	}
	return err
}

// tellNarrowerPauses is for a resume that lifted nothing, and so probably named too wide a scope.
func (a *app) tellNarrowerPauses(ctx context.Context, e *engine.Engine, scope drift.Target) {
	current, _ := status.Read(ctx, e.State, nil, status.Filter{}) // only for a hint
	for _, pause := range current.Pauses {
		if pause.Target != scope && (scope.Account == "" || pause.Account == scope.Account) {
			a.hint("The pause of %s is lifted by `holdfast resume %s`.", pause.Target, phrase.Join(" ", pause.Key, "--account", pause.Account))
		}
	}
}

func (a *app) tellWhatStays(ctx context.Context, e *engine.Engine, scope drift.Target) {
	for _, wider := range slices.Compact([]drift.Target{scope, scope.AccountScope(), {}}) {
		document, _ := state.Load[stored.Record](ctx, e.State, wider) // only for a hint
		for _, pause := range document.Record.Shared().Pauses {
			if pause.Active(a.Clock.Now()) {
				a.hint("Still in force for %s: %s.", wider, phrase.Pause(pause))
			}
		}
	}
}
