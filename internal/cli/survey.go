package cli

import (
	"context"
	"fmt"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/kinds"
	"holdfast/internal/parallel"
	"holdfast/internal/policy"
)

// targets gives every place in scope where the resource, or with no key every resource of the kind, could be.
func (s site) targets(ctx context.Context, wanted selection) (targets []drift.Target, err error) {
	places, err := s.scope.Audits(ctx)
	for _, place := range places {
		if !wanted.kind.Global || s.scope.Leads(place) {
			targets = append(targets, wanted.in(place.Account, place.Region))
		}
	}
	return targets, err
}

// survey checks the IDs or, with none, everything in scope. The resources stand even where the error is set:
// it then tells of state that could not be read.
func (a *app) survey(ctx context.Context, s site, request engine.Request, ids []string) ([]drift.Resource, error) {
	wanted, err := a.wanted(s, request.Policy, ids)
	if err != nil {
		return nil, err
	}
	var all []drift.Target
	for _, one := range wanted {
		targets, err := s.targets(ctx, one)
		if err != nil {
			return nil, err
		}
		all = append(all, targets...)
	}
	results, err := a.checkEach(ctx, s, request, all)
	var resources []drift.Resource
	listed := map[drift.Target]bool{}
	for _, one := range wanted {
		found := one.key == ""
		for i, target := range all {
			for _, resource := range results[i] {
				if target.Kind != one.kind.Name || target.Key != one.key || resource.IsNotFound() {
					continue
				}
				if found = true; !listed[resource.Target()] {
					resources, listed[resource.Target()] = append(resources, resource), true
				}
			}
		}
		if !found && one.kind.IDs.IsShared(one.key) {
			a.hint("No %s in scope uses %s.", one.kind.Name.Noun(), one.key)
		} else if !found {
			resources = append(resources, notFound(one))
		}
	}
	return resources, err
}

func notFound(wanted selection) drift.Resource {
	resource := drift.NotFound(wanted.in("", ""))
	resource.Error += " in the accounts and regions in scope"
	if hint := wanted.kind.IDs.NameHint; hint != "" {
		resource.Error += " (" + hint + ")"
	}
	return resource
}

func (a *app) wanted(s site, current *policy.Policy, ids []string) (wanted []selection, err error) {
	if len(ids) == 0 {
		return a.everyKind(s, current), nil
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		one, err := parseID(id)
		if err != nil {
			return nil, err
		}
		if !s.holds(one.kind.Name) {
			return nil, fmt.Errorf("%q is not a group's ID or VPC-ID/NAME, and a snapshot holds only security groups", id)
		}
		wanted = append(wanted, one)
	}
	return wanted, nil
}

func (a *app) everyKind(s site, current *policy.Policy) (wanted []selection) {
	for _, kind := range kinds.All {
		switch {
		case !kind.WorthReading(current):
		case !s.holds(kind.Name):
			a.hint("A snapshot holds no %ss, so their entries are not checked.", kind.Name.Noun())
		default:
			wanted = append(wanted, selection{kind: kind})
		}
	}
	return wanted
}

func (a *app) checkEach(ctx context.Context, s site, request engine.Request, targets []drift.Target) ([][]drift.Resource, error) {
	results := make([][]drift.Resource, len(targets))
	step := a.progress("Checking", len(targets))
	return results, parallel.Each(parallelWork, len(targets), func(i int) error {
		defer step()
		one := request
		one.Target = targets[i]
		result := s.Check(ctx, one)
		results[i] = result.Resources
		return result.Err
	})
}
