package secgroup

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"holdfast/internal/awserr"
	"holdfast/internal/clock"
	"holdfast/internal/deadline"
	"holdfast/internal/drift"
	"holdfast/internal/ruleset"
)

// writer makes the EC2 calls for a batch of actions, which are all of one type and direction.
type writer struct {
	Kind
	groupID string
	gate    drift.Gate
	// readIsStale means that EC2 holds a rule which the plan's read did not show, so that no ID can be trusted.
	readIsStale bool
	// groupIsGone ends all writes. If the read that said so was wrong, the engine finds out and plans again.
	groupIsGone bool
}

var errGroupGone = fmt.Errorf("%w: the group has been deleted", drift.ErrStale)

// findsGroupGone makes a read, since EC2's error code for a deleted group is also that for one rule's deleted peer.
func (w *writer) findsGroupGone(ctx context.Context) bool {
	w.groupIsGone, _ = w.Source.IsGone(ctx, ruleset.Peer{ID: w.groupID}) // after a failed read, the writes go on
	return w.groupIsGone
}

func (w *writer) write(ctx context.Context, batch []*drift.Action) error {
	if w.groupIsGone {
		return errGroupGone
	}
	ctx, cancel := deadline.Extend(ctx, deadline.ForWrite)
	defer cancel()
	switch action := batch[0]; action.Type {
	case drift.Authorize:
		return w.authorize(ctx, batch)
	case drift.Revoke:
		return w.revoke(ctx, batch...)
	case drift.Modify:
		return w.modify(ctx, batch)
	case drift.Describe:
		return w.describe(ctx, batch)
	case drift.SetTag:
		tags := tagsToSDK(map[string]string{action.After.Tag.Key: action.After.Tag.Value})
		_, err := w.Writer.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{w.groupID}, Tags: tags})
		return classify(err)
	case drift.RemoveTag:
		tags := tagsToSDK(map[string]string{action.Before.Tag.Key: action.Before.Tag.Value})
		_, err := w.Undoer.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{w.groupID}, Tags: tags})
		return classify(err)
	case drift.Create:
		return w.create(ctx, *action)
	default:
		return fmt.Errorf("a security group has no action %q", action.Type)
	}
}

func classify(err error) error {
	if awserr.Is(err, codeDuplicateRule, codeRuleNotFound, codeRuleIDNotFound, codeGroupNotFound, codeDuplicateGroup) {
		return fmt.Errorf("%w: %w", drift.ErrStale, awserr.Plain(err))
	}
	return awserr.Plain(err)
}

// authorize notes each new rule's ID in the rule.
func (w *writer) authorize(ctx context.Context, batch []*drift.Action) (err error) {
	tags := batch[0].After.Rule.AsStored().Tags
	var permissions []types.IpPermission
	for _, action := range batch {
		action.After.Rule.Stored = &ruleset.Stored{Tags: tags} // without an old ID or spelling
		permissions = append(permissions, permissionToSDK(*action.After.Rule))
	}
	tagged := tagSpecification(types.ResourceTypeSecurityGroupRule, tags)
	var added []types.SecurityGroupRule
	if batch[0].After.Rule.Direction == ruleset.Egress {
		var out *ec2.AuthorizeSecurityGroupEgressOutput
		if out, err = w.Writer.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{
			GroupId: &w.groupID, IpPermissions: permissions, TagSpecifications: tagged,
		}); err == nil {
			added = out.SecurityGroupRules
		}
	} else {
		var out *ec2.AuthorizeSecurityGroupIngressOutput
		if out, err = w.Writer.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
			GroupId: &w.groupID, IpPermissions: permissions, TagSpecifications: tagged,
		}); err == nil {
			added = out.SecurityGroupRules
		}
	}
	switch {
	case len(batch) > 1 && (awserr.Is(err, codeDuplicateRule) || err == nil && len(added) < len(batch)):
		return errPartlyKnown
	case awserr.Is(err, codeDuplicateRule):
		w.readIsStale, batch[0].AlreadySo = true, true
		return nil // it is there, perhaps from this very call before its reply was lost
	case err != nil:
		return classify(err)
	case len(added) == 0:
		return fmt.Errorf("%w: EC2 answered success and added no rule", drift.ErrStale)
	}
	noteIDs(batch, added)
	return nil
}

// noteIDs goes by content where there are several, since EC2 promises no order.
func noteIDs(batch []*drift.Action, added []types.SecurityGroupRule) {
	for _, in := range added {
		row, _ := ruleFromSDK(in) // one that cannot be understood equals no rule
		for _, action := range batch {
			if len(batch) == 1 || row.Rule == action.After.Rule.Rule {
				action.After.Rule.Stored.ID = aws.ToString(in.SecurityGroupRuleId)
			}
		}
	}
}

// revoke goes by content, since an ID does not pin content. It goes by ID only when that misses and
// reads go on showing the same content.
func (w *writer) revoke(ctx context.Context, batch ...*drift.Action) error {
	var permissions []types.IpPermission
	var rule ruleset.Permission
	for _, action := range batch {
		rule = *action.Before.Rule
		rule.Description = "" // one that differs makes the match fail
		permissions = append(permissions, permissionToSDK(rule))
	}
	switch missed, err := w.sendRevoke(ctx, rule.Direction, permissions, nil); {
	case !missed:
		return err
	case len(batch) > 1:
		return errPartlyKnown
	}
	return w.revokeByID(ctx, batch[0], rule)
}

func (w *writer) revokeByID(ctx context.Context, action *drift.Action, rule ruleset.Permission) error {
	id, err := w.steadyID(ctx, rule)
	switch asked := *action; {
	case err != nil || id == "":
		action.AlreadySo = err == nil
		return err
	case w.readIsStale:
		return errStaleRead
	case !w.gate(&asked):
		return errors.New(asked.Reason)
	}
	action.AlreadySo, err = w.sendRevoke(ctx, rule.Direction, nil, []string{id})
	return err
}

var errStaleRead = fmt.Errorf("%w: EC2 holds a rule that its read did not show", drift.ErrStale)

// steadyID gives the rule's ID, or nothing once the rule is gone. It gives reads time to catch up, since the
// rule may just have been edited into a wanted one, which has the same ID.
func (w *writer) steadyID(ctx context.Context, rule ruleset.Permission) (id string, err error) {
	for range clock.Tries(ctx, w.Clock, time.Second, 4*time.Second) {
		rows, err := readRules(ctx, w.Writer, w.groupID)
		row := rows.find(rule)
		if err != nil || row == nil {
			return "", err
		}
		if id != "" && id != row.Stored.ID {
			return "", fmt.Errorf("%w: %s was removed and added again", drift.ErrStale, rule.Rule)
		}
		id = row.Stored.ID
	}
	// An ID is not known to be steady if the wait was cut short.
	if err := ctx.Err(); err != nil {
		return "", awserr.Plain(err)
	}
	return id, nil
}

// sendRevoke reports a miss, which a default VPC answers with success and any other with an error.
func (w *writer) sendRevoke(ctx context.Context, direction ruleset.Direction, permissions []types.IpPermission, ids []string) (missed bool, err error) {
	if direction == ruleset.Egress {
		var out *ec2.RevokeSecurityGroupEgressOutput
		out, err = w.Writer.RevokeSecurityGroupEgress(ctx, &ec2.RevokeSecurityGroupEgressInput{GroupId: &w.groupID, IpPermissions: permissions, SecurityGroupRuleIds: ids})
		missed = err == nil && len(out.UnknownIpPermissions) > 0
	} else {
		var out *ec2.RevokeSecurityGroupIngressOutput
		out, err = w.Writer.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: &w.groupID, IpPermissions: permissions, SecurityGroupRuleIds: ids})
		missed = err == nil && len(out.UnknownIpPermissions) > 0
	}
	// A stale reference can name a group that is gone, which fails by content but not by ID.
	if awserr.Is(err, codeRuleNotFound, codeRuleIDNotFound) || len(ids) == 0 && awserr.Is(err, codeGroupNotFound) {
		return true, nil
	}
	return missed, classify(err)
}

// modify finds each ID by content at the last moment, so that it overwrites no rule that was edited since.
func (w *writer) modify(ctx context.Context, batch []*drift.Action) error {
	if w.readIsStale {
		return errStaleRead
	}
	rows, err := readRules(ctx, w.Writer, w.groupID)
	if err != nil {
		return err
	}
	var updates []types.SecurityGroupRuleUpdate
	for _, action := range batch {
		row := rows.find(*action.Before.Rule)
		if row == nil {
			return fmt.Errorf("%w: %s is no longer there", drift.ErrStale, action.Before)
		}
		request := requestToSDK(*action.After.Rule)
		// An empty description is sent only to clear one. Terraform tells it from none, and would plan to remove it.
		if action.After.Rule.Description == "" && row.Description == "" {
			request.Description = nil
		}
		updates = append(updates, types.SecurityGroupRuleUpdate{SecurityGroupRuleId: &row.Stored.ID, SecurityGroupRule: request})
	}
	_, err = w.Writer.ModifySecurityGroupRules(ctx, &ec2.ModifySecurityGroupRulesInput{GroupId: &w.groupID, SecurityGroupRules: updates})
	return classify(err)
}

func (w *writer) describe(ctx context.Context, batch []*drift.Action) (err error) {
	var permissions []types.IpPermission
	for _, action := range batch {
		permissions = append(permissions, permissionToSDK(*action.After.Rule))
	}
	if batch[0].After.Rule.Direction == ruleset.Egress {
		_, err = w.Writer.UpdateSecurityGroupRuleDescriptionsEgress(ctx, &ec2.UpdateSecurityGroupRuleDescriptionsEgressInput{GroupId: &w.groupID, IpPermissions: permissions})
	} else {
		_, err = w.Writer.UpdateSecurityGroupRuleDescriptionsIngress(ctx, &ec2.UpdateSecurityGroupRuleDescriptionsIngressInput{GroupId: &w.groupID, IpPermissions: permissions})
	}
	return classify(err)
}
