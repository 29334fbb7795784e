package simulation

import (
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/event"
	"holdfast/internal/sandbox"
)

// authorship is who truly changed each rule, and which of those events Holdfast has had.
type authorship struct {
	ruleChanges []change
	// decided holds the rules that a configuration has had, or that a person may have accepted.
	decided map[ruleOn]bool
	// heard holds the IDs of the events that a look has handled, on reads that did not trail.
	heard map[string]bool
}

// change is the adding or the removal of one rule.
type change struct {
	ruleOn
	by            sandbox.Caller
	adds, inPlace bool
	event         string
	// frame is that of a change of Holdfast's.
	frame *frame
}

func (e *estate) groupChanged(caller sandbox.Caller, before, after *sandbox.Group) {
	removed, added := only(before, after), only(after, before)
	e.changes["ec2"] = append(e.changes["ec2"], e.now())
	e.tell("%s changes %s: %q -> %q", caller.Role, after.ID, removed, added)
	for i, item := range []*drift.Item{removed, added} {
		if item == nil {
			continue
		}
		c := change{ruleOn: ruleOn{after.ID, item.Rule.Rule}, by: caller, adds: i == 1, inPlace: removed != nil && added != nil}
		if !caller.Direct {
			c.frame = e.top()
			e.counts["write"]++
			e.checkWrite(c)
		}
		e.ruleChanges = append(e.ruleChanges, c)
	}
}

// carryEvent ties the event to the changes that have just been made.
func (e *estate) carryEvent(body []byte) {
	in, _ := event.Decode(body) // deliver checks it
	for i := range e.ruleChanges {
		if c := &e.ruleChanges[i]; c.event == "" {
			c.event = in.Cause.EventID
		}
	}
	e.simulation.carryEvent(body)
}

func (e *estate) noteHeard(f *frame) {
	if !f.readStale && f.cause.Trigger == drift.ByEvent {
		e.heard[f.cause.EventID] = true
	}
}

func (e *estate) changesOf(on ruleOn) []change {
	return slices.DeleteFunc(slices.Clone(e.ruleChanges), func(c change) bool { return c.ruleOn != on })
}

func (e *estate) checkWrite(write change) {
	earlier := e.changesOf(write.ruleOn)
	switch {
	case holds(opensSSH, write.rule):
		if write.adds {
			e.failf("a denied rule was authorized: %s", write.ruleOn)
		}
	case write.adds && e.isKnownHandMade(write.ruleOn):
		e.failf("%s was made by hand, and Holdfast restored it", write.ruleOn)
	case e.keepsTraffic(write, earlier):
		e.count("declared rule kept from a violation")
	case len(earlier) == 0:
		e.failf("%s was changed, and nobody had edited it", write.ruleOn)
	case earlier[len(earlier)-1].by != sandbox.Provider:
	case e.looksLikeAnEdit(write, earlier):
		e.count("apply that no event tells from an edit")
	default:
		e.failf("Terraform's change to %s was undone", write.ruleOn)
	}
}

// keepsTraffic reports whether the write adds a rule whose traffic a violation has allowed, and that no event has
// shown to be removed by Terraform, unless by the very change that the guardrail denies.
func (e *estate) keepsTraffic(write change, earlier []change) bool {
	violations := e.changesOf(ruleOn{write.id, everyPort.Rule})
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		madeViolation := slices.ContainsFunc(violations, func(c change) bool { return c.adds && c.event == last.event })
		if e.isKnownApply(last) && !madeViolation {
			return false
		}
	}
	return write.adds && write.rule.Direction == everyPort.Direction && len(violations) > 0
}

func (e *estate) isKnownApply(c change) bool {
	return c.by == sandbox.Provider && e.heard[c.event] && !e.top().heardDuring[c.event]
}

// looksLikeAnEdit reports the cases that Holdfast cannot tell from someone else's edit, while Terraform's own event
// has yet to come: someone made the same change before and Holdfast has no record of its being undone, or changed
// a rule in place that may have been this one. A change in place by Holdfast can also overwrite an apply of the last
// seconds, as it can any edit.
func (e *estate) looksLikeAnEdit(write change, earlier []change) bool {
	apply := earlier[len(earlier)-1]
	if e.isKnownApply(apply) && !write.inPlace {
		return false
	}
	for i, c := range earlier[:len(earlier)-1] {
		if undoing := earlier[i+1]; c.by == person && c.adds == apply.adds && (undoing.frame == nil || !undoing.frame.finished) {
			return true
		}
	}
	isEditInPlace := func(c change) bool {
		return c.by == person && c.inPlace && c.id == write.id && c.rule.Direction == write.rule.Direction
	}
	return write.inPlace && !write.adds || !apply.adds && slices.ContainsFunc(e.ruleChanges, isEditInPlace)
}

// isKnownHandMade reports whether only people have ever wanted the rule, and Holdfast has had the event of each
// time that they added it.
func (e *estate) isKnownHandMade(on ruleOn) bool {
	adds := slices.DeleteFunc(e.changesOf(on), func(c change) bool { return !c.adds })
	return !e.decided[on] && len(adds) > 0 && !slices.ContainsFunc(adds, func(c change) bool { return !e.heard[c.event] })
}
