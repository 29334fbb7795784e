package secgroup

import (
	"cmp"
	"context"
	"slices"

	"holdfast/internal/awserr"
	"holdfast/internal/drift"
	"holdfast/internal/ruleset"
)

// Apply writes the planned actions of an arranged plan, and notes each one's outcome in it.
func (k Kind) Apply(ctx context.Context, resource drift.Resource, gate drift.Gate) {
	run := application{plan: resource.Actions, writer: &writer{Kind: k, groupID: resource.ID, gate: gate}, again: map[*drift.Action]bool{}}
	for action := run.next(); action != nil; action = run.next() {
		cutsTraffic := run.plan.Unmet(action, drift.Action.Made) != nil
		run.send(ctx, action)
		if action.Made() && (action.Type == drift.Revoke || action.Type == drift.Modify) {
			run.retryAddsAfter(action, cutsTraffic)
		}
	}
	for i := range run.plan {
		if action := &run.plan[i]; action.Outcome == drift.Planned {
			action.WithholdFor(run.plan.Unmet(action, drift.Action.Made))
		}
	}
}

type application struct {
	*writer
	plan drift.Plan
	// again holds the failed adds that get another try.
	again map[*drift.Action]bool
}

// next is the first action whose needs are met. When none is left, a guardrail's action goes ahead
// without its needs. Adds that have left their slot to a more urgent one come last.
func (a application) next() *drift.Action {
	var forced, last *drift.Action
	for i := range a.plan {
		switch action := &a.plan[i]; {
		case action.Outcome != drift.Planned && !a.again[action]:
		case a.yieldsSlot(action):
			last = cmp.Or(last, action)
		case a.plan.Unmet(action, drift.Action.Made) == nil:
			return action
		case action.Guardrail && a.plan.Unmet(action, willNotBeRetried) == nil:
			forced = cmp.Or(forced, action)
		}
	}
	return cmp.Or(forced, last)
}

// willNotBeRetried is false for a guardrail's modify that did not go through: the engine plans once more without
// pairing, and the plain add may work.
func willNotBeRetried(provider drift.Action) bool {
	return provider.Type != drift.Modify || !provider.Guardrail || provider.Made()
}

// yieldsSlot reports whether an add would take a slot from one that a removal waits for.
func (a application) yieldsSlot(add *drift.Action) bool {
	return add.Type == drift.Authorize && slices.ContainsFunc(a.plan, func(other drift.Action) bool {
		return metQuota(other) && other.After.Rule.Direction == add.After.Rule.Direction && a.isAwaited(other)
	}) && !a.isAwaited(*add)
}

func (a application) isAwaited(add drift.Action) bool {
	item := add.After.String()
	return slices.ContainsFunc(a.plan, func(other drift.Action) bool {
		return other.Outcome == drift.Planned && slices.Contains(other.Needs, item)
	})
}

func metQuota(action drift.Action) bool {
	return action.Type == drift.Authorize && action.Err != nil && awserr.Is(action.Err, codeQuota)
}

// send asks the gate about a copy of an add that is tried again, so that a refusal keeps its failure on record.
func (a application) send(ctx context.Context, action *drift.Action) {
	asked := action
	if a.again[action] {
		asked = new(*action)
	}
	if delete(a.again, action); a.gate(asked) {
		action.Sent(a.write(ctx, action))
	}
}

// retryAddsAfter gives failed adds another try after a removal. An add that met the quota gets the freed slot
// at once, before more rules are removed. So does the add of a rule whose traffic the removal had to cut.
func (a application) retryAddsAfter(removal *drift.Action, cutTraffic bool) {
	removed := removal.Before.Rule
	// A prefix list takes as many slots as it may hold ranges, so changing one for another can free some.
	freesSlots := removal.Type == drift.Revoke || removed.Peer.Kind() == ruleset.PrefixList
	for i, add := range a.plan {
		if add.Err == nil || add.Type != drift.Authorize && add.Type != drift.Modify || add.After.Rule.Direction != removed.Direction {
			continue
		}
		wasCut := cutTraffic && add.Type == drift.Authorize && slices.Contains(removal.Needs, add.After.String())
		if freesSlots && awserr.Is(add.Err, codeQuota) || wasCut {
			a.again[&a.plan[i]] = true
		}
	}
}
