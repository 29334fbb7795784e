package stored

import (
	"time"

	"holdfast/internal/drift"
)

// History is who has edited the rules or the role of a resource that Terraform governs, by drift.Item.Key.
type History map[string]ItemHistory

// ItemHistory is the events on one rule or role that still matter. Each pointer may be nil, and is replaced, never
// changed.
type ItemHistory struct {
	Item drift.Item `json:"item"`
	// Terraform is Terraform's latest event on it.
	Terraform *Event `json:"terraform,omitempty"`
	// First and Latest are the earliest and the latest of other people's events since. Where a difference has paged
	// and no event explains it, First stands for that page.
	First  *Event `json:"first,omitempty"`
	Latest *Event `json:"latest,omitempty"`
	// Declared says whether the states required the item at First. It is nil until they can be read.
	Declared *bool `json:"declared,omitempty"`
	// ReplacedUnknownAt is when Terraform last made the rule by a change in place, out of one that could not be told.
	ReplacedUnknownAt time.Time `json:"replaced_unknown_at,omitzero"`
}

// Event is one call's edit of an item.
type Event struct {
	ID string    `json:"id,omitempty"`
	At time.Time `json:"at"`
	// Adds is false for a removal.
	Adds   bool   `json:"adds,omitempty"`
	RuleID string `json:"rule_id,omitempty"`
	// Shown is when a read began that showed the edit.
	Shown time.Time `json:"shown,omitzero"`
	// Spent means, for someone else's event, that a read has shown its edit undone or that the edit has become the
	// declaration. For Terraform's it means that the states have caught up with it.
	Spent bool `json:"spent,omitempty"`
	// OneOfSeveral means that the call set a whole list of groups, which differed from what was known in more than this.
	OneOfSeveral bool `json:"one_of_several,omitempty"`
	// Guessed means that a change in place is taken to have removed the rule only because no other rule was missing.
	Guessed bool `json:"guessed,omitempty"`
}

// Apply is a call of Terraform's that set an interface's groups, or an instance's profile.
type Apply struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Interface is empty for the profile.
	Interface string `json:"interface,omitempty"`
	// Left holds the drift.Item.Key of all that the call left there.
	Left []string `json:"left,omitempty"`
}
