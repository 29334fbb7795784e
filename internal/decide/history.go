package decide

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// A state cannot say who made a difference: an apply changes AWS before it saves its state, and a refresh copies
// other people's edits in. So the record of a resource that Terraform governs keeps the events on each of its rules.
// A difference is repaired only while someone else's edit stands, and a change to the states that follows such an
// edit is absorbed: it does not change what is declared.

const (
	// editMemory is how long someone else's edit is remembered. A saved plan can bring it into a state days later.
	editMemory = 30 * 24 * time.Hour
	// longestDelivery is how long EventBridge tries to deliver an event, and so how late a second delivery can come.
	longestDelivery = 24 * time.Hour
	// mostRemembered bounds the items of one history that no longer differ from their declaration.
	mostRemembered = 500
)

func isAbsorbed(h stored.ItemHistory, declared *policy.Declaration) bool {
	return h.Declared != nil && declared != nil && *h.Declared != declared.Requires(h.Item.Key())
}

// declarationOf is nil where no state that can be read speaks of the resource.
func declarationOf(resource drift.Resource) *policy.Declaration {
	if resource.Entry == nil || resource.Entry.From().Doubt != nil {
		return nil
	}
	return resource.Entry.From().Declaration()
}

// rememberEdits brings the history up to date. A command may run with other states than the published ones, so it
// only spends events.
func rememberEdits(state *stored.Resource, in Input) {
	resource := in.Resource
	switch {
	case resource.Unread:
	case in.Cause.Trigger == drift.ByCommand:
		state.History = nextHistory(state, in, nil, resource.Live)
	case resource.KeepsEdits:
		state.History = nextHistory(state, in, declarationOf(resource), resource.Live)
		state.Applies = nextApplies(state.Applies, in, resource.Live)
		forgetOldEdits(state.History, in)
	default: // it is gone, or out of Terraform's reach
		state.History = maps.Clone(state.History)
		maps.DeleteFunc(state.History, func(_ string, h stored.ItemHistory) bool { return age(h, in.Now) > longestDelivery })
	}
	forgetOldApplies(state, in.Now)
}

func nextHistory(state *stored.Resource, in Input, declared *policy.Declaration, live drift.Contents) stored.History {
	history := stored.History{}
	for key, h := range state.History {
		history[key] = noteCatchingUp(h, declared)
	}
	notePages(history, state.Incident, declared)
	c := call{history: history, declared: declared, live: live, incident: state.Incident}
	for _, e := range editsOf(in, c) {
		h := history[e.item.Key()]
		if h.Item = *e.item; in.isTerraform() {
			history[e.item.Key()] = c.withTerraformEvent(h, e)
		} else {
			history[e.item.Key()] = c.withOtherEvent(h, e.Event)
		}
	}
	for key, h := range history {
		history[key] = noteDeclared(noteRead(h, in, live), declared)
	}
	return history
}

// noteCatchingUp marks Terraform's event once the states agree with it. From then on they say what is declared.
func noteCatchingUp(h stored.ItemHistory, declared *policy.Declaration) stored.ItemHistory {
	if declared == nil || h.First != nil || h.Terraform == nil {
		return h
	}
	event, key := *h.Terraform, h.Item.Key()
	switch {
	case event.Adds == declared.Requires(key):
		event.Spent = true
	case !event.Adds && h.Latest == nil && declared.RequiredThroughout(key, event.At):
		// The states agreed only because they were older still. These were saved before the removal too.
		event.Spent = false
	}
	h.Terraform = &event
	return h
}

func spent(event *stored.Event) *stored.Event {
	copied := *event
	copied.Spent = true
	return &copied
}

// notePages fixes what is declared for each difference that has paged, so that a refresh cannot make it go quiet.
// A page before Terraform's latest event on the rule does not count.
func notePages(history stored.History, incident *stored.Incident, declared *policy.Declaration) {
	if incident == nil || declared == nil {
		return
	}
	for _, sighting := range incident.Seen {
		if sighting.Paged == "" {
			continue
		}
		for _, difference := range differencesOf(sighting.Finding) {
			h := history[difference.item.Key()]
			if h.First == nil && (h.Terraform == nil || h.Terraform.At.Before(sighting.FirstPaged.Truncate(time.Second))) {
				h.Item, h.Declared = *difference.item, new(!difference.Adds)
				h.First = &stored.Event{At: sighting.FirstPaged.Truncate(time.Second), Adds: difference.Adds}
				history[difference.item.Key()] = h
			}
		}
	}
}

// differencesOf gives the edits that would explain a finding of an entry.
func differencesOf(finding drift.Finding) (edits []itemEvent) {
	add := func(item *drift.Item, adds bool) {
		edits = append(edits, itemEvent{item: item, Event: stored.Event{Adds: adds}})
	}
	switch finding.Type {
	case drift.UnexpectedRule, drift.MissingRule:
		add(&drift.Item{Rule: finding.Rule}, finding.Type == drift.UnexpectedRule)
	case drift.WrongRole:
		if finding.Live != "" {
			add(&drift.Item{Role: finding.Live}, true)
		}
		if finding.Desired != "" {
			add(&drift.Item{Role: finding.Desired}, false)
		}
	case drift.UnexpectedGroup, drift.MissingGroup:
		add(&drift.Item{Group: finding.Group}, finding.Type == drift.UnexpectedGroup)
	case drift.WrongProfile:
		if finding.Live != "" {
			add(&drift.Item{Profile: finding.Live}, true)
		}
		if finding.Desired != "" {
			add(&drift.Item{Profile: finding.Desired}, false)
		}
	default:
	}
	return edits
}

// isLater orders two events on one item. CloudTrail's times are whole seconds, so within one second the event that
// agrees with the live resource is the later one. If both do, it gives false.
func isLater(a, b *stored.Event, isLive bool) bool {
	return a.At.After(b.At) || a.At.Equal(b.At) && a.Adds == isLive && b.Adds != isLive
}

// withTerraformEvent ends what others did before the event, absorbed changes included.
func (c call) withTerraformEvent(h stored.ItemHistory, e itemEvent) stored.ItemHistory {
	event, isLive := e.Event, c.live.Holds(&h.Item)
	if h.Terraform != nil && h.Terraform.ID == event.ID {
		return h
	}
	if e.replacedUnknown && event.At.After(h.ReplacedUnknownAt) {
		h.ReplacedUnknownAt = event.At
	}
	if h.Terraform != nil && isLater(h.Terraform, &event, c.wasLeft(h)) {
		return h
	}
	if !event.Adds {
		h = withoutGuess(h)
	}
	if h.Terraform = &event; onlySentAlong(h) {
		h.First, h.Latest, h.Declared = nil, nil, nil
	}
	if h.Latest != nil && !isLater(h.Latest, &event, isLive) {
		h.Latest = nil
	}
	if h.First != nil {
		if isLater(h.First, &event, isLive) {
			return h
		}
		h.First = h.Latest
	}
	// Where the apply has only reverted an edit, the states may still hold that edit, so what was declared stands.
	if onlyReverts := h.First == nil && h.Declared != nil && *h.Declared == event.Adds; !onlyReverts {
		h.Declared = nil
	}
	return h
}

// wasLeft reports whether Terraform left the item in place. The read says so only until someone else edits the item.
// Then the states do, since an apply's removal and add within one second cancel out.
func (c call) wasLeft(h stored.ItemHistory) bool {
	if c.declared == nil || h.First == nil || h.Latest == nil {
		return c.live.Holds(&h.Item)
	}
	return c.declared.RequiredBefore(h.Item.Key(), h.First.At, h.First.Adds)
}

// withoutGuess is for a rule that Terraform turns out to have removed. That, and not someone's change in place,
// is why the rule was missing.
func withoutGuess(h stored.ItemHistory) stored.ItemHistory {
	if h.Latest != nil && h.Latest.Guessed {
		h.Latest = nil
	}
	if h.First != nil && h.First.Guessed {
		h.First, h.Declared = h.Latest, nil
	}
	return h
}

// withOtherEvent takes events in any order, and any number of times.
func (c call) withOtherEvent(h stored.ItemHistory, event stored.Event) stored.ItemHistory {
	isLive := c.live.Holds(&h.Item)
	isKnown := func(known *stored.Event) bool { return known != nil && known.ID == event.ID }
	if isKnown(h.Latest) || isKnown(h.First) || h.Terraform != nil && !isLater(&event, h.Terraform, isLive) {
		return h
	}
	// A repair can put a rule back within the second, so of two equal edits at one time the unknown one is new.
	if h.Latest == nil || !isLater(h.Latest, &event, isLive) {
		h.Latest = &event
	} else if h.First == nil {
		return h // it is from before the edit that was accepted
	}
	if h.First == nil || countsAsFirst(&event, h.First) {
		h.First, h.Declared = &event, nil
	}
	return h
}

// countsAsFirst orders two edits where the live resource says nothing of their order. Within one second it takes the
// add for the first. The item then counts as declared only if the states held it before that second.
func countsAsFirst(a, b *stored.Event) bool {
	return a.At.Before(b.At) || a.At.Equal(b.At) && a.Adds && !b.Adds
}

// noteRead spends someone else's event once a read shows its edit undone. Otherwise last week's edit, or a second
// delivery of it, would allow reverting today's apply, whose own event has yet to arrive.
func noteRead(h stored.ItemHistory, in Input, live drift.Contents) stored.ItemHistory {
	if h.Latest == nil || h.Latest.Spent {
		return h
	}
	latest := *h.Latest
	if in.ReadAt.Before(latest.Shown) || in.ReadAt.Before(latest.At) && latest.ID != in.Cause.EventID {
		return h // the read is too old to say
	}
	if live.Holds(&h.Item) != latest.Adds || isAnotherRule(h, live) {
		latest.Spent = true
	} else if latest.Shown.IsZero() {
		latest.Shown = in.ReadAt
	}
	h.Latest = &latest
	return h
}

// isAnotherRule reports whether the rule that the event added has gone, and the same has been added since. Only
// a repair's read has the IDs to tell.
func isAnotherRule(h stored.ItemHistory, live drift.Contents) bool {
	if !h.Latest.Adds || h.Latest.RuleID == "" || h.Item.Rule == nil {
		return false
	}
	for _, rule := range live.Rules {
		if id := rule.AsStored().ID; rule.Rule == h.Item.Rule.Rule && id != "" && id != h.Latest.RuleID {
			return true
		}
	}
	return false
}

// noteDeclared fixes what was declared before others began to edit the item. A new rule resource is a decision,
// so it ends that, unless Terraform has removed its rule since and the state has yet to say so.
func noteDeclared(h stored.ItemHistory, declared *policy.Declaration) stored.ItemHistory {
	if h.First == nil || declared == nil {
		return h
	}
	key := h.Item.Key()
	switch {
	case h.Declared != nil:
	case h.Terraform != nil && !h.Terraform.Spent:
		h.Declared = new(h.Terraform.Adds)
	case h.Terraform != nil && !h.Terraform.Adds && h.First.Adds && !declared.Requires(key):
		h.Declared = new(false) // the states may have been slow to drop it, but it was gone before the edit
	default:
		h.Declared = new(declared.RequiredBefore(key, h.First.At, h.First.Adds))
	}
	item := declared.Items[key]
	removedSince := h.Terraform != nil && !h.Terraform.Adds && !h.Terraform.Spent && !item.Since.After(h.Terraform.At)
	if item.NewResource && !*h.Declared && !removedSince {
		return accepted(h, declared)
	}
	return h
}

// accepted takes what the states hold now for the declaration.
func accepted(h stored.ItemHistory, declared *policy.Declaration) stored.ItemHistory {
	if h.Latest != nil && h.Latest.Adds == declared.Requires(h.Item.Key()) {
		h.Latest = spent(h.Latest)
	}
	if h.Terraform != nil {
		h.Terraform = spent(h.Terraform)
	}
	h.First, h.Declared = nil, nil
	return h
}

func age(h stored.ItemHistory, now time.Time) time.Duration {
	var newest time.Time
	for _, event := range []*stored.Event{h.Terraform, h.First, h.Latest} {
		if event != nil && event.At.After(newest) {
			newest = event.At
		}
	}
	return now.Sub(newest)
}

// forgetOldEdits keeps every item that is absorbed, or that differs from its declaration.
func forgetOldEdits(history stored.History, in Input) {
	declared := declarationOf(in.Resource)
	var calm []string
	for key, h := range history {
		differs := h.Declared != nil && *h.Declared != in.Resource.Live.Holds(&h.Item)
		switch {
		case differs || isAbsorbed(h, declared) || in.Resource.Status == drift.Unknown && age(h, in.Now) <= editMemory:
		case h.Latest == nil && h.Terraform == nil: // only a page is remembered, and its difference has gone
			delete(history, key)
		case age(h, in.Now) > editMemory || h.Latest == nil && age(h, in.Now) > longestDelivery:
			delete(history, key)
		default:
			if h.Latest == nil {
				h.First, h.Declared = nil, nil
			}
			history[key], calm = h, append(calm, key)
		}
	}
	if len(calm) > mostRemembered {
		slices.Sort(calm)
		slices.SortStableFunc(calm, func(a, b string) int {
			return int(age(history[a], in.Now).Seconds() - age(history[b], in.Now).Seconds())
		})
		for _, key := range calm[mostRemembered:] {
			delete(history, key)
		}
	}
}
