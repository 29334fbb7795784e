package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

const allowHelp = `Grant a lease: permission for some traffic on one security group, for a limited time. Until
it ends, Holdfast leaves alone any rule that allows only that traffic, whatever the policy
says. This command does not add the rule. Add it yourself, before or after.

` + needsStateHelp + "\n\n" + groupIDHelp

const allowExamples = `  holdfast allow sg-0a1b2c3d4e5f60718 --protocol tcp --ports 22 --from 203.0.113.7 \
    --for 2h --reason 'database failover'`

type allowCommand struct {
	traffic trafficFlags
	reason  string
	length  durationFlag

	policies policyLoader
	editor   *stateEditor
}

func (c *allowCommand) define() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "allow ID --protocol P [--ports N] --from PEER --for DURATION --reason TEXT",
		Short:   "Permit some traffic on a group for a limited time (a lease)",
		Long:    allowHelp,
		Example: allowExamples,
		Args:    cobra.ExactArgs(1),
		RunE:    c.run,
	}
	c.traffic.register(cmd)
	reasonFlag(cmd, &c.reason)
	cmd.Flags().Var(&c.length, "for", "how long the lease lasts, such as 2h; at most the policy's\nsettings.max_lease (required)")
	return cmd
}

func (c *allowCommand) run(cmd *cobra.Command, ids []string) error {
	var noLength error
	if c.length.Duration == 0 {
		noLength = errors.New("give --for: how long the lease lasts, such as 2h")
	}
	if err := errors.Join(c.traffic.check(), noLength, checkReason(c.reason)); err != nil {
		return err
	}
	return c.editor.apply(cmd.Context(), ids, c.grantLease)
}

func (c *allowCommand) grantLease(ctx context.Context, e *engine.Engine, target drift.Target, by *drift.Actor) engine.Result {
	current, err := c.loadPolicy(ctx)
	if err != nil {
		return engine.Result{Err: err}
	}
	// A rule that is open to the internet is one for a /0, and a lease must hold all of it.
	rules, err := c.traffic.rules(current, target.Key, []netip.Prefix{ruleset.AllIPv4, ruleset.AllIPv6})
	if err == nil && target.Kind != drift.SecurityGroup {
		err = fmt.Errorf("only a security group can have a lease: use `holdfast pause %s` instead", target.Key)
	}
	if err != nil {
		return engine.Result{Err: err}
	}
	lease := drift.Lease{Reason: c.reason}
	for _, rule := range rules {
		lease.Rules = append(lease.Rules, ruleset.Permission{Rule: rule})
	}
	return e.Allow(ctx, target, current, by, lease, c.length.Duration)
}

// loadPolicy lets someone who only runs `fix --terraform` do without a policy. An installation always has one, whose
// limit on leases must hold.
func (c *allowCommand) loadPolicy(ctx context.Context) (*policy.Policy, error) {
	if !cloud.IsS3(c.policies.config.settings.State) {
		if root, err := c.policies.loadOptionalRoot(ctx); err == nil && root == nil {
			c.policies.term.hint("There is no policy, so the default limit on a lease's length applies. Give --policies if you have one.")
			return &policy.Policy{Settings: policy.DefaultSettings()}, nil
		}
	}
	return c.policies.load(ctx)
}
