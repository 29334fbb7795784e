package canary

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/awserr"
	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/ruleset"
	"holdfast/internal/secgroup"
)

// Setting up and cleaning up go on after an interrupt, so each has a limit of its own.
const (
	setUpTime   = time.Minute
	cleanUpTime = time.Minute
)

// Run carries out the plan. It deletes its group however it ends, even if the context is cancelled.
func (c Canary) Run(ctx context.Context, plan Plan) Result {
	result := Result{Account: c.Groups.Account, Region: c.Groups.Region, Notes: c.removeLeftovers(ctx, plan)}
	if ctx.Err() != nil {
		return result.With(interrupted(StageGroup))
	}
	var added time.Time
	var err error
	if result.GroupID, added, err = c.setUp(ctx, plan); err != nil {
		result = result.With(NoGroup(err))
	} else {
		c.Progress(fmt.Sprintf("Made %s in %s %s. Waiting for the functions.", result.GroupID, result.Account, result.Region))
		detail := fmt.Sprintf("made %s in %s, and added %s", result.GroupID, plan.Group.VPC, secgroup.CanaryRule)
		result = c.watch(ctx, result.With(Stage{Name: StageGroup, Status: OK, Detail: detail}), added)
	}
	if result.GroupID == "" {
		return result
	}
	return result.With(c.cleanUp(ctx, result.GroupID))
}

func (c Canary) removeLeftovers(ctx context.Context, plan Plan) (notes []string) {
	for _, id := range plan.Leftovers {
		if err := c.Groups.Delete(ctx, id); err != nil {
			notes = append(notes, fmt.Sprintf("An earlier canary left %s behind (%v). To remove it, %s.", id, err, c.deleteCommand(id)))
		} else {
			notes = append(notes, fmt.Sprintf("Deleted %s, which an earlier canary left behind.", id))
		}
	}
	for _, id := range plan.others {
		notes = append(notes, fmt.Sprintf("%s belongs to a canary that may still be running. If it was killed, a later one deletes "+
			"the group. To do that now, %s.", id, c.deleteCommand(id)))
	}
	return notes
}

// setUp gives the group's ID whenever there is a group, and the time at which the canary's rule was sent. It makes no
// read between its writes, so that the group is as the policy wants it before the first event reaches detect.
func (c Canary) setUp(ctx context.Context, plan Plan) (id string, added time.Time, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), setUpTime)
	defer cancel()
	if id, err = c.create(ctx, plan.Group); err != nil {
		return id, added, err
	}
	rules := append(slices.Clone(plan.Group.Rules), ruleset.Permission{Rule: secgroup.CanaryRule})
	for i := range rules {
		if rules[i].Peer.ID == placeholderID {
			rules[i].Peer.ID = id
		}
	}
	for _, egress := range plan.defaultEgress {
		if wanted := slices.Index(rules, egress); wanted >= 0 {
			rules = slices.Delete(rules, wanted, wanted+1)
		} else if err := c.Groups.RevokeEgress(ctx, id, egress); err != nil {
			return id, added, err
		}
	}
	if err := c.Groups.Authorize(ctx, id, ruleset.Egress, rules); err != nil {
		return id, added, err
	}
	added = c.Clock.Now()
	return id, added, c.Groups.Authorize(ctx, id, ruleset.Ingress, rules)
}

// create looks for the group by its name if a reply was lost, so that it can be deleted all the same.
func (c Canary) create(ctx context.Context, group secgroup.Group) (id string, err error) {
	group.Tags = maps.Clone(group.Tags)
	group.Tags[secgroup.CanaryTag] = c.expiry() // the question may have been open for a long time
	id, err = c.Groups.Create(ctx, group)
	if !errors.Is(err, drift.ErrTransient) && !awserr.Is(err, "InvalidGroup.Duplicate") {
		return id, err
	}
	for range clock.Tries(ctx, c.Clock, time.Second, 4*time.Second) {
		listed, _ := c.Groups.List(ctx, secgroup.Filter{VPC: group.VPC}) // the error to report is the first one
		if i := slices.IndexFunc(listed, func(other secgroup.Group) bool { return other.Name == group.Name }); i >= 0 {
			return listed[i].ID, err
		}
	}
	return "", fmt.Errorf("%w; if %s was made all the same, a later canary deletes it", err, group.Name)
}

func (c Canary) cleanUp(ctx context.Context, id string) Stage {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if err := c.Groups.Delete(ctx, id); err != nil {
		return failed(StageCleanup, err.Error(), phrase.Capital(c.deleteCommand(id))+".")
	}
	return Stage{Name: StageCleanup, Status: OK, Detail: "deleted " + id}
}
