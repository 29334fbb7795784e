package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/phrase"
	"holdfast/internal/render"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

const undoHelp = `Show how a repair would be reversed, ask, and reverse it. It refuses if the same rules have
changed since. The repair's alert and "holdfast history" show its RECORD and policy version.

So that the repair is not made again, Holdfast then stops enforcing the resource's entry,
until you change that entry or run "holdfast resume ID".`

const undoExamples = `  holdfast undo 20260115T100003.000Z-cf954b1e

  # For two hours only
  holdfast undo 20260115T100003.000Z-cf954b1e --for 2h

  # Every repair that a bad policy caused
  holdfast undo --policy-version 3f9a1c0d`

type undoCommand struct {
	policyVersion string
	length        durationFlag
	terraform     terraformFlags
	yes           bool

	policies policyLoader
	sessions *sessionOpener
	repairs  *repairFinder
	term     *terminal
	out      *output
	clock    clock.Clock
}

func (c *undoCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "undo RECORD | --policy-version VERSION",
		Short:   "Reverse one repair, or all repairs made under a policy version",
		Long:    undoHelp,
		Example: undoExamples,
		Args:    cobra.MaximumNArgs(1),
		RunE:    c.run,
	}
	cmd.Flags().StringVar(&c.policyVersion, "policy-version", "", "reverse every repair made under this policy `version`, except\nthat rules which the current policy denies are not put back")
	cmd.Flags().Var(&c.length, "for", "undo only for this long, such as 2h; required to put back a rule\nthat the current policy denies, which then gets a lease")
	refuseEmpty(cmd.Flags(), "policy-version")
	excludeEachOther(cmd, "policy-version", "for")
	c.terraform.register(cmd)
	yesFlag(cmd, &c.yes)
	return cmd
}

func (c *undoCommand) run(cmd *cobra.Command, ids []string) error {
	ctx := cmd.Context()
	if err := c.terraform.check(); err != nil {
		return err
	}
	if (c.policyVersion == "") == (len(ids) == 0) {
		return errors.New("give either a record's ID, which `holdfast history` shows, or --policy-version")
	}
	session, err := c.sessions.open(ctx, cloud.Undo, c.policies.withTerraform(c.terraform))
	if err != nil {
		return err
	}
	defer session.close()
	repairs, err := c.findRepairs(ctx, session.resourceReader, ids)
	if err != nil {
		return err
	}
	return c.undo(ctx, session, repairs)
}

func (c *undoCommand) findRepairs(ctx context.Context, reader resourceReader, ids []string) ([]drift.Record, error) {
	if len(ids) == 0 {
		return c.repairs.byPolicyVersion(ctx, reader, c.policyVersion)
	}
	repair, err := c.repairs.byRecord(ctx, reader, ids[0])
	return []drift.Record{repair}, err
}

func (c *undoCommand) undo(ctx context.Context, session *writeSession, repairs []drift.Record) error {
	request := engine.UndoRequest{Policy: session.policy, By: session.operator, Lease: c.length.Duration, Sweep: c.policyVersion != ""}
	plans, refusals := c.planUndo(ctx, session, request, repairs)
	due := slices.DeleteFunc(slices.Clone(plans), func(r drift.Resource) bool { return !r.Actions.Has(drift.Planned) })
	if err := c.showUndo(c.out.planStream(), plans); err != nil {
		return err
	}
	switch {
	case len(plans) == 0:
		return cmp.Or(refusals, errors.New("there is nothing to undo: every resource is as it was before those repairs"))
	case len(due) == 0:
		return cmp.Or(refusals, errors.New("nothing can be undone; if the policy at fault is still the current one, publish a corrected one first"))
	}
	if refusals != nil {
		c.term.printError(refusals)
	}
	question := "Undo this repair?"
	if request.Sweep {
		question = "Undo the repairs of " + phrase.Count(len(due), "resource") + "?"
	}
	confirmed, err := session.confirm(ctx, c.yes, question)
	if err != nil || !confirmed {
		return cmp.Or[error](err, exitError)
	}
	repairs = slices.DeleteFunc(repairs, func(repair drift.Record) bool {
		return !slices.ContainsFunc(due, func(r drift.Resource) bool { return r.Target() == repair.Resource.Target() })
	})
	if err := c.applyUndo(ctx, session, request, repairs); err != nil || refusals == nil {
		return err
	}
	return exitError
}

// planUndo shows each resource once, with all its repairs' actions. An older repair can look changed only
// because a newer one is still in place, so it is not refused here.
func (c *undoCommand) planUndo(ctx context.Context, session *writeSession, request engine.UndoRequest, repairs []drift.Record) (plans []drift.Resource, refusals error) {
	step := c.term.progress("Planning", len(repairs))
	for _, request.Repair = range repairs {
		plan, err := session.PlanUndo(ctx, request)
		step()
		shown := slices.IndexFunc(plans, func(r drift.Resource) bool { return r.Target() == plan.Target() })
		switch {
		case request.Sweep && errors.Is(err, engine.ErrNothingToUndo):
		case shown >= 0 && err == nil:
			plans[shown].Actions = plans[shown].Actions.Merge(plan.Actions)
		case shown >= 0:
		case err != nil:
			refusals = errors.Join(refusals, err)
		default:
			plans = append(plans, plan)
		}
	}
	return plans, refusals
}

func (c *undoCommand) applyUndo(ctx context.Context, session *writeSession, request engine.UndoRequest, repairs []drift.Record) (trouble error) {
	var resources []drift.Resource
	var notices []engine.Notice
	request.OneOfMany = len(repairs) > 1
	step := c.term.progress("Undoing", len(repairs))
	for _, request.Repair = range repairs {
		if ctx.Err() != nil {
			trouble = errors.Join(trouble, context.Cause(ctx))
			break
		}
		result := session.Undo(ctx, request)
		step()
		if notices = append(notices, result.Notices...); request.Sweep && errors.Is(result.Err, engine.ErrNothingToUndo) {
			continue
		}
		if result.Err == nil && slices.ContainsFunc(result.Resources, isPartlyUndone) {
			result.Err = fmt.Errorf("repair %s was not undone in full", request.Repair.ID)
		}
		resources, trouble = append(resources, result.Resources...), errors.Join(trouble, result.Err)
	}
	session.sendAlerts(ctx, notices)
	defer c.hintAtWhatBlocksRepair(ctx, session.State, resources)
	if c.out.format != outputText {
		return errors.Join(c.out.writeReport(drift.NewReport(request.Policy.Version, resources)), trouble)
	}
	c.out.say("")
	return errors.Join(c.showUndo(c.out.stdout, resources), trouble)
}

// isPartlyUndone leaves out what a sweep skips on purpose.
func isPartlyUndone(resource drift.Resource) bool {
	return slices.ContainsFunc(resource.Actions, func(action drift.Action) bool {
		return action.Outcome != drift.Verified && action.Hold != drift.HeldByPolicy && action.Hold != drift.HeldByNeed
	})
}

// showUndo leaves out the verdict on each resource: an undo makes drift on purpose.
func (c *undoCommand) showUndo(w io.Writer, resources []drift.Resource) error {
	resources = drift.NewReport("", resources).Resources
	for i := range resources {
		resources[i].Status = ""
	}
	return render.Changes(w, resources, c.term.style(w))
}

// hintAtWhatBlocksRepair says what now keeps the repairs from being made again.
func (c *undoCommand) hintAtWhatBlocksRepair(ctx context.Context, store *state.State, resources []drift.Resource) {
	held, until := map[drift.Target]bool{}, ""
	for _, resource := range resources {
		document, _ := state.Load[*stored.Resource](ctx, store, resource.Target()) // only for a hint
		if document.Record.Undone != nil {
			held[resource.Target()], until = true, phrase.Until(document.Record.Undone.Until)
		}
		for _, lease := range document.Record.Leases {
			if len(resources) == 1 && slices.ContainsFunc(resource.Actions, isUnder(lease, c.clock.Now())) {
				c.term.hint("Leased%s: %s.", phrase.Until(lease.Until), phrase.Rules(lease.Rules))
			}
		}
	}
	switch {
	case len(held) == 0:
	case len(resources) == 1 && resources[0].HasTerraformEntry():
		c.term.hint("Except for guardrails, no edit to %s is repaired%s. To end that sooner, run `holdfast resume %[1]s`.",
			resources[0].ID, cmp.Or(until, " until Terraform declares this change"))
	case len(resources) == 1:
		c.term.hint("Its entry is not enforced%s. To enforce it sooner, run `holdfast resume %s`.",
			cmp.Or(until, " until you change it"), resources[0].ID)
	default:
		c.term.hint("The entries of %s are not enforced until you change them. To enforce one sooner, run `holdfast resume ID`.", phrase.Count(len(held), "resource"))
	}
}

// isUnder tells the actions that put back a rule which the lease covers.
func isUnder(lease drift.Lease, now time.Time) func(drift.Action) bool {
	return func(action drift.Action) bool {
		return action.After != nil && action.After.Rule != nil && drift.Covering([]drift.Lease{lease}, action.After.Rule.Rule, now) != nil
	}
}
