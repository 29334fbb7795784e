package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/parallel"
	"holdfast/internal/phrase"
	"holdfast/internal/render"
)

const fixHelp = `Show the same report as check, ask, make the repairs, and read each resource again to verify
them. With no ID, it covers every resource in the accounts and regions in scope.

It repairs only what the policy's modes allow, and obeys pauses and leases. Each repair is
written to the journal, so that "holdfast undo" can reverse it.

Exit status: 0 if no drift remains, 2 if some does, 1 for an error, a failed repair or a
resource that could not be checked.

` + checkIDHelp

const fixExamples = `  holdfast fix sg-0a1b2c3d4e5f60718

  # Everything, from a script
  holdfast fix --yes --output json`

type fixCommand struct {
	yes       bool
	terraform terraformFlags
	snapshot  string

	policies policyLoader
	sessions *sessionOpener
	term     *terminal
	out      *output
}

func (c *fixCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "fix [ID...]",
		Short:      "Repair drift now, after showing the plan and asking",
		Long:       fixHelp,
		Example:    fixExamples,
		SuggestFor: []string{"apply", "repair", "remediate"},
		RunE:       c.run,
	}
	yesFlag(cmd, &c.yes)
	c.terraform.register(cmd)
	snapshotFlag(cmd, &c.snapshot)
	_ = cmd.Flags().MarkHidden("snapshot") // it is there to be refused with a reason
	return cmd
}

func (c *fixCommand) run(cmd *cobra.Command, ids []string) error {
	if err := c.terraform.check(); err != nil {
		return err
	}
	if c.snapshot != "" {
		return errors.New("fix cannot change a snapshot: `holdfast check --snapshot` shows the repairs that would be made")
	}
	session, err := c.sessions.open(cmd.Context(), cloud.Write, c.policies.withTerraform(c.terraform))
	if err != nil {
		return err
	}
	defer session.close()
	session.spareUnimported()
	return c.fix(cmd.Context(), session, ids)
}

func (c *fixCommand) fix(ctx context.Context, session *writeSession, ids []string) error {
	request := engine.Request{Policy: session.policy, Cause: byCommand, Attended: true}
	resources, trouble := session.checkIDs(ctx, request, ids)
	if resources == nil && trouble != nil {
		return trouble
	}
	trouble = errors.Join(trouble, session.policies.reportSourceProblems(session.policy, resources, ids))
	report := drift.NewReport(session.policy.Version, resources)
	due := repairable(report)
	fought := heldByBreaker(report)
	if len(due) == 0 {
		err := c.out.finish(report, errors.Join(trouble, session.saveBreakerTrips(ctx, request, fought)))
		if report.Summary.Drifted > 0 {
			c.term.hint("Nothing was changed: the policy's mode or a hold prevents each repair. The report says which.")
		}
		return err
	}
	if err := errors.Join(c.out.showPlan(report), session.warnOfBudget(ctx, due, session.policy, "If you confirm, this run ignores the budget")); err != nil {
		return err
	}
	confirmed, err := session.confirm(ctx, c.yes, "Repair "+phrase.Count(len(due), "resource")+"?")
	if err != nil {
		return err
	}
	if confirmed {
		trouble = errors.Join(trouble, c.repairAll(ctx, session, request, due), session.saveBreakerTrips(ctx, request, fought))
	}
	return c.finish(report, due, confirmed, trouble)
}

// repairAll replaces each resource by its outcome. Each is read and planned again, and only what was shown is done.
func (c *fixCommand) repairAll(ctx context.Context, session *writeSession, request engine.Request, due []*drift.Resource) error {
	request.Cause.Actor, request.OneOfMany = session.operator, len(due) > 1
	notices := make([][]engine.Notice, len(due))
	step := c.term.progress("Repairing", len(due))
	err := parallel.Each(parallelWork, len(due), func(i int) error {
		defer step()
		if ctx.Err() != nil {
			return nil
		}
		one := request
		one.Target = due[i].Target()
		for _, action := range due[i].Actions {
			if action.Outcome == drift.Planned {
				one.Confirmed = append(one.Confirmed, action.Findings...)
			}
		}
		result := session.Repair(ctx, one)
		if notices[i] = result.Notices; len(result.Resources) > 0 {
			keepShownHolds(result.Resources[0].Actions, due[i].Actions)
			*due[i] = result.Resources[0]
		}
		return result.Err
	})
	session.sendAlerts(ctx, slices.Concat(notices...))
	return errors.Join(err, context.Cause(ctx))
}

// keepShownHolds gives back its reason to an action that went unconfirmed only because the plan had withheld it.
func keepShownHolds(outcome, shown drift.Plan) {
	for i, action := range outcome {
		for _, was := range shown {
			if action.Hold == drift.HeldByConsent && was.Outcome == drift.Withheld && slices.Contains(was.Findings, action.Findings[0]) {
				outcome[i].Withhold(was.Hold, was.Reason, was.Until)
			}
		}
	}
}

// finish does not print again, as text, the findings that the plan has shown.
func (c *fixCommand) finish(report drift.Report, due []*drift.Resource, confirmed bool, trouble error) error {
	final := drift.NewReport(report.PolicyVersion, report.Resources)
	var outcomes []drift.Resource
	for _, resource := range due {
		outcomes = append(outcomes, *resource)
		if resource.Status != drift.Repaired && slices.ContainsFunc(resource.Actions, didFail) {
			trouble = errors.Join(trouble, fmt.Errorf("the repair of %s failed", resource.Target()))
		}
	}
	defer c.hintAtImports(outcomes) // last, so that the report does not push them off the screen
	if c.out.format != outputText {
		return c.out.finish(final, trouble)
	}
	if style := c.out.style(); confirmed {
		c.out.say("")
		trouble = errors.Join(trouble, render.Changes(c.out.stdout, outcomes, style))
		c.out.say("")
		trouble = errors.Join(trouble, render.Summary(c.out.stdout, final, style))
	}
	return cmp.Or(trouble, exitStatusOf(final))
}

// hintAtImports leaves out a rule that was changed back in place, and so still has the ID that its state holds.
func (c *fixCommand) hintAtImports(outcomes []drift.Resource) {
	for _, resource := range outcomes {
		if !resource.HasTerraformEntry() {
			continue
		}
		resource.Actions = slices.DeleteFunc(slices.Clone(resource.Actions), func(action drift.Action) bool {
			if action.Type != drift.Modify {
				return false
			}
			declared, _ := resource.Entry.From().Terraform.Find(action.After.Key())
			return declared.RuleID == action.After.Rule.AsStored().ID
		})
		c.term.hintAtImports(&resource)
	}
}

// didFail counts a write that no read has shown as a failure too.
func didFail(action drift.Action) bool {
	return action.Outcome == drift.Failed || action.Outcome == drift.Unverified
}
