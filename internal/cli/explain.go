package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/secgroup"
)

const explainHelp = `Say whether a security group allows some traffic now, which of its rules allow it, and what
the policy says about it. For an instance, the answer covers all its groups together. Routes
and network ACLs are not read.

Exit status: 0 for both yes and no; 1 for an error, or if part of the answer is unknown.

ID is a security group (sg-… or VPC-ID/NAME) or an instance (i-…).`

const explainExamples = `  holdfast explain sg-0a1b2c3d4e5f60718 --protocol tcp --ports 22 --from 203.0.113.7
  holdfast explain i-0a1b2c3d4e5f60718 --protocol tcp --ports 5432 --from internet`

type explainCommand struct {
	traffic   trafficFlags
	snapshot  string
	terraform terraformFlags

	policies  policyLoader
	resources *resourceOpener
	out       *output
	clock     clock.Clock
}

func (c *explainCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain ID --protocol P [--ports N] --from PEER",
		Short:   "Say whether a group or an instance allows some traffic, and why",
		Long:    explainHelp,
		Example: explainExamples,
		Args:    cobra.ExactArgs(1),
		RunE:    c.run,
	}
	c.traffic.register(cmd)
	snapshotFlag(cmd, &c.snapshot)
	c.terraform.register(cmd)
	return cmd
}

func (c *explainCommand) run(cmd *cobra.Command, ids []string) error {
	ctx, id := cmd.Context(), ids[0]
	err := cmp.Or(c.traffic.check(), c.terraform.check(), checkOneReadsStandardInput(c.snapshot, c.terraform.places))
	if err != nil {
		return err
	}
	current, reader, err := c.resources.openWithPolicy(ctx, c.policies.withTerraform(c.terraform), c.snapshot)
	if err != nil {
		return err
	}
	// The rules of a state that cannot be used would pass for hand-made.
	if err := c.terraform.unusableStates(current); err != nil {
		return err
	}
	if policy.IsInstanceID(id) {
		return c.explainInstance(ctx, reader, current, id)
	}
	return c.explainGroup(ctx, reader, current, id)
}

func (c *explainCommand) explainGroup(ctx context.Context, reader resourceReader, current *policy.Policy, id string) error {
	target, err := findGroup(ctx, reader, id)
	if err != nil {
		return err
	}
	asked, err := c.traffic.rules(current, target.Key, ruleset.Internet.Prefixes())
	if err != nil {
		return err
	}
	inquiry, err := reader.inquiryAbout(ctx, current, target, c.clock.Now())
	if err != nil {
		return err
	}
	explanation, err := reader.groups(target.Account, target.Region).Explain(ctx, inquiry, asked)
	if err != nil {
		return err
	}
	err = writeResult(c.out, explanation, func() { c.writeExplanation(explanation, c.traffic.describe()) })
	return failIf(explanation.Error != "", err)
}

func findGroup(ctx context.Context, reader resourceReader, id string) (drift.Target, error) {
	if wanted, err := parseID(id); err != nil || wanted.kind.Name != drift.SecurityGroup {
		return drift.Target{}, fmt.Errorf("%q is not a security group's ID or VPC-ID/NAME", id)
	}
	found, err := reader.findLive(ctx, id)
	if len(found) == 0 {
		return drift.Target{}, err
	}
	return onlyTarget(id, found)
}

func (c *explainCommand) writeExplanation(e secgroup.Explanation, traffic string) {
	c.out.say(map[secgroup.Answer]string{
		secgroup.Allowed:       "Yes: %s (%s) allows %s.",
		secgroup.PartlyAllowed: "Partly: %s (%s) allows some of %s.",
		secgroup.NotAllowed:    "No: %s (%s) does not allow %s.",
		secgroup.MayBeAllowed:  "Unknown: %s (%s) may allow %s.",
	}[e.Allowed], e.Name, e.ID, traffic)
	if e.Source != "" {
		c.out.say("Source %s governs it%s.", e.Source, phrase.With(", as ", phrase.Join(" in ", e.Address, e.State)))
	}
	for _, reason := range e.Ignored {
		c.out.say("%s.", reason)
	}
	if len(e.Rules) > 0 {
		c.out.say("")
		c.out.say("Live rules that allow it")
	}
	for _, rule := range e.Rules {
		c.out.say("  %s", phrase.Described(rule))
	}
	c.out.say("")
	if len(e.Policy) == 0 {
		c.out.say("The policy says nothing about this traffic.")
	} else {
		c.out.say("Policy")
	}
	for _, line := range e.Policy {
		at := phrase.Join(" in ", line.Address, line.At)
		c.out.say("  %-9s  %s", line.Says, phrase.Join(", ", at, line.Rule, phrase.With("guardrail ", line.Guardrail), phrase.With("mode ", line.Mode), untilIfAny(line)))
	}
	if e.Error != "" {
		c.out.say("")
		c.out.say("Not known: %s", e.Error)
	}
}

func untilIfAny(line secgroup.PolicyLine) string {
	if line.Until.IsZero() {
		return ""
	}
	return "until " + drift.Stamp(line.Until)
}
