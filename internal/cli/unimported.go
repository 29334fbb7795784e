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
	return fmt.Sprintf("Holdfast restored it for %s, which no state holds now: import it as `holdfast history %s` says, or remove it by hand",
		u.address, u.record)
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
		k.spare(ctx, &resources[i])
		return nil
	})
	return resources
}

func (k sparingKind) spare(ctx context.Context, group *drift.Resource) {
	rules, err := k.reader.findUnimported(ctx, group)
	for i, action := range group.Actions {
		if action.Type != drift.Revoke || action.Guardrail {
			continue
		}
		at := slices.IndexFunc(rules, func(u unimported) bool { return u.rule.Rule == action.Before.Rule.Rule })
		if at >= 0 {
			group.Actions[i].Withhold(drift.HeldByNeed, rules[at].reason(), time.Time{})
		} else if err != nil {
			reason := "Holdfast cannot use its own state, so it cannot tell whether it restored this rule itself: " + err.Error()
			group.Actions[i].Withhold(drift.HeldByState, reason, time.Time{})
		}
	}
}

// findUnimported looks among the group's offending rules that its states do not declare. An error means that the
// journal could not be read whole, so there may be more.
func (r resourceReader) findUnimported(ctx context.Context, group *drift.Resource) ([]unimported, error) {
	if r.State == nil || !group.HasTerraformEntry() || !slices.ContainsFunc(group.Findings, isOffendingRule) {
		return nil, nil
	}
	repairs, unread := r.State.History(ctx, state.Query{Resource: group.ID, Types: []drift.RecordType{drift.Repair}, Limit: recentRepairs})
	found := slices.DeleteFunc(restoredByID(repairs), func(u unimported) bool {
		return !slices.ContainsFunc(group.Findings, u.explains) || group.Entry.From().Terraform.Requires(u.rule.String())
	})
	if len(found) == 0 {
		return nil, unread
	}
	// The same rule under another ID is someone's later edit. Without the IDs, it may be either.
	live, err := r.groups(group.Account, group.Region).WithIDs(ctx, group.ID, group.Live.Rules)
	return slices.DeleteFunc(found, func(u unimported) bool {
		return err == nil && !slices.ContainsFunc(live, func(rule ruleset.Permission) bool {
			return rule.Rule == u.rule.Rule && rule.AsStored().ID == u.rule.AsStored().ID
		})
	}), unread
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
