package policy

import (
	"maps"
	"slices"
	"time"
)

// ForgottenValue stands for a tag's earlier value where that is not known. It fits any pattern.
const ForgottenValue = "\x00"

// LostCover names the entries and guardrails that covered a group with its earlier tags, and no longer do.
func (p *Policy) LostCover(group Subject, earlierTags map[string]string, now time.Time) []string {
	before, surely := group, group
	before.Tags, surely.Tags = earlierTags, maps.Clone(earlierTags)
	maps.DeleteFunc(surely.Tags, func(_, value string) bool { return value == ForgottenValue })

	var lost []string
	entries := p.EntriesFor(group)
	for _, entry := range p.EntriesFor(before) {
		// An entry from Terraform is made anew for each look-up, so entries are told apart by their place.
		if !slices.ContainsFunc(entries, func(e *GroupEntry) bool { return e.At == entry.At && e.Source == entry.Source }) {
			lost = append(lost, "the entry at "+entry.At.FileLine())
		}
	}
	for _, g := range p.Guardrails {
		covered := g.Match.Selects(before) && g.Exempts(surely, now) == nil
		if covered && (!g.Match.Selects(group) || g.Exempts(group, now) != nil) {
			lost = append(lost, "guardrail "+g.Name)
		}
	}
	return lost
}
