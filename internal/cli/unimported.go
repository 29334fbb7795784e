package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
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
	return isOffendingRule(f) && f.Rule.Rule == u.rule.Rule
}

func isOffendingRule(f drift.Finding) bool {
	return f.Type == drift.UnexpectedRule || f.Type == drift.Violation
}

// recentRepairs is how far back a group's journal is searched for the repair that restored a rule.
const recentRepairs = 20

// spareUnimported makes every plan from now on withhold the revoke of an unimported rule, unless a guardrail asks for it.
func (r resourceReader) spareUnimported() {
	kindOf := r.KindOf
	r.KindOf = func(target drift.Target) engine.Kind { return sparingKind{kindOf(target), r} }
}

// sparingKind withholds a revoke before it can be paired with an add, so that the add still goes ahead.
type sparingKind struct {
	engine.Kind
	reader resourceReader
}

func (k sparingKind) Inspect(ctx context.Context, inquiry drift.Inquiry) []drift.Resource {
	resources := k.Kind.Inspect(ctx, inquiry)
	_ = parallel.Each(parallelWork, len(resources), func(i int) error {
		group := &resources[i]
		for _, u := range k.reader.findUnimported(ctx, group) {
			for j, action := range group.Actions {
				if action.Type == drift.Revoke && !action.Guardrail && action.Before.Rule.Rule == u.rule.Rule {
					group.Actions[j].Withhold(drift.HeldByNeed, u.reason(), time.Time{})
				}
			}
		}
		return nil
	})
	return resources
}

// findUnimported looks among the group's offending rules that its states do not declare.
func (r resourceReader) findUnimported(ctx context.Context, group *drift.Resource) []unimported {
	if r.State == nil || !group.HasTerraformEntry() || !slices.ContainsFunc(group.Findings, isOffendingRule) {
		return nil
	}
	// A damaged record leaves the whole ones, and a state that cannot be reached stops every repair by itself.
	repairs, _ := r.State.History(ctx, state.Query{Resource: group.ID, Types: []drift.RecordType{drift.Repair}, Limit: recentRepairs})
	found := slices.DeleteFunc(restoredByID(repairs), func(u unimported) bool {
		return !slices.ContainsFunc(group.Findings, u.explains) || group.Entry.From().Terraform.Requires(u.rule.String())
	})
	if len(found) == 0 {
		return nil
	}
	// The same rule under another ID is someone's later edit. Without the IDs, it may be either.
	live, err := r.groups(group.Account, group.Region).WithIDs(ctx, group.ID, group.Live.Rules)
	if err != nil {
		return found
	}
	return slices.DeleteFunc(found, func(u unimported) bool {
		return !slices.ContainsFunc(live, func(rule ruleset.Permission) bool {
			return rule.Rule == u.rule.Rule && rule.AsStored().ID == u.rule.AsStored().ID
		})
	})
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
