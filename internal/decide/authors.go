package decide

import (
	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// Authors says who is behind each rule or role, given the record and the event that led to the look. A kind asks
// before it compares, and the next decision on the record comes to the same history and saves it.
func Authors(state *stored.Resource, in Input, declared *policy.Declaration, live drift.Contents) drift.Authorship {
	history, applies := nextHistory(state, in, declared, live), nextApplies(state.Applies, in, live)
	authors := make(drift.Authorship, len(history))
	for key, h := range history {
		authors[key] = drift.Author{
			Item: h.Item, Declared: h.Declared, Absorbed: isAbsorbed(h, declared),
			EditStands:  editStands(h, history) && !mayBeFromApply(applies, h, live.Holds(&h.Item)),
			ByTerraform: h.Terraform != nil && h.Latest == nil, WaitsUntil: waitsUntil(h, in.Now),
		}
	}
	return authors
}

// editStands reports whether someone else's edit explains how the item is now, and no event of Terraform's may do so too.
func editStands(h stored.ItemHistory, history stored.History) bool {
	return h.Latest != nil && !h.Latest.Spent && !applyMayExplain(h, history)
}

// applyMayExplain reports whether reverting someone else's edit could revert an apply as well. It could if Terraform
// made the same change and the states have yet to show it. It could also if, since a removal, Terraform has changed a rule
// that could not be told: the apply may first have put the removed one back.
func applyMayExplain(h stored.ItemHistory, history stored.History) bool {
	if h.Latest == nil {
		return false
	}
	if h.Terraform != nil && !h.Terraform.Spent && h.Terraform.Adds == h.Latest.Adds {
		return true
	}
	if h.Latest.Adds {
		return false
	}
	for _, other := range history {
		if !other.ReplacedUnknownAt.Before(h.Latest.At) {
			return true
		}
	}
	return false
}
