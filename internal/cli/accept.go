package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/policysource"
)

const acceptHelp = `A Terraform refresh can copy a hand-made edit into a state. Holdfast calls such an edit
absorbed, and still reports it as drift. If you want to keep the edit, put it in your
Terraform configuration and accept it, so that it counts as declared.

This changes nothing in EC2 or IAM. It is written to the journal, and sends an alert.

` + needsStateHelp + "\n\n" + resourceIDHelp

const acceptExamples = `  holdfast accept sg-0a1b2c3d4e5f60718 --reason 'the rule is in main.tf now'`

type acceptCommand struct {
	reason string

	conn     *connection
	policies policyLoader
	editor   *stateEditor
}

func (c *acceptCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "accept ID --reason TEXT",
		Short:   "Keep a hand-made edit that a refresh copied into a Terraform state",
		Long:    acceptHelp,
		Example: acceptExamples,
		Args:    cobra.ExactArgs(1),
		RunE:    c.run,
	}
	reasonFlag(cmd, &c.reason)
	return cmd
}

func (c *acceptCommand) run(cmd *cobra.Command, ids []string) error {
	if err := checkReason(c.reason); err != nil {
		return err
	}
	return c.editor.apply(cmd.Context(), ids, c.accept)
}

func (c *acceptCommand) accept(ctx context.Context, e *engine.Engine, target drift.Target, by *drift.Actor) engine.Result {
	current, err := c.policies.load(ctx)
	if errors.Is(err, policysource.ErrNoLocalPolicy) {
		err = fmt.Errorf("%w\nif you use only --terraform, there is nothing to accept: it takes the states as they are", err)
	}
	if err == nil {
		_, err = c.conn.identify(ctx) // unlike a pause, this must read the resource
	}
	if err != nil {
		return engine.Result{Err: err}
	}
	return e.Accept(ctx, target, current, by, c.reason)
}
