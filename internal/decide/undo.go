package decide

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/ruleset"
	"holdfast/internal/state/stored"
)

// ErrNothingToUndo means that the resource is already as it was before the repair.
var ErrNothingToUndo = errors.New("there is nothing to undo")

// Undo is the reversal of one repair. Its steps are Reverse, Guard, Hold, and BeforeWrite for each write.
type Undo struct {
	Repair drift.Record
	// Lease is how long the undo stands. Zero holds the entry with no end, and refuses rules that the policy denies.
	Lease time.Duration
	// Sweep means that this is one of all the repairs of a policy version. What the current policy denies
	// is then skipped, and so is the removal of what a corrected policy wants.
	Sweep bool
}

// Reverse plans the opposite of what the repair did, or says why that cannot be done.
func (u Undo) Reverse(read drift.Resource) (drift.Plan, error) {
	live, target := read.Live, u.Repair.Resource.Target()
	if !live.Exists {
		return nil, fmt.Errorf("%s no longer exists", target)
	}
	// What a repair did not verify, it may still have done.
	plan := slices.DeleteFunc(slices.Clone(u.Repair.Resource.Actions), func(a drift.Action) bool {
		return a.Outcome != drift.Verified && (a.Outcome == drift.Withheld || a.Outcome == drift.Failed || !live.Shows(a))
	}).Reversed()
	if !slices.ContainsFunc(plan, func(a drift.Action) bool { return !live.Shows(a) }) {
		return nil, u.nothingToUndo(target)
	}
	if id := isolatedSince(u.Repair, live); id != "" {
		return nil, fmt.Errorf("%s is left as it is: every group of %s is new since repair %s, so someone may have isolated it",
			target, id, u.Repair.ID)
	}
	plan = slices.DeleteFunc(plan, live.Shows) // an undo that was interrupted has done some already
	if i := slices.IndexFunc(plan, func(a drift.Action) bool { return !live.Awaits(a) }); i >= 0 {
		return nil, fmt.Errorf("%s has changed since repair %s, so it is not undone: %s",
			target, u.Repair.ID, whatChanged(plan[i], live))
	}
	return plan, nil
}

func (u Undo) nothingToUndo(target drift.Target) error {
	if slices.ContainsFunc(u.Repair.Resource.Actions, func(a drift.Action) bool {
		return a.Type == drift.Create && a.MayBeMade()
	}) {
		return fmt.Errorf("%w: repair %s made %s again, and Holdfast deletes nothing", ErrNothingToUndo, u.Repair.ID, target)
	}
	return fmt.Errorf("%w: %s is already as it was before repair %s", ErrNothingToUndo, target, u.Repair.ID)
}

func whatChanged(inverse drift.Action, live drift.Contents) string {
	switch {
	case inverse.Before != nil && !live.HoldsExactly(inverse.Before):
		return inverse.Before.String() + " is no longer as the repair left it"
	case live.Holds(inverse.After):
		return inverse.After.String() + " is back already"
	}
	return "something else has taken the place of " + inverse.After.String()
}

// UndoPlan is a reversal that the current policy and the resource's holds allow.
type UndoPlan struct {
	Actions drift.Plan
	// denied is the rules that come back although a guardrail denies them, and so need a lease.
	denied []ruleset.Permission
	// stakes is nil unless a rule that comes back breaks a guardrail, in any mode.
	stakes *drift.Stakes
}

// Guard applies the current policy, as its judgements of the items, and the resource's holds.
func (u Undo) Guard(state *stored.Resource, in Input, reversed drift.Plan, judgements drift.Judgements) (UndoPlan, error) {
	plan := UndoPlan{Actions: slices.Clone(reversed)}
	for i := range plan.Actions {
		action := &plan.Actions[i]
		deniedBy := strings.Join(judgements[action.After].DeniedBy, ", ")
		stays := u.keepsWanted(in) && judgements[action.Before].Wanted
		if stays && action.Type == drift.Modify { // the rule that it replaced comes back beside it
			*action, stays = drift.NewAction(nil, action.After), false
		}
		switch {
		case action.Type == drift.Describe:
		case stays:
			action.Withhold(drift.HeldByPolicy, "the current policy wants "+action.Before.String(), time.Time{})
		case deniedBy == "":
		case u.Sweep:
			reason := "guardrail " + deniedBy + " of the current policy denies " + action.After.String()
			action.Withhold(drift.HeldByPolicy, reason, time.Time{})
		case u.Lease == 0:
			return plan, fmt.Errorf("guardrail %s denies %s: give --for to put it back under a lease", deniedBy, action.After)
		default:
			plan.denied = append(plan.denied, *action.After.Rule)
		}
	}
	_, plan.Actions = u.BeforeWrite(state, in, nil, plan.Actions)
	for _, action := range plan.Actions {
		if action.Hold == drift.HeldByPause {
			return plan, fmt.Errorf("%s; `resume` it first", action.Reason)
		}
	}
	plan.Actions.WithholdDependents()
	plan.stakes = stakesOfUndo(in.Resource, plan.Actions, judgements)
	return plan, nil
}

func stakesOfUndo(resource drift.Resource, plan drift.Plan, judgements drift.Judgements) *drift.Stakes {
	var restored []*drift.Item
	for _, action := range plan {
		if action.Outcome == drift.Planned && action.Type != drift.Describe {
			restored = append(restored, action.After)
		}
	}
	if stakes := StakesOf(resource, restored, judgements); stakes.Rule != nil {
		return stakes
	}
	return nil
}

// isCorrected reports whether the entry whose repairs are being swept away has been changed already.
func (u Undo) isCorrected(in Input) bool {
	atRepair := stored.Basis{PolicyVersion: u.Repair.PolicyVersion, Meaning: u.Repair.Basis}
	return u.Sweep && !in.Policy.HasVersion(u.Repair.PolicyVersion) && !atRepair.Matches(in.entryBasis(in.Resource))
}

// keepsWanted reports whether what the current policy wants must stay. It does once the policy at fault has been
// replaced. And even that policy was probably right to put back what someone had just removed.
func (u Undo) keepsWanted(in Input) bool {
	return u.Sweep && (!in.Policy.HasVersion(u.Repair.PolicyVersion) || u.Repair.Trigger == drift.ByEvent)
}

// Hold keeps the repair from being made again, and gives the undo's journal record. It is saved before the first
// write, since the undo's own events would otherwise set off a repair.
func (u Undo) Hold(before *stored.Resource, in Input, plan UndoPlan) (*stored.Resource, drift.Record) {
	state := stored.Clone(before)
	finishInterrupted(state, in)
	if !u.isCorrected(in) {
		state.Undone = u.undone(state.Undone, in)
	}
	if len(plan.denied) > 0 {
		grantLease(state, in, drift.Lease{Rules: plan.denied, Reason: "undo of " + u.Repair.ID}, u.Lease, plan.stakes)
	}
	record := in.writeRecord(state, drift.Undo, in.Resource)
	record.Undoes, record.Stakes = u.Repair.ID, plan.stakes
	record.Canary = nil // whatever incident is open, an undo puts back real rules
	return state, record
}

func (u Undo) undone(earlier *stored.Undone, in Input) *stored.Undone {
	// The repair's version counts too, in case this command runs on a copy of the published policy.
	versions := slices.Compact([]string{in.versionFor(in.Resource), u.Repair.PolicyVersion})
	undone := &stored.Undone{Record: u.Repair.ID, Versions: versions}
	for _, action := range u.Repair.Resource.Actions {
		if declarationOf(in.Resource) != nil {
			undone.Findings = append(undone.Findings, action.Findings...)
		}
	}
	if u.Lease > 0 {
		if undone.Until = in.Now.Add(u.Lease); earlier.Holds(in.undoBasis(earlier), undone.Until) {
			undone.Until = earlier.Until // a hold is never shortened
		}
	}
	return undone.With(in.undoBasis(undone))
}

// BeforeWrite gives each action back as planned or as withheld. An undo goes through the wider pauses, since a bad
// policy is cleaned up under one, but not through the resource's own. A lease on a rule that the undo puts back is
// there to help it, and does not hold it.
func (u Undo) BeforeWrite(state *stored.Resource, in Input, _, next drift.Plan) (*stored.Resource, drift.Plan) {
	otherLeases := slices.DeleteFunc(slices.Clone(state.Leases), func(lease drift.Lease) bool {
		return slices.ContainsFunc(u.Repair.Resource.Actions, func(done drift.Action) bool {
			return leaseHold([]drift.Lease{lease}, in.Now, done) != nil
		})
	})
	return state, guardedPlan(view{in, state}, next,
		func(view, drift.Action) *hold { return pauseHold([]stored.Common{state.Common}, in.Now, true) },
		func(_ view, a drift.Action) *hold { return leaseHold(otherLeases, in.Now, a) })
}

func guardUndo(v view, a drift.Action) *hold {
	undone := v.state.Undone
	if a.Guardrail || !undone.Holds(v.undoBasis(undone), v.Now) {
		return nil
	}
	reason := "repair " + undone.Record + " was undone, which holds the entry until it changes, or `resume`"
	return &hold{by: drift.HeldByUndo, reason: reason, until: undone.Until}
}
