package decide

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/state/stored"
)

// itemEvent is an event with the one item that it added or removed.
type itemEvent struct {
	item *drift.Item
	stored.Event
	// replacedUnknown means that a change in place made the item, out of a rule that could not be told.
	replacedUnknown bool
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

// call is one CloudTrail event, with all that helps to tell which rules it changed.
type call struct {
	eventID  string
	at       time.Time
	history  stored.History
	declared *policy.Declaration // nil if no state speaks of the resource
	live     drift.Contents
	incident *stored.Incident
}

// editsOf gives the call's edits, each as the adding or removal of one item. It leaves out what it cannot tell.
func editsOf(in Input, c call) (events []itemEvent) {
	if !HasEdits(in.Cause) {
		return nil
	}
	c.eventID, c.at = in.Cause.EventID, in.Cause.Actor.Time
	// Its first delivery may have been forgotten by now, so an event this old allows no repair.
	isOld := !in.isTerraform() && in.Now.Sub(c.at) > editMemory
	if in.isReplacement() {
		if isOld {
			return nil
		}
		return c.editsOfReplacement(in.Cause.Edits, in.isTerraform())
	}
	for _, edit := range in.Cause.Edits {
		for _, e := range c.eventsOf(edit) {
			if e.item != nil {
				e.ID, e.At, e.Spent = c.eventID, c.at, isOld
				events = append(events, e)
			}
		}
	}
	return events
}

// eventsOf leaves the item nil where it cannot be told.
func (c call) eventsOf(edit drift.Edit) []itemEvent {
	switch {
	case edit.Does == drift.Modifies:
		return c.eventsOfChange(edit)
	case edit.Item == nil:
		return []itemEvent{{item: c.ruleWithID(edit.RuleID), Event: stored.Event{RuleID: edit.RuleID}}}
	default:
		return []itemEvent{{item: edit.Item, Event: stored.Event{Adds: edit.Does == drift.Adds, RuleID: edit.RuleID}}}
	}
}

// eventsOfChange takes a change in place for the removal of one rule and the adding of another.
func (c call) eventsOfChange(edit drift.Edit) (events []itemEvent) {
	direction, isKnown := c.directionOf(edit)
	if !isKnown {
		// A rule that has gone again allows no repair, but a refresh may have copied it, in either direction.
		for _, direction := range ruleset.Directions {
			if item := madeBy(edit, direction); !c.live.Holds(item) {
				events = append(events, itemEvent{item: item, Event: stored.Event{Adds: true}, replacedUnknown: true})
			}
		}
		return events
	}
	before, after := c.sidesOfChange(edit, direction)
	isUnknown := before == nil && after != nil
	if isUnknown {
		before = c.guessReplacedBy(after)
	}
	return []itemEvent{
		{item: before, Event: stored.Event{RuleID: edit.RuleID, Guessed: isUnknown}},
		{item: after, Event: stored.Event{Adds: true, RuleID: edit.RuleID}, replacedUnknown: isUnknown},
	}
}

// ruleWithID gives the rule that had the ID at the time of the call, by the events or else by the states, or nil.
func (c call) ruleWithID(id string) *drift.Item {
	item, event := c.lastAddedWithID(id)
	if item != nil && !event.Spent {
		return item
	}
	if held := c.declaredWithID(id, func(policy.Declared) bool { return true }); held != nil {
		return held
	}
	return item
}

// lastAddedWithID passes over later events, which may well have arrived first.
func (c call) lastAddedWithID(id string) (*drift.Item, *stored.Event) {
	var adds []addition
	for _, h := range c.history {
		for _, event := range []*stored.Event{h.Terraform, h.Latest} {
			if event != nil && event.Adds && event.RuleID == id && !event.At.After(c.at) {
				adds = append(adds, addition{item: h.Item, event: event, isRemoved: h.Latest != nil && !h.Latest.Adds})
			}
		}
	}
	if len(adds) == 0 {
		return nil, nil
	}
	last := slices.MaxFunc(adds, compareAdditions)
	return &last.item, last.event
}

// addition is an event that gave an ID to a rule.
type addition struct {
	item      drift.Item
	event     *stored.Event
	isRemoved bool
}

// compareAdditions puts the earlier first. CloudTrail does not order the calls of one second, but a rule that has been
// removed gave its ID up to the other. The key settles the rest, so that the same events always give the same verdict.
func compareAdditions(a, b addition) int {
	switch {
	case !a.event.At.Equal(b.event.At):
		return a.event.At.Compare(b.event.At)
	case a.isRemoved == b.isRemoved:
		return cmp.Compare(a.item.Key(), b.item.Key())
	case a.isRemoved:
		return -1
	}
	return 1
}

// declaredWithID looks at what the states hold, and then at what they held, since a refresh may have been quicker
// than the event.
func (c call) declaredWithID(id string, isCandidate func(policy.Declared) bool) *drift.Item {
	if c.declared == nil || id == "" {
		return nil
	}
	fits := func(d policy.Declared) bool { return d.RuleID == id && d.Rule != nil && isCandidate(d) }
	// Two states can hold one ID with different rules, if only one of them has been refreshed.
	var held []string
	for key, d := range c.declared.Items {
		if fits(d) {
			held = append(held, key)
		}
	}
	if len(held) > 0 {
		return &drift.Item{Rule: c.declared.Items[slices.Min(held)].Rule}
	}
	for _, d := range slices.Backward(c.declared.Former) {
		if fits(d) {
			return &drift.Item{Rule: d.Rule}
		}
	}
	return nil
}

func (c call) isRequired(item *drift.Item) bool {
	return c.declared != nil && c.declared.Requires(item.Key())
}

// hasEventSince reports whether the item's history has this call or a later one.
func (c call) hasEventSince(item *drift.Item) bool {
	h := c.history[item.Key()]
	return slices.ContainsFunc([]*stored.Event{h.Latest, h.Terraform}, func(event *stored.Event) bool {
		return event != nil && (event.ID == c.eventID || event.At.After(c.at))
	})
}

// madeBy gives the rule that a change in place made. The call names only the rule's ID and its new content, without
// a direction.
func madeBy(edit drift.Edit, direction ruleset.Direction) *drift.Item {
	rule := *edit.Item.Rule
	rule.Direction = direction
	return &drift.Item{Rule: &rule}
}

// cameAfter reports whether the rule reached the states after the call, and a later change explains it: one whose event
// is known, or the one that made the rule live.
func (c call) cameAfter(d policy.Declared) bool {
	h := c.history[d.Key()]
	addedLater := slices.ContainsFunc([]*stored.Event{h.First, h.Latest, h.Terraform}, func(event *stored.Event) bool {
		return event != nil && event.Adds && event.At.After(c.at)
	})
	return d.Since.After(c.at) && (addedLater || c.live.Holds(&drift.Item{Rule: d.Rule}))
}

// sidesOfChange gives the rule that a change in place took away, if its ID tells, and the one that it made.
func (c call) sidesOfChange(edit drift.Edit, direction ruleset.Direction) (before, after *drift.Item) {
	after = madeBy(edit, direction)
	before = c.declaredWithID(edit.RuleID, func(d policy.Declared) bool { return d.Key() != after.Key() && !c.cameAfter(d) })
	if before != nil && !c.live.Holds(before) {
		return before, after
	}
	// A rule that only got a new description is no edit at all.
	if c.isRequired(after) {
		if held := c.declared.Items[after.Key()]; held.RuleID == edit.RuleID && held.Since.Before(c.at) {
			return nil, nil
		}
	}
	if known, _ := c.lastAddedWithID(edit.RuleID); known != nil && known.Key() != after.Key() {
		return known, after
	}
	return before, after // a declared rule that is live has been changed back since
}

// guessReplacedBy is for a change in place whose ID tells nothing of the rule that it took away. It may give nil.
func (c call) guessReplacedBy(made *drift.Item) *drift.Item {
	// By the time of a second delivery, or once the edit is undone, a missing rule has some other cause.
	if !c.live.Holds(made) || c.hasEventSince(made) {
		return nil
	}
	return c.onlyMissing(made.Rule.Direction)
}

// directionOf takes it from the rule with the same ID or, failing that, from the read.
func (c call) directionOf(edit drift.Edit) (ruleset.Direction, bool) {
	if known := c.ruleWithID(edit.RuleID); known != nil && known.Rule != nil {
		return known.Rule.Direction, true
	}
	var shown, undeclared []ruleset.Direction
	for _, direction := range ruleset.Directions {
		item := madeBy(edit, direction)
		if !c.live.Holds(item) {
			continue
		}
		if shown = append(shown, direction); !c.isRequired(item) {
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
func (c call) onlyMissing(direction ruleset.Direction) (only *drift.Item) {
	if c.declared == nil {
		return nil
	}
	for key, d := range c.declared.Items {
		h, item := c.history[key], &drift.Item{Rule: d.Rule}
		removedByOther := h.Latest != nil && !h.Latest.Adds && !h.Latest.Spent && h.Latest.ID != c.eventID
		removedByTerraform := h.Latest == nil && h.Terraform != nil && !h.Terraform.Adds && h.Terraform.ID != c.eventID
		cameLater := d.Since.After(c.at) && h.Terraform == nil
		if d.Rule == nil || d.Rule.Direction != direction || d.Optional || d.RuleID != "" || c.live.Holds(item) ||
			removedByOther || removedByTerraform || cameLater {
			continue
		}
		if only != nil {
			return nil
		}
		only = item
	}
	return only
}
