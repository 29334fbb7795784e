package decide

import (
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/state/stored"
)

// itemEvent is an event with the one item that it added or removed.
type itemEvent struct {
	item *drift.Item
	stored.Event
}

// isTerraform reports whether the call that led to this look is taken for an apply's.
func (in Input) isTerraform() bool {
	actor := in.eventActor()
	return actor != nil && (in.Cause.Tool == drift.ByTerraform || in.Settings().Grace(actor.RoleARN) > 0)
}

// HasEdits reports whether the cause says something that a history must keep. Holdfast's own calls do not count.
func HasEdits(cause drift.Cause) bool {
	return cause.Direct() && cause.Actor != nil && len(cause.Edits) > 0 && cause.Tool != drift.ByHoldfast
}

// editsOf gives the call's edits, each as the adding or removal of one item. It leaves out what it cannot tell.
func editsOf(in Input, history stored.History, declared *policy.Declaration, live drift.Contents) (events []itemEvent) {
	if !HasEdits(in.Cause) {
		return nil
	}
	add := func(item *drift.Item, adds bool, ruleID string) {
		if at := in.Cause.Actor.Time; item != nil {
			// Its first delivery may have been forgotten by now, so an event this old allows no repair.
			isOld := !in.isTerraform() && in.Now.Sub(at) > editMemory
			event := stored.Event{ID: in.Cause.EventID, At: at, Adds: adds, RuleID: ruleID, Spent: isOld}
			events = append(events, itemEvent{item, event})
		}
	}
	for _, edit := range in.Cause.Edits {
		switch {
		case edit.Does == drift.Modifies:
			if direction, isKnown := directionOf(edit, history, declared, live); isKnown {
				before, after := sidesOfChange(edit, direction, in.Cause.EventID, history, declared, live)
				add(before, false, edit.RuleID)
				add(after, true, edit.RuleID)
				continue
			}
			// A rule that has gone again allows no repair, but a refresh may have copied it, in either direction.
			for _, direction := range ruleset.Directions {
				if item := madeBy(edit, direction); !live.Holds(item) {
					add(item, true, "")
				}
			}
		case edit.Item == nil:
			add(ruleWithID(edit.RuleID, history, declared), false, edit.RuleID)
		default:
			add(edit.Item, edit.Does == drift.Adds, edit.RuleID)
		}
	}
	return events
}

// ruleWithID gives the rule that last had the ID, by the events or else by the states, or nil.
func ruleWithID(id string, history stored.History, declared *policy.Declaration) (item *drift.Item) {
	var newest *stored.Event
	for _, h := range history {
		for _, event := range []*stored.Event{h.Terraform, h.Latest} {
			if event != nil && event.Adds && event.RuleID == id && (newest == nil || event.At.After(newest.At)) {
				item, newest = new(h.Item), event
			}
		}
	}
	if item != nil && (!newest.Spent || declared == nil) {
		return item
	}
	if held := declaredWithID(id, declared, nil); held != nil {
		return held
	}
	return item
}

// declaredWithID looks at what the states hold, and then at what they held, since a refresh may have been quicker
// than the event. It passes over one rule, which may be nil.
func declaredWithID(id string, declared *policy.Declaration, except *drift.Item) *drift.Item {
	if declared == nil || id == "" {
		return nil
	}
	fits := func(d policy.Declared) bool { return d.RuleID == id && d.Rule != nil && d.Key() != except.Key() }
	for _, d := range declared.Items {
		if fits(d) {
			return &drift.Item{Rule: d.Rule}
		}
	}
	for _, d := range slices.Backward(declared.Former) {
		if fits(d) {
			return &drift.Item{Rule: d.Rule}
		}
	}
	return nil
}

// madeBy gives the rule that a change in place made. The call names only the rule's ID and its new content, without
// a direction.
func madeBy(edit drift.Edit, direction ruleset.Direction) *drift.Item {
	rule := *edit.Item.Rule
	rule.Direction = direction
	return &drift.Item{Rule: &rule}
}

// sidesOfChange gives the rule that a change in place took away, and the one that it made. Either may be nil.
func sidesOfChange(
	edit drift.Edit, direction ruleset.Direction, eventID string,
	history stored.History, declared *policy.Declaration, live drift.Contents,
) (before, after *drift.Item) {
	after = madeBy(edit, direction)
	if before = declaredWithID(edit.RuleID, declared, after); before != nil && !live.Holds(before) {
		return before, after
	}
	// A rule that only got a new description is no edit at all.
	if declared != nil && declared.Requires(after.Key()) && declared.Items[after.Key()].RuleID == edit.RuleID {
		return nil, nil
	}
	if known := ruleWithID(edit.RuleID, history, nil); known != nil && known.Key() != after.Key() {
		return known, after
	}
	return onlyMissing(direction, eventID, history, declared, live), after
}

// directionOf takes it from the rule with the same ID or, failing that, from the read.
func directionOf(
	edit drift.Edit, history stored.History, declared *policy.Declaration, live drift.Contents,
) (ruleset.Direction, bool) {
	if known := ruleWithID(edit.RuleID, history, declared); known != nil && known.Rule != nil {
		return known.Rule.Direction, true
	}
	var shown, undeclared []ruleset.Direction
	for _, direction := range ruleset.Directions {
		item := madeBy(edit, direction)
		if !live.Holds(item) {
			continue
		}
		if shown = append(shown, direction); declared == nil || !declared.Requires(item.Key()) {
			undeclared = append(undeclared, direction)
		}
	}
	for _, candidates := range [][]ruleset.Direction{undeclared, shown} {
		if len(candidates) == 1 {
			return candidates[0], true
		}
	}
	return 0, false
}

// onlyMissing gives the one declared rule of a direction that is missing, has no ID to tell it by, and whose
// removal no other event explains. It is nil if there are several. Inline rules have no IDs in a state.
func onlyMissing(
	direction ruleset.Direction, eventID string, history stored.History, declared *policy.Declaration, live drift.Contents,
) (only *drift.Item) {
	if declared == nil {
		return nil
	}
	for key, d := range declared.Items {
		h, item := history[key], &drift.Item{Rule: d.Rule}
		removedByOther := h.Latest != nil && !h.Latest.Adds && !h.Latest.Spent && h.Latest.ID != eventID
		removedByTerraform := h.Latest == nil && h.Terraform != nil && !h.Terraform.Adds && h.Terraform.ID != eventID
		if d.Rule == nil || d.Rule.Direction != direction || d.Optional || d.RuleID != "" || live.Holds(item) ||
			removedByOther || removedByTerraform {
			continue
		}
		if only != nil {
			return nil
		}
		only = item
	}
	return only
}
