package decide

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// ObserveRegion does what is owed once for all the resources that a run has read: it watches their tags and, for
// a whole region, records the audit. in.Resource stands for the region, and is unread if the listing failed.
func ObserveRegion(before *stored.Region, in Input, resources []drift.Resource) *stored.Region {
	state := stored.Clone(before)
	watchTags(state, in, resources)
	if in.WholeRegion {
		state.Audit = auditAfter(state.Audit, in, resources)
		pageIfDue(&state.Common, in, track(&state.Common, in, nil))
	}
	prepareOutbox(&state.Common, in)
	return state
}

func auditAfter(earlier *stored.Audit, in Input, resources []drift.Resource) *stored.Audit {
	var audit stored.Audit
	if earlier != nil {
		audit = *earlier
	}
	if audit.Error = in.Resource.Error; !in.Resource.Unread {
		audit.Complete, audit.Summary = in.Now, drift.Summarize(resources)
	}
	return &audit
}

// watchTags pages when a tag change has taken a group out of an entry or a guardrail.
func watchTags(state *stored.Region, in Input, resources []drift.Resource) {
	keys, known := in.Policy.TagKeys(), state.Tags
	if known == nil || !slices.Equal(known.Keys, keys) {
		known = &stored.TagMemory{}
	}
	next := &stored.TagMemory{Keys: keys, Groups: map[string]map[string]string{}}
	if !in.WholeRegion || in.Resource.Unread {
		maps.Copy(next.Groups, known.Groups)
	}
	for _, resource := range resources {
		if resource.Live.Tags == nil || len(keys) == 0 {
			continue
		}
		tags := maps.Clone(resource.Live.Tags)
		maps.DeleteFunc(tags, func(key, _ string) bool { return !slices.Contains(keys, key) })
		next.Groups[resource.ID] = tags
		if earlier, remembered := known.Groups[resource.ID]; remembered {
			pageLostCover(&state.Common, in, resource, earlier, "took")
		} else if len(in.Cause.TagKeys) > 0 {
			pageLostCover(&state.Common, in, resource, tagsBeforeEvent(tags, keys, in.Cause.TagKeys), "may have taken")
		}
	}
	if state.Tags = next; len(next.Groups) == 0 {
		state.Tags = nil
	}
}

// tagsBeforeEvent gives a group's earlier tags as far as they can be told from the keys that an event changed.
func tagsBeforeEvent(tags map[string]string, watched, changed []string) map[string]string {
	earlier := maps.Clone(tags)
	for _, key := range watched {
		if slices.Contains(changed, key) || slices.Contains(changed, "*") {
			earlier[key] = policy.ForgottenValue
		}
	}
	return earlier
}

func pageLostCover(state *stored.Common, in Input, resource drift.Resource, earlier map[string]string, verb string) {
	if maps.Equal(earlier, resource.Live.Tags) {
		return
	}
	group := policy.Subject{
		ID: resource.ID, Name: resource.Name, VPC: resource.VPC, Account: resource.Account, Region: resource.Region,
		Tags: resource.Live.Tags,
	}
	if lost := in.Policy.LostCover(group, earlier, in.Now); len(lost) > 0 {
		record := in.newRecord(state, drift.CoverLost, resource)
		record.Target, record.Incident = resource.Target(), ""
		record.Detail = "a tag change " + verb + " it out of " + strings.Join(lost, " and ")
		page(state, record)
	}
}
