package drift

import (
	"slices"
	"time"
)

// Plan is the actions for one resource, in the order in which they are applied.
type Plan []Action

// Has reports whether any action has the outcome.
func (p Plan) Has(outcome Outcome) bool {
	return slices.ContainsFunc(p, func(a Action) bool { return a.Outcome == outcome })
}

// HeldBy reports whether the guard withheld any action.
func (p Plan) HeldBy(hold Hold) bool {
	return slices.ContainsFunc(p, func(a Action) bool { return a.Hold == hold })
}

// Items lists what the actions add and take away.
func (p Plan) Items() (items []*Item) {
	for _, action := range p {
		items = append(items, action.Before, action.After)
	}
	return slices.DeleteFunc(items, func(item *Item) bool { return item == nil })
}

// Provider gives the action that puts a needed item in place, or nil if it is there already.
func (p Plan) Provider(need string) *Action {
	for i := range p {
		if p[i].Type != Describe && p[i].After.String() == need {
			return &p[i]
		}
	}
	return nil
}

// Unmet gives the first action that a needs and that is not ready, or nil.
func (p Plan) Unmet(a *Action, ready func(Action) bool) *Action {
	for _, need := range a.Needs {
		if provider := p.Provider(need); provider != nil && provider != a && !ready(*provider) {
			return provider
		}
	}
	return nil
}

// CutBy names the wanted rules whose traffic an action has cut, or may have, by going ahead without them.
func (p Plan) CutBy(a Action) []string {
	if !a.MayBeMade() {
		return nil
	}
	return p.WouldCut(a)
}

// Cuts reports whether any action has cut wanted traffic, or may have.
func (p Plan) Cuts() bool {
	return slices.ContainsFunc(p, func(a Action) bool { return len(p.CutBy(a)) > 0 })
}

// SurelyCuts is Cuts without the writes that got no answer.
func (p Plan) SurelyCuts() bool {
	return slices.ContainsFunc(p, func(a Action) bool { return a.Made() && len(p.CutBy(a)) > 0 })
}

// WouldCut is CutBy for an action that is about to go ahead.
func (p Plan) WouldCut(a Action) []string {
	unmet := slices.DeleteFunc(slices.Clone(a.Needs), func(need string) bool {
		provider := p.Provider(need)
		return provider == nil || provider.Made()
	})
	return append(unmet, a.Risks...)
}

// WithholdDependents withholds the actions that need a withheld one. A guardrail's goes ahead all the same.
func (p Plan) WithholdDependents() {
	for changed := true; changed; {
		changed = false
		for i := range p {
			if p[i].Outcome != Planned || p[i].Guardrail {
				continue
			}
			if unmet := p.Unmet(&p[i], func(a Action) bool { return a.Outcome != Withheld }); unmet != nil {
				p[i].WithholdFor(unmet)
				changed = true
			}
		}
	}
}

// WithholdFor withholds the action because one that it needs did not go through.
func (a *Action) WithholdFor(unmet *Action) {
	a.Withhold(HeldByNeed, "it would cut wanted traffic while "+unmet.After.String()+" is not in place", time.Time{})
}

// KeepPairs makes the removal from each change in place that failed wait for the add that it was paired with.
// What kept the change from working may stop the add as well, and the removed item is then all that there is.
// A guardrail's removal waits for nothing.
func (p Plan) KeepPairs(failed Plan) {
	for _, pair := range failed {
		for i := range p {
			removal := &p[i]
			isHalf := removal.After == nil && removal.Before.String() == pair.Before.String()
			if isHalf && !removal.Guardrail && !slices.Contains(removal.Needs, pair.After.String()) {
				removal.Needs = append(slices.Clip(removal.Needs), pair.After.String())
			}
		}
	}
}

// Merge adds a later round's actions. A new try at an item replaces an earlier one, but what was or may
// have been written stays on record.
func (p Plan) Merge(later Plan) Plan {
	kept, added := slices.Clone(p), Plan(nil)
	for _, action := range later {
		// A swap of roles is two writes, so an add can finish one that failed halfway.
		if swap := kept.Provider(action.After.String()); action.Type == AddRole && swap != nil && swap.Type == ReplaceRole && swap.Attempted() {
			action.Type, action.Before = ReplaceRole, swap.Before
		}
		kept = slices.DeleteFunc(kept, func(earlier Action) bool { return earlier.isDisprovedBy(action) })
		if slices.ContainsFunc(kept, func(earlier Action) bool { return earlier.outweighs(action) }) {
			continue
		}
		kept = slices.DeleteFunc(kept, func(earlier Action) bool { return earlier.sharesItem(action) && !earlier.Made() })
		added = append(added, action)
	}
	return append(kept, added...)
}

// isDisprovedBy reports whether an add that got no answer, and that only a read showed, is needed again. That read
// may have been from before the rule went missing, so the add must not go on hiding a cut.
func (a Action) isDisprovedBy(later Action) bool {
	return a.Type == Authorize && a.Outcome == Verified && a.Write == WriteUnknown && a.Key() == later.Key()
}

// outweighs reports whether the record must keep this action rather than a later try at the same item.
func (a Action) outweighs(later Action) bool {
	if a.Made() {
		return a.Key() == later.Key()
	}
	return a.sharesItem(later) && (a.Attempted() && later.Outcome == Withheld || a.Outcome == Unverified && later.Outcome == Failed)
}

func (a Action) sharesItem(b Action) bool {
	return a.Before != nil && a.Before.String() == b.Before.String() || a.After != nil && a.After.String() == b.After.String()
}

// Verify marks the actions that were sent and whose result a fresh read shows. A read that lacks a write which AWS
// accepted may be from before the drift, so it is no proof of a write that got no answer.
func (p Plan) Verify(live Contents) {
	trails := slices.ContainsFunc(p, func(a Action) bool {
		return a.Outcome == Unverified && a.Write == WriteAccepted && !live.Shows(a)
	})
	for i := range p {
		action := &p[i]
		if action.Outcome == Unverified && live.Shows(*action) && (!trails || action.Write != WriteUnknown) {
			action.Outcome, action.Reason, action.Err = Verified, "", nil
		}
	}
}

// Reversed is the plan that undoes the actions. A resource that was made again is left, since nothing is deleted.
func (p Plan) Reversed() Plan {
	var reversed Plan
	for i, action := range slices.Backward(p) {
		before, after := p[:i].firstTouch(action)
		if action.Type == Create || before == nil && after == nil {
			continue
		}
		inverse := NewAction(after, before)
		for _, other := range p {
			if other.Before != nil && slices.Contains(other.Needs, after.String()) {
				inverse.Needs = append(inverse.Needs, other.Before.String())
			}
		}
		reversed = append(reversed, inverse)
	}
	return reversed
}

// firstTouch gives the action's items, less those that an earlier round had already removed or added.
// Someone else changed them back in between, and they are undone only once.
func (p Plan) firstTouch(action Action) (before, after *Item) {
	before, after = action.Before, action.After
	for _, earlier := range p {
		if earlier.Type == Describe && action.Type != Describe {
			continue
		}
		if earlier.Before.String() == before.String() {
			before = nil
		}
		if earlier.After.String() == after.String() {
			after = nil
		}
	}
	if action.Type == Describe && after == nil {
		return nil, nil
	}
	return before, after
}
