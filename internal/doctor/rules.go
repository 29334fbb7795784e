package doctor

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
)

const defaultBus = "default"

// A rule is an EventBridge rule as it should be.
type rule struct {
	check    string
	name     string
	bus      string
	region   string
	target   string
	forwards bool   // a bus as the target needs a role
	restore  string // how to get the rule back
}

func (in Installation) detectRule(check, suffix, bus string) rule {
	return rule{
		check: check, name: in.named(suffix), bus: bus, region: in.HomeRegion, restore: reapply,
		target: in.homeARN("lambda", "function:"+in.named("detect")).String(),
	}
}

func (in Installation) homeRules() []rule {
	return []rule{
		in.detectRule("audit rule", "audit", defaultBus),
		in.detectRule("policy rule", "policy", defaultBus),
		in.detectRule("receiving rule", "changes", in.Name),
	}
}

func (in Installation) followRule() rule {
	return rule{
		name: in.named("follow"), bus: defaultBus, region: in.HomeRegion, restore: installFollow,
		target: in.homeARN("lambda", "function:"+in.named("follow")).String(),
	}
}

// changesRule invokes detect at home, and forwards to the home bus from anywhere else.
func (in Installation) changesRule(at place) rule {
	r := in.detectRule("changes rule", "changes", defaultBus)
	if at != (place{in.HomeAccount, in.HomeRegion}) {
		r.region, r.forwards = at.region, true
		r.target = in.homeARN("events", "event-bus/"+in.Name).String()
	}
	if at.account != in.HomeAccount {
		r.restore = redeploy
	}
	return r
}

func checkRule(ctx context.Context, clients Clients, r rule) Check {
	live, err := clients.EventBridge.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &r.name, EventBusName: &r.bus})
	switch {
	case isMissing(err):
		return failed(fmt.Sprintf("%s does not exist on the %s bus", r.name, r.bus), r.restore)
	case err != nil:
		return unreadable("reading rule "+r.name, err)
	case live.State == types.RuleStateDisabled:
		return failed(r.name+" is disabled",
			fmt.Sprintf("In this account, run `aws events enable-rule --name %s --event-bus-name %s --region %s`.", r.name, r.bus, r.region))
	}

	// A rule has five targets at most, so there is one page.
	out, err := clients.EventBridge.ListTargetsByRule(ctx, &eventbridge.ListTargetsByRuleInput{Rule: &r.name, EventBusName: &r.bus})
	if err != nil {
		return unreadable("reading the targets of "+r.name, err)
	}
	i := slices.IndexFunc(out.Targets, func(t types.Target) bool { return aws.ToString(t.Arn) == r.target })
	if i < 0 {
		return failed(fmt.Sprintf("%s does not send to %s", r.name, r.target), r.restore)
	}

	if r.forwards {
		role := aws.ToString(out.Targets[i].RoleArn)
		if role == "" {
			return failed(r.name+" has no role to forward with", r.restore)
		}
		if check := checkRole(ctx, clients.IAM, path.Base(role), r.restore); check.Status != OK {
			return check
		}
	}
	return ok(fmt.Sprintf("%s sends to %s", r.name, r.target))
}
