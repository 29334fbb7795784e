package secgroup

import (
	"cmp"
	"math"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/ruleset"
)

// Arrange puts a guarded plan in repair order: adds before revokes. With mayPair, a wrong rule and a missing
// one become one modify, which is atomic, needs no free slot, and keeps the rule ID that Terraform holds.
func (Kind) Arrange(plan drift.Plan, mayPair bool) drift.Plan {
	plan = slices.Clone(plan)
	if mayPair {
		for likeness := closestLikeness; likeness >= 0; likeness-- {
			plan = pairUp(plan, likeness)
		}
	}
	waits := shortestWaits(plan)
	wait := func(a drift.Action) int { return cmp.Or(waits[a.After.String()], math.MaxInt) }
	slices.SortStableFunc(plan, func(a, b drift.Action) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(wait(a), wait(b))) })
	return plan
}

// shortestWaits gives, for each needed item, the fewest needs of an action that waits for it. Near the quota,
// the free slots must go to the adds that soonest let a rule be removed.
func shortestWaits(plan drift.Plan) map[string]int {
	waits := map[string]int{}
	for _, action := range plan {
		for _, need := range action.Needs {
			waits[need] = min(cmp.Or(waits[need], math.MaxInt), len(action.Needs))
		}
	}
	return waits
}

func rank(a drift.Action) int {
	order := 2 * slices.Index([]drift.ActionType{
		drift.Create, drift.Authorize, drift.Modify, drift.Revoke, drift.Describe, drift.SetTag, drift.RemoveTag,
	}, a.Type)
	if !a.Guardrail {
		order++
	}
	return order
}

const closestLikeness = 4

// likeness says how probably the live rule is an edit of the wanted one. It is -1 where EC2 could not
// change the one into the other.
func likeness(live, wanted *ruleset.Permission) int {
	switch {
	case live.Direction != wanted.Direction || live.Peer.Kind() != wanted.Peer.Kind():
		return -1
	case wanted.Description != "" && live.Description == wanted.Description && (live.Peer == wanted.Peer || live.Service == wanted.Service):
		return closestLikeness
	case ruleset.Of(live.Rule).Overlaps(wanted.Rule):
		return 3
	case live.Service == wanted.Service:
		return 2
	case live.Peer == wanted.Peer || wanted.Description != "" && live.Description == wanted.Description:
		return 1
	}
	return 0
}

func pairUp(plan drift.Plan, wanted int) drift.Plan {
	for r := 0; r < len(plan); r++ {
		revoke := plan[r]
		if revoke.Type != drift.Revoke || revoke.Outcome != drift.Planned {
			continue
		}
		a := slices.IndexFunc(plan, func(add drift.Action) bool {
			return add.Type == drift.Authorize && add.Outcome == drift.Planned &&
				likeness(revoke.Before.Rule, add.After.Rule) == wanted && canPair(plan, revoke, add)
		})
		if a < 0 {
			continue
		}
		plan[r] = modify(revoke, plan[a], wanted > 0)
		if plan = slices.Delete(plan, a, a+1); a < r {
			r--
		}
	}
	return plan
}

// canPair keeps two changes in place from waiting on each other. A revoke that also waits for other adds is not
// paired with an add that another action waits for.
func canPair(plan drift.Plan, revoke, add drift.Action) bool {
	item := add.After.String()
	waits := slices.ContainsFunc(revoke.Needs, func(need string) bool { return need != item })
	awaited := slices.ContainsFunc(plan, func(other drift.Action) bool {
		return other.Before.String() != revoke.Before.String() && slices.Contains(other.Needs, item)
	})
	return !waits || !awaited
}

func modify(revoke, add drift.Action, related bool) drift.Action {
	after := *add.After.Rule
	if related && add.AnyDescription {
		after.Description = revoke.Before.Rule.Description
	}
	if stored := revoke.Before.Rule.Stored; stored != nil {
		after.Stored = &ruleset.Stored{ID: stored.ID, Tags: stored.Tags}
	}
	action := drift.NewAction(revoke.Before, &drift.Item{Rule: &after})
	action.Needs = slices.DeleteFunc(slices.Clone(revoke.Needs), func(need string) bool { return need == action.After.String() })
	action.Findings, action.Risks = slices.Concat(revoke.Findings, add.Findings), revoke.Risks
	action.Guardrail = revoke.Guardrail || add.Guardrail
	// A guardrail's narrowing passes a pause of entries, which the removal of an entry's rule must not.
	action.Narrows = add.Narrows && action.Guardrail == revoke.Guardrail
	return action
}
