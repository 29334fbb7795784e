package cli

import (
	"context"

	"github.com/spf13/cobra"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
)

func (a *app) acceptCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "accept ID --reason TEXT",
		Short: "Take the hand-made changes that a Terraform state has absorbed as declared",
		Long: "Take a resource's absorbed changes as declared: edits by hand that a refresh has copied into a Terraform state.\n" +
			"It is journalled, and alerts. It never writes to EC2 or IAM, and needs --state.\n\n" + resourceIDHelp,
		Example: "  holdfast accept sg-0a1b2c3d4e5f60718 --reason 'the rule is in main.tf now'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if err := checkReason(reason); err != nil {
				return err
			}
			return a.steer(cmd.Context(), ids, func(ctx context.Context, e *engine.Engine, target drift.Target, by *drift.Actor) engine.Result {
				current, err := a.loadPolicy(ctx)
				if err == nil {
					_, err = a.identify(ctx) // unlike a pause, this must read the resource
				}
				if err != nil {
					return engine.Result{Err: err}
				}
				return e.Accept(ctx, target, current, by, reason)
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", reasonHelp)
	return cmd
}
