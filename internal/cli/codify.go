package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/codify"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

const codifyHelp = `Print what to add to your policy or your Terraform configuration to keep a hand-made edit:
YAML for a policy entry, or HCL with import blocks. It changes nothing. Its advice is in
comments, so you can save the HCL as a .tf file. It leaves out any rule that a guardrail
would revoke.

If the edit is still in AWS, give the resource's ID. If Holdfast has already reverted it,
give the RECORD of that repair, which its alert and "holdfast history" show. After an undo,
the edit is in AWS again, so give the ID.

` + resourceIDHelp

const codifyExamples = `  holdfast codify sg-0a1b2c3d4e5f60718 >> kept.tf

  # An edit that Holdfast has reverted
  holdfast codify 20260115T100003.000Z-cf954b1e`

type codifyCommand struct {
	terraform terraformFlags

	policies  policyLoader
	resources *resourceOpener
	repairs   *repairFinder
	term      *terminal
	out       *output
	clock     clock.Clock
}

func (c *codifyCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "codify ID | RECORD",
		Short:   "Print the YAML or HCL that you need to keep a hand-made edit",
		Long:    codifyHelp,
		Example: codifyExamples,
		Args:    cobra.ExactArgs(1),
		RunE:    c.run,
	}
	c.terraform.register(cmd)
	return cmd
}

func (c *codifyCommand) run(cmd *cobra.Command, ids []string) error {
	ctx, id := cmd.Context(), ids[0]
	if err := c.terraform.check(); err != nil {
		return err
	}
	if c.out.format != outputText {
		return errors.New("codify always prints YAML or HCL, so it takes no --output")
	}
	current, reader, err := c.resources.openWithPolicy(ctx, c.policies.withTerraform(c.terraform), "")
	if err != nil {
		return err
	}
	// A state that cannot be used may already declare a rule that would be codified again.
	if err := c.terraform.unusableStates(current); err != nil {
		return err
	}
	find := c.liveDrift
	if recordID.MatchString(id) {
		find = c.undoneDrift
	}
	found, err := find(ctx, reader, current, id)
	if err != nil {
		return err
	}
	if len(found.Findings) == 0 {
		c.sayNothingToCodify(found)
		return nil
	}
	_, err = io.WriteString(c.out.stdout, found.Text())
	return err
}

func (c *codifyCommand) sayNothingToCodify(found codify.Drift) {
	switch {
	case found.Undone:
		c.term.hint("The edit that this repair reverted on %s is already declared, so there is nothing to add.", found.Label())
	case found.Entry == nil:
		c.term.hint("The policy has no entry for %s, so it has no drift. `holdfast import` writes one.", found.Label())
	default:
		c.term.hint("%s has no drift. If Holdfast has already reverted the edit, give that repair's record ID, which `holdfast history` shows.", found.Label())
	}
}

func (c *codifyCommand) liveDrift(ctx context.Context, reader resourceReader, current *policy.Policy, id string) (found codify.Drift, err error) {
	if err := checkNamesOneResource(id); err != nil {
		return found, err
	}
	resources, err := reader.checkIDs(ctx, engine.Request{Policy: current, Cause: byCommand}, []string{id})
	if found.Resource, err = onlyResource(id, resources, err); err != nil {
		return found, err
	}
	if found.Resource, err = c.onceLeasesEnd(ctx, reader, current, found.Resource); err != nil {
		return found, err
	}
	if err := c.leaveOutUnimported(ctx, reader, &found.Resource); err != nil {
		return found, err
	}
	if !concernsRules(found.Findings) || !found.Live.Exists {
		return found, nil
	}
	if found.HasTerraformEntry() {
		if found.Live.Rules, err = reader.groups(found.Account, found.Region).WithIDs(ctx, found.ID, found.Live.Rules); err != nil {
			return found, err
		}
	}
	_, err = c.judgeFindings(ctx, reader, current, &found)
	return found, err
}

// leaveOutUnimported drops the rules whose code would declare them a second time. It is an error if nothing else is left.
func (c *codifyCommand) leaveOutUnimported(ctx context.Context, reader resourceReader, group *drift.Resource) error {
	rules, err := reader.findUnimported(ctx, group)
	for _, u := range rules {
		why := phrase.Rule(u.rule) + " is no hand-made edit: " + u.reason()
		if group.Findings = slices.DeleteFunc(group.Findings, u.explains); len(group.Findings) == 0 {
			return errors.New(why)
		}
		c.term.hint("%s.", why)
	}
	return err
}

// onceLeasesEnd checks a group again as if it had no lease, since a leased rule too must be declared if it is to stay.
func (c *codifyCommand) onceLeasesEnd(
	ctx context.Context, reader resourceReader, current *policy.Policy, checked drift.Resource,
) (drift.Resource, error) {
	if !slices.ContainsFunc(checked.Suppressed, func(s drift.Suppressed) bool { return s.By == "lease" }) {
		return checked, nil
	}
	inquiry, err := reader.inquiryAbout(ctx, current, checked.Target(), c.clock.Now())
	if err != nil {
		return checked, err
	}
	inquiry.Leases = nil
	return onlyResource(checked.ID, reader.groups(checked.Account, checked.Region).Inspect(ctx, inquiry), nil)
}

// onlyResource refuses a resource that is in doubt, since some of its drift may not be known.
func onlyResource(id string, resources []drift.Resource, trouble error) (drift.Resource, error) {
	if trouble != nil || len(resources) == 0 {
		return drift.Resource{}, cmp.Or(trouble, fmt.Errorf("%s was not found", id))
	}
	for _, resource := range resources {
		if resource.Status == drift.Unknown {
			return drift.Resource{}, fmt.Errorf("%s: %s", id, resource.Error)
		}
	}
	_, err := onlyTarget(id, resources)
	return resources[0], err
}

// undoneDrift gives the findings that a repair mended, less those that have been made official since.
func (c *codifyCommand) undoneDrift(ctx context.Context, reader resourceReader, current *policy.Policy, id string) (found codify.Drift, err error) {
	repair, err := c.findRepair(ctx, reader, id)
	if err != nil {
		return found, err
	}
	target := repair.Resource.Target()
	result := reader.Check(ctx, engine.Request{Target: target, Policy: current, Cause: byCommand})
	now, err := onlyResource(target.Key, result.Resources, result.Err)
	if err != nil {
		return found, err
	}
	if now, err = c.onceLeasesEnd(ctx, reader, current, now); err != nil {
		return found, err
	}
	found = codify.Drift{Resource: *repair.Resource, Undone: true}
	found.Entry, found.Live = now.Entry, *cmp.Or(repair.Before, &drift.Contents{})
	found.Findings = slices.DeleteFunc(found.Findings, func(f drift.Finding) bool {
		return !slices.ContainsFunc(found.Actions, func(action drift.Action) bool {
			return action.MayBeMade() && slices.Contains(action.Findings, f.Key())
		})
	})
	if len(found.Findings) == 0 {
		return found, fmt.Errorf("repair %s changed nothing; for drift that is still there, give %s in place of the record", repair.ID, target.Key)
	}
	if isLiveAgain(found.Findings, now) {
		return found, fmt.Errorf("the edit that repair %s reverted is live again, so give %s in place of the record", repair.ID, target.Key)
	}
	if concernsRules(found.Findings) && now.Live.Exists {
		wanted, err := c.judgeFindings(ctx, reader, current, &found)
		found.Findings = slices.DeleteFunc(found.Findings, func(f drift.Finding) bool {
			return f.Rule != nil && f.Type != drift.WrongDescription && wanted[f.Rule.Rule] != (f.Type == drift.MissingRule)
		})
		return found, err
	}
	found.Findings = slices.DeleteFunc(found.Findings, func(f drift.Finding) bool { return isDeclaredByNow(f, now) })
	return found, nil
}

// isLiveAgain is only for Terraform, whose code for a live edit differs: an apply cannot add a rule that is there already.
func isLiveAgain(reverted []drift.Finding, now drift.Resource) bool {
	return now.HasTerraformEntry() && slices.ContainsFunc(now.Findings, func(live drift.Finding) bool {
		return slices.ContainsFunc(reverted, func(f drift.Finding) bool { return f.Key() == live.Key() })
	})
}

// isDeclaredByNow reports whether an instance's repair has itself become a finding, because the edit that it reverted
// has been made official since.
func isDeclaredByNow(undone drift.Finding, now drift.Resource) bool {
	return slices.ContainsFunc(now.Findings, func(f drift.Finding) bool {
		if undone.Group != nil {
			return f.Group != nil && f.Group.Is(*undone.Group) && f.Type != undone.Type
		}
		return undone.Type == drift.WrongProfile && f.Type == undone.Type && strings.EqualFold(f.Desired, undone.Live)
	})
}

func (c *codifyCommand) findRepair(ctx context.Context, reader resourceReader, id string) (drift.Record, error) {
	if reader.State == nil {
		return drift.Record{}, errors.New("records are kept in Holdfast's state: give --state, or set HOLDFAST_STATE")
	}
	repair, err := c.repairs.byRecord(ctx, reader, id)
	if err != nil {
		return drift.Record{}, err
	}
	if repair.Type != drift.Repair || repair.Resource == nil {
		return drift.Record{}, fmt.Errorf("record %s is of type %s: give a repair's record, or a resource's ID", id, repair.Type)
	}
	return repair, nil
}

// judgeFindings notes which of the findings' rules the guardrails deny now, and says which the policy wants.
func (c *codifyCommand) judgeFindings(ctx context.Context, reader resourceReader, current *policy.Policy, found *codify.Drift) (map[ruleset.Rule]bool, error) {
	var items []*drift.Item
	for _, f := range found.Findings {
		if f.Rule != nil {
			items = append(items, &drift.Item{Rule: f.Rule})
		}
	}
	inquiry := drift.Inquiry{Target: found.Target(), Policy: current, Now: c.clock.Now()}
	judgements, err := reader.groups(found.Account, found.Region).Judge(ctx, inquiry, items)
	wanted := map[ruleset.Rule]bool{}
	found.DeniedBy = map[ruleset.Rule][]string{}
	for item, judgement := range judgements {
		wanted[item.Rule.Rule], found.DeniedBy[item.Rule.Rule] = judgement.Wanted, judgement.DeniedBy
	}
	return wanted, err
}

func concernsRules(findings []drift.Finding) bool {
	return slices.ContainsFunc(findings, func(f drift.Finding) bool { return f.Rule != nil })
}
