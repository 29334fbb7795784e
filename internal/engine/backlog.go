package engine

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/decide"
	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

// shareAllowance gives the guardrails' allowance to the worst violations first, where a run has found several.
// It says how much of the allowance each resource is to find used.
func (r *run) shareAllowance(ctx context.Context, resources []drift.Resource) map[drift.Target]stored.Window {
	var candidates []decide.Candidate
	for _, resource := range resources {
		if slices.ContainsFunc(resource.Actions, func(a drift.Action) bool { return a.Guardrail }) {
			candidates = append(candidates, decide.Candidate{Resource: resource})
		}
	}
	if len(candidates) < 2 {
		return nil
	}
	limits := r.limitsOn(ctx, candidates[0].Resource)
	r.each(len(candidates), func(i int) {
		candidate := &candidates[i]
		document, _ := r.documents.resource(ctx, candidate.Resource.Target()) // observe reports the error
		candidate.State, candidate.Limits = document.Record, limits
		candidate.Resource = decide.Preview(document.Record, r.input(candidate.Resource, limits)).Resource
	})
	candidates = decide.TakeTurns(candidates)
	used := map[drift.Target]stored.Window{}
	for i, prospect := range decide.Forecast(candidates, r.input(drift.Resource{}, decide.Limits{})) {
		used[candidates[i].Resource.Target()] = prospect.Budget.Allowance
		r.facts.BacklogRemains = r.facts.BacklogRemains || prospect.WaitsForAllowance
	}
	return used
}

// requestAudit asks the caller to queue an audit of the region if a decision wants one, and no other run has.
func (r *run) requestAudit(ctx context.Context) {
	if r.auditAfter.IsZero() {
		return
	}
	var at time.Time
	_, err := state.Change(ctx, r.State, r.RegionScope(), func(record *stored.Region) (*stored.Region, error) {
		record, at = decide.RequestAudit(record, r.input(drift.Resource{}, decide.Limits{}), r.auditAfter)
		return record, nil
	})
	if r.fail(err); err == nil {
		r.result.Audit = at
	}
}

// CountWithinLimits says how many of an account's resources the functions would repair in full if they came to
// them now. The resources are from a Check under the same policy.
func (e *Engine) CountWithinLimits(ctx context.Context, current *policy.Policy, resources []drift.Resource) (int, error) {
	r := e.begin(Request{Policy: current, Cause: drift.Cause{Trigger: drift.ByPolicyChange, Look: 1}})
	resources = slices.Clone(resources)
	sortWorstFirst(resources)
	candidates := make([]decide.Candidate, len(resources))
	r.each(len(resources), func(i int) {
		document, err := loadOnce[*stored.Resource](ctx, r.documents, resources[i].Target())
		r.fail(err)
		limits := r.limitsOn(ctx, resources[i])
		candidates[i] = decide.Candidate{State: document.Record, Resource: resources[i], Limits: limits}
	})
	count := 0
	for _, prospect := range decide.Forecast(candidates, r.input(drift.Resource{}, decide.Limits{})) {
		if !prospect.Held {
			count++
		}
	}
	return count, r.result.Err
}

func sortWorstFirst(resources []drift.Resource) {
	slices.SortStableFunc(resources, func(a, b drift.Resource) int { return drift.WorstFirst(&a, &b) })
}
