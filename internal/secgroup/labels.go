package secgroup

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

func (c *comparison) misdescribed(live ruleset.Permission, desired policy.Desired) bool {
	return c.entry != nil && desired.Spec.Description != nil && *desired.Spec.Description != live.Description
}

func (c *comparison) findDescription(live ruleset.Permission, desired policy.Desired) {
	mended := live
	mended.Description = *desired.Spec.Description
	c.findAndMend(drift.Finding{
		Type: drift.WrongDescription, Policy: desired.Spec.At.FileLine(), Rule: &live, Desired: mended.Description, Live: live.Description,
	}, &drift.Item{Rule: &live}, &drift.Item{Rule: &mended})
}

func (c *comparison) compareTags() {
	for _, key := range slices.Sorted(maps.Keys(c.entry.Tags)) {
		desired := c.entry.Tags[key]
		live, present := c.group.Tags[key]
		if present && live == desired {
			continue
		}
		var before *drift.Item
		if present {
			before = &drift.Item{Tag: &drift.Tag{Key: key, Value: live}}
		}
		c.findAndMend(drift.Finding{Type: drift.WrongTag, Policy: c.entry.At.FileLine(), Tag: key, Desired: desired, Live: live},
			before, &drift.Item{Tag: &drift.Tag{Key: key, Value: desired}})
		if lost := c.lostBySourceTags(); len(lost) > 0 {
			reason := "the entry's tags would take the group out of " + strings.Join(lost, " and ") + ", which a source may not do"
			c.resource.Actions[len(c.resource.Actions)-1].Withhold(drift.HeldByPolicy, reason, time.Time{})
		}
	}
}

// lostBySourceTags names the guardrails and entries that the group would escape once it had a source's tags.
func (c *comparison) lostBySourceTags() []string {
	if c.entry.Source == nil {
		return nil
	}
	tagged := c.group.Subject
	tagged.Tags = map[string]string{}
	maps.Copy(tagged.Tags, c.group.Tags)
	maps.Copy(tagged.Tags, c.entry.Tags)
	return c.Policy.LostCover(tagged, c.group.Tags, c.Now)
}

// findAndMend adds a finding that does not bear on traffic, with its action.
func (c *comparison) findAndMend(finding drift.Finding, before, after *drift.Item) {
	finding.Severity, finding.Effect = policy.Low, drift.NoEffect
	action := drift.NewAction(before, after)
	action.Mode, action.Findings = c.entry.Mode, []string{finding.Key()}
	c.resource.Findings, c.resource.Actions = append(c.resource.Findings, finding), append(c.resource.Actions, action)
}
