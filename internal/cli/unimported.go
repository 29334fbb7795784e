package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/parallel"
	"holdfast/internal/phrase"
	"holdfast/internal/ruleset"
	"holdfast/internal/state"
)

// unimported is a rule that a repair restored for a rule resource, under a new ID that no state holds. Once a failed
// apply or `state rm` drops that resource, the rule looks hand-made, though the configuration still declares it.
type unimported struct {
	rule            ruleset.Permission
	address, record string
}

func (u unimported) reason() string {
	return fmt.Sprintf("Holdfast restored it for %s, which has yet to be imported: `holdfast history %s` has the steps", u.address, u.record)
}

func (u unimported) explains(f drift.Finding) bool {
	return f.Type == drift.UnexpectedRule && f.Rule.Rule == u.rule.Rule
}

// recentRepairs is how far back a group's journal is searched for the repair that restored a rule.
const recentRepairs = 20

// spareUnimported withholds the revoke of each unimported rule.
func (r resourceReader) spareUnimported(ctx context.Context, resources []drift.Resource) error {
	return parallel.Each(parallelWork, len(resources), func(i int) error {
		group := &resources[i]
		rules, err := r.findUnimported(ctx, group)
		for _, u := range rules {
			key := group.Findings[slices.IndexFunc(group.Findings, u.explains)].Key()
			for j, action := range group.Actions {
				if action.Outcome == drift.Planned && slices.Contains(action.Findings, key) {
					group.Actions[j].Withhold(drift.HeldByNeed, u.reason(), time.Time{})
				}
			}
		}
		return err
	})
}

// findUnimported looks among the group's unexpected rules. With an error, it gives those that may be unimported.
func (r resourceReader) findUnimported(ctx context.Context, group *drift.Resource) ([]unimported, error) {
	isUnexpected := func(f drift.Finding) bool { return f.Type == drift.UnexpectedRule }
	if r.State == nil || !group.HasTerraformEntry() || !slices.ContainsFunc(group.Findings, isUnexpected) {
		return nil, nil
	}
	repairs, err := r.State.History(ctx, state.Query{Resource: group.ID, Types: []drift.RecordType{drift.Repair}, Limit: recentRepairs})
	found := slices.DeleteFunc(restoredByID(repairs), func(u unimported) bool { return !slices.ContainsFunc(group.Findings, u.explains) })
	if len(found) == 0 || err != nil {
		return found, err
	}
	// The same rule under another ID is someone's later edit.
	live, err := r.groups(group.Account, group.Region).WithIDs(ctx, group.ID, group.Live.Rules)
	if err != nil {
		return found, err
	}
	return slices.DeleteFunc(found, func(u unimported) bool {
		return !slices.ContainsFunc(live, func(rule ruleset.Permission) bool {
			return rule.Rule == u.rule.Rule && rule.AsStored().ID == u.rule.AsStored().ID
		})
	}), nil
}

// restoredByID gives the rules that the repairs put back for resources that Terraform knows by a rule's ID.
func restoredByID(repairs []drift.Record) (restored []unimported) {
	for _, repair := range repairs {
		if repair.Resource == nil {
			continue
		}
		providers := repair.Resource.Actions.Providers()
		for _, f := range repair.Resource.Findings {
			if f.Type != drift.MissingRule || !phrase.IsRuleByID(f.Address) {
				continue
			}
			if action := providers[f.Rule.String()]; action != nil && action.Made() {
				restored = append(restored, unimported{*action.After.Rule, f.Address, repair.ID})
			}
		}
	}
	return restored
}
