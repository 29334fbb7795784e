package decide

import (
	"maps"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// A call that replaces an interface's groups, or an instance's profile, names what it leaves there and not what it
// changes. Whoever adds one group in the console also sends all the others, an apply's among them. So such a call
// edits only the items in which it differs from what is known to have been there before.
// What is known can be wrong, so lastapply.go has the last word on whether such an edit may be repaired.

// applyCatchUp is how long an apply's event, or else its state, is given to arrive.
const applyCatchUp = 5 * time.Minute

// isReplacement reports whether the call that led to this look is read as such a call. An instance has one profile at
// most, so an apply that gives it one, or takes one off, also says that it has no other.
func (in Input) isReplacement() bool {
	edit := in.Cause.Edits[0]
	return edit.Does == drift.Sets || in.isTerraform() && edit.Item != nil && edit.Item.Profile != ""
}

// editsOfReplacement is editsOf for such a call.
func (c call) editsOfReplacement(edits []drift.Edit, byTerraform bool) (events []itemEvent) {
	named := c.listedBy(edits)
	if len(named) == 0 || !byTerraform && !c.canBeBlamed(named[0]) {
		return nil
	}
	isProfile, items, left := named[0].Group == nil, c.itemsLike(named[0]), c.leftBy(edits)
	for _, item := range named {
		items[item.Key()] = item
	}
	for _, key := range slices.Sorted(maps.Keys(items)) {
		event := stored.Event{ID: c.eventID, At: c.at, Adds: slices.Contains(left, key)}
		// A profile is never sent along: whoever names one has chosen it.
		if event.Adds != c.wasThere(items[key], event.Adds) || isProfile && (event.Adds || byTerraform) {
			events = append(events, itemEvent{item: items[key], Event: event})
		}
	}
	for i := range events {
		events[i].OneOfSeveral = !isProfile && !byTerraform && len(events) > 1
	}
	return events
}

// leftBy gives the keys of the groups that the call left on its interface, or of the profile that it left.
func (c call) leftBy(edits []drift.Edit) (keys []string) {
	if edits[0].Does == drift.Removes {
		return nil
	}
	for _, item := range c.listedBy(edits) {
		keys = append(keys, item.Key())
	}
	return keys
}

// listedBy takes a call that names no interface to mean the primary one, whose groups come first.
func (c call) listedBy(edits []drift.Edit) (items []*drift.Item) {
	for _, edit := range edits {
		if edit.Item == nil {
			continue
		}
		switch group := edit.Item.Group; {
		case group == nil || group.Interface != "":
			items = append(items, edit.Item)
		case len(c.live.Groups) > 0:
			items = append(items, &drift.Item{Group: &drift.Membership{Interface: c.live.Groups[0].Interface, ID: group.ID}})
		}
	}
	return items
}

// canBeBlamed reports whether enough is known of the time before someone's call to say what it changed. That is
// worked out once, since a repair changes what is known.
func (c call) canBeBlamed(listed *drift.Item) bool {
	for _, h := range c.history {
		if h.First != nil && h.First.ID == c.eventID || h.Latest != nil && h.Latest.ID == c.eventID {
			return false
		}
	}
	if listed.Group == nil {
		return true
	}
	if c.declared == nil || c.declared.Incomplete || c.declared.Lists[listed.Group.Interface] == (policy.Holder{}) {
		return false
	}
	return slices.ContainsFunc(c.everDeclared(), func(d policy.Declared) bool {
		return d.Interface == listed.Group.Interface && d.Since.Before(c.at)
	})
}

func (c call) everDeclared() []policy.Declared {
	if c.declared == nil {
		return nil
	}
	return slices.AppendSeq(slices.Clone(c.declared.Former), maps.Values(c.declared.Items))
}

// itemsLike gives, by key, every known group of the same interface or, for a profile, every known profile.
func (c call) itemsLike(like *drift.Item) map[string]*drift.Item {
	items := map[string]*drift.Item{}
	consider := func(item *drift.Item) {
		if item.SharesPlaceWith(like) {
			items[item.Key()] = item
		}
	}
	for _, declared := range c.everDeclared() {
		consider(drift.CarriedItem(declared))
	}
	for _, key := range slices.Sorted(maps.Keys(c.history)) {
		consider(new(c.history[key].Item))
	}
	return items
}

// wasThere reports whether the instance had the item right before the call: by the events, by an earlier read, or
// else by the states. Where they cannot tell, it is as the call left it.
func (c call) wasThere(item *drift.Item, isListed bool) bool {
	key := item.Key()
	h := c.history[key]
	isEarlier := func(event *stored.Event) bool { return event != nil && !event.At.After(c.at) }
	if isEarlier(h.Latest) && !h.Latest.Spent {
		return h.Latest.Adds
	}
	if was, isSeen := c.seenBefore(key); isSeen {
		return was
	}
	switch {
	case isEarlier(h.Latest) && h.First != nil:
		return !h.Latest.Adds // it has been undone
	case isEarlier(h.First):
		return h.First.Adds
	case isEarlier(h.Terraform) && !h.Terraform.Spent:
		return h.Terraform.Adds
	case c.declared == nil:
		return false
	case c.declared.Items[key].Optional:
		return isListed
	}
	return c.declared.RequiredBefore(key, c.at, true)
}

// seenBefore goes by a finding that is older than the call.
func (c call) seenBefore(key string) (wasThere, isSeen bool) {
	if c.incident == nil {
		return false, false
	}
	for _, sighting := range c.incident.Seen {
		for _, difference := range differencesOf(sighting.Finding) {
			if difference.item.Key() == key && sighting.First.At.Before(c.at) {
				return difference.Adds, true
			}
		}
	}
	return false, false
}

// onlySentAlong reports whether the one call that was blamed for a group's change agrees with Terraform's event, which
// has come late. If the blame stayed, the apply's own state would be taken for a refresh that absorbed an edit.
func onlySentAlong(h stored.ItemHistory) bool {
	isOneCall := h.First != nil && h.Latest != nil && h.First.ID == h.Latest.ID
	return h.Item.Group != nil && isOneCall && h.Latest.Adds == h.Terraform.Adds
}

// waitsUntil is when an edit that is one of several may be undone. By then the event or the state of an apply whose
// change it only carried along has come. It is zero if there is nothing to wait for.
func waitsUntil(h stored.ItemHistory, now time.Time) time.Time {
	if h.Latest == nil || !h.Latest.OneOfSeveral || now.Sub(h.Latest.At) >= applyCatchUp {
		return time.Time{}
	}
	return h.Latest.At.Add(applyCatchUp)
}
