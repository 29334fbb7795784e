package sandbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"holdfast/internal/ruleset"
)

// parseRule reads a rule as a caller sends it. Stored.CIDR is the range as it was spelt.
func parseRule(direction ruleset.Direction, protocolName *string, from, to *int32, peer, owner, description *string) (ruleset.Permission, error) {
	rule := ruleset.Permission{Rule: ruleset.Rule{Direction: direction}, Description: aws.ToString(description), PeerAccount: aws.ToString(owner)}
	protocol, err := ruleset.ParseProtocol(aws.ToString(protocolName))
	if err == nil {
		rule.Service, err = ruleset.NewService(protocol, *cmp.Or(from, new(int32(-1))), *cmp.Or(to, new(int32(-1))))
	}
	if err != nil || ruleset.CheckText(rule.Description) != nil {
		return rule, Error("InvalidParameterValue")
	}
	var account string
	if rule.Peer, account, err = ruleset.ParsePeer(aws.ToString(peer)); err != nil || account != "" {
		return rule, Error("InvalidGroupId.Malformed")
	}
	rule.Stored = &ruleset.Stored{CIDR: *peer}
	return rule, nil
}

// parseRules gives one rule for each peer, so none for a permission without one.
func parseRules(direction ruleset.Direction, permissions []types.IpPermission) (rules []ruleset.Permission, err error) {
	for _, p := range permissions {
		add := func(peer, owner, description *string) {
			rule, ruleErr := parseRule(direction, p.IpProtocol, p.FromPort, p.ToPort, peer, owner, description)
			rules, err = append(rules, rule), cmp.Or(err, ruleErr)
		}
		for _, r := range p.IpRanges {
			add(r.CidrIp, nil, r.Description)
		}
		for _, r := range p.Ipv6Ranges {
			add(r.CidrIpv6, nil, r.Description)
		}
		for _, pair := range p.UserIdGroupPairs {
			add(pair.GroupId, pair.UserId, pair.Description)
		}
		for _, list := range p.PrefixListIds {
			add(list.PrefixListId, nil, list.Description)
		}
	}
	return rules, err
}

func (g *Group) holds(rule ruleset.Rule) bool {
	return slices.ContainsFunc(g.Rules, func(p ruleset.Permission) bool { return p.Rule == rule })
}

// find matches as EC2 does: by the very spelling.
func (g *Group) find(sent ruleset.Permission) int {
	return slices.IndexFunc(g.Rules, func(p ruleset.Permission) bool { return p.Rule == sent.Rule && spelling(p) == spelling(sent) })
}

func (g *Group) findID(id string) int {
	return slices.IndexFunc(g.Rules, func(p ruleset.Permission) bool { return p.Stored.ID == id })
}

// checkPeer refuses a group or a prefix list that does not exist. Another account's group needs its owner beside it.
func (r *Region) checkPeer(rule ruleset.Permission) error {
	_, isList := r.Lists[rule.Peer.ID]
	isLocal := rule.PeerAccount == "" || rule.PeerAccount == r.Account
	switch kind := rule.Peer.Kind(); {
	case kind == ruleset.Group && isLocal && r.groups.at(rule.Peer.ID, 0) == nil:
		return Error("InvalidGroup.NotFound")
	case kind == ruleset.PrefixList && !isList:
		return Error("InvalidPrefixListID.NotFound")
	}
	return nil
}

func (c EC2) authorize(group *Group, direction ruleset.Direction, permissions []types.IpPermission, tags []types.TagSpecification) ([]types.SecurityGroupRule, error) {
	rules, err := parseRules(direction, permissions)
	for i, rule := range rules {
		switch {
		case err != nil:
			return nil, err
		case group.holds(rule.Rule):
			return nil, Error("InvalidPermission.Duplicate")
		}
		if err := c.region.checkPeer(rule); err != nil {
			return nil, err
		}
		rules[i].Stored = &ruleset.Stored{ID: c.region.world.newID("sgr"), Tags: specifiedTags(tags)}
		group.Rules = append(group.Rules, rules[i])
	}
	return c.region.rows(group.ID, rules), err
}

// AuthorizeSecurityGroupIngress is all or nothing.
func (c EC2) AuthorizeSecurityGroupIngress(ctx context.Context, in *ec2.AuthorizeSecurityGroupIngressInput, _ ...func(*ec2.Options)) (*ec2.AuthorizeSecurityGroupIngressOutput, error) {
	out := &ec2.AuthorizeSecurityGroupIngressOutput{Return: new(true)}
	return change(ctx, c, "AuthorizeSecurityGroupIngress", *in.GroupId, trailNames{GroupID: *in.GroupId}, out, func(group *Group) (err error) {
		out.SecurityGroupRules, err = c.authorize(group, ruleset.Ingress, in.IpPermissions, in.TagSpecifications)
		return err
	})
}

// AuthorizeSecurityGroupEgress is all or nothing.
func (c EC2) AuthorizeSecurityGroupEgress(ctx context.Context, in *ec2.AuthorizeSecurityGroupEgressInput, _ ...func(*ec2.Options)) (*ec2.AuthorizeSecurityGroupEgressOutput, error) {
	out := &ec2.AuthorizeSecurityGroupEgressOutput{Return: new(true)}
	return change(ctx, c, "AuthorizeSecurityGroupEgress", *in.GroupId, trailNames{GroupID: *in.GroupId}, out, func(group *Group) (err error) {
		out.SecurityGroupRules, err = c.authorize(group, ruleset.Egress, in.IpPermissions, in.TagSpecifications)
		return err
	})
}

// revoke answers a miss with success in the default VPC, and with an error in any other.
func (c EC2) revoke(group *Group, direction ruleset.Direction, permissions []types.IpPermission, ids []string) (unknown []types.IpPermission, err error) {
	rules, err := parseRules(direction, permissions)
	if err != nil || c.region.IgnoreRevokes && !c.caller.Direct {
		return nil, err
	}
	for _, id := range ids {
		i := group.findID(id)
		if i < 0 || group.Rules[i].Direction != direction {
			return nil, Error("InvalidSecurityGroupRuleId.NotFound")
		}
		group.Rules = slices.Delete(group.Rules, i, i+1)
	}
	for _, rule := range rules {
		switch i := group.find(rule); {
		case i >= 0 && !c.region.MissByContent && (rule.Description == "" || rule.Description == group.Rules[i].Description):
			group.Rules = slices.Delete(group.Rules, i, i+1)
		case group.VPC != DefaultVPC:
			return nil, Error("InvalidPermission.NotFound")
		default:
			unknown = permissions
		}
	}
	return unknown, nil
}

// RevokeSecurityGroupIngress takes rule IDs or exact permissions.
func (c EC2) RevokeSecurityGroupIngress(ctx context.Context, in *ec2.RevokeSecurityGroupIngressInput, _ ...func(*ec2.Options)) (*ec2.RevokeSecurityGroupIngressOutput, error) {
	out := &ec2.RevokeSecurityGroupIngressOutput{Return: new(true)}
	return change(ctx, c, "RevokeSecurityGroupIngress", *in.GroupId, trailNames{GroupID: *in.GroupId}, out, func(group *Group) (err error) {
		out.UnknownIpPermissions, err = c.revoke(group, ruleset.Ingress, in.IpPermissions, in.SecurityGroupRuleIds)
		return err
	})
}

// RevokeSecurityGroupEgress takes rule IDs or exact permissions.
func (c EC2) RevokeSecurityGroupEgress(ctx context.Context, in *ec2.RevokeSecurityGroupEgressInput, _ ...func(*ec2.Options)) (*ec2.RevokeSecurityGroupEgressOutput, error) {
	out := &ec2.RevokeSecurityGroupEgressOutput{Return: new(true)}
	return change(ctx, c, "RevokeSecurityGroupEgress", *in.GroupId, trailNames{GroupID: *in.GroupId}, out, func(group *Group) (err error) {
		out.UnknownIpPermissions, err = c.revoke(group, ruleset.Egress, in.IpPermissions, in.SecurityGroupRuleIds)
		return err
	})
}

// ModifySecurityGroupRules keeps the ID, cannot change the kind of peer, and rejects ACCOUNT/sg-id.
func (c EC2) ModifySecurityGroupRules(ctx context.Context, in *ec2.ModifySecurityGroupRulesInput, _ ...func(*ec2.Options)) (*ec2.ModifySecurityGroupRulesOutput, error) {
	names := trailNames{Modify: trailIDs{GroupID: *in.GroupId}}
	return change(ctx, c, "ModifySecurityGroupRules", *in.GroupId, names, &ec2.ModifySecurityGroupRulesOutput{}, func(group *Group) error {
		for _, update := range in.SecurityGroupRules {
			i, sent := group.findID(*update.SecurityGroupRuleId), update.SecurityGroupRule
			if i < 0 {
				return Error("InvalidSecurityGroupRuleId.NotFound")
			}
			old, peer := group.Rules[i], cmp.Or(sent.CidrIpv4, sent.CidrIpv6, sent.ReferencedGroupId, sent.PrefixListId)
			rule, err := parseRule(old.Direction, sent.IpProtocol, sent.FromPort, sent.ToPort, peer, nil, sent.Description)
			switch {
			case err != nil:
				return err
			case rule.Peer.Kind() != old.Peer.Kind():
				return Error("InvalidParameterValue")
			case rule.Rule != old.Rule && group.holds(rule.Rule):
				return Error("InvalidPermission.Duplicate")
			case rule.Peer == old.Peer:
				rule.PeerAccount = old.PeerAccount
			default:
				if err := c.region.checkPeer(rule); err != nil {
					return err
				}
			}
			rule.Stored = &ruleset.Stored{ID: old.Stored.ID, Tags: old.Stored.Tags}
			group.Rules[i] = rule
		}
		return nil
	})
}

func describeRules(group *Group, direction ruleset.Direction, permissions []types.IpPermission) error {
	rules, err := parseRules(direction, permissions)
	for _, rule := range rules {
		i := group.find(rule)
		if err != nil || i < 0 {
			return cmp.Or(err, Error("InvalidPermission.NotFound"))
		}
		group.Rules[i].Description = rule.Description
	}
	return err
}

// UpdateSecurityGroupRuleDescriptionsIngress removes the text where none is sent.
func (c EC2) UpdateSecurityGroupRuleDescriptionsIngress(ctx context.Context, in *ec2.UpdateSecurityGroupRuleDescriptionsIngressInput, _ ...func(*ec2.Options)) (*ec2.UpdateSecurityGroupRuleDescriptionsIngressOutput, error) {
	return change(ctx, c, "UpdateSecurityGroupRuleDescriptionsIngress", *in.GroupId, trailNames{GroupID: *in.GroupId},
		&ec2.UpdateSecurityGroupRuleDescriptionsIngressOutput{}, func(group *Group) error { return describeRules(group, ruleset.Ingress, in.IpPermissions) })
}

// UpdateSecurityGroupRuleDescriptionsEgress removes the text where none is sent.
func (c EC2) UpdateSecurityGroupRuleDescriptionsEgress(ctx context.Context, in *ec2.UpdateSecurityGroupRuleDescriptionsEgressInput, _ ...func(*ec2.Options)) (*ec2.UpdateSecurityGroupRuleDescriptionsEgressOutput, error) {
	return change(ctx, c, "UpdateSecurityGroupRuleDescriptionsEgress", *in.GroupId, trailNames{GroupID: *in.GroupId},
		&ec2.UpdateSecurityGroupRuleDescriptionsEgressOutput{}, func(group *Group) error { return describeRules(group, ruleset.Egress, in.IpPermissions) })
}
