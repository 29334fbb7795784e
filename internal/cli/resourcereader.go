package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/cloud"
	"holdfast/internal/decide"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/kinds"
	"holdfast/internal/parallel"
	"holdfast/internal/policy"
	"holdfast/internal/secgroup"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

var byCommand = drift.Cause{Trigger: drift.ByCommand, Look: 1}

// resourceReader reads the resources in scope, from live AWS or from a snapshot, and compares them with a policy.
type resourceReader struct {
	*engine.Engine
	scope  *cloud.Scope
	groups func(account, region string) secgroup.Kind
	// isSnapshot means that there are only security groups, and no state.
	isSnapshot bool
	term       *terminal
}

func (r resourceReader) canRead(kind drift.Kind) bool {
	return !r.isSnapshot || kind == drift.SecurityGroup
}

// checkIDs checks the IDs or, with none, everything in scope. The resources stand even where the error is set:
// it then tells of state that could not be read.
func (r resourceReader) checkIDs(ctx context.Context, request engine.Request, ids []string) ([]drift.Resource, error) {
	wanted, err := r.selections(request.Policy, ids)
	if err != nil {
		return nil, err
	}
	var all []drift.Target
	for _, one := range wanted {
		targets, err := r.targets(ctx, one)
		if err != nil {
			return nil, err
		}
		all = append(all, targets...)
	}
	results, err := r.checkEach(ctx, request, all)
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
			r.term.hint("No %s in scope uses %s.", one.kind.Name.Noun(), one.key)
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

// targets gives every place in scope where the resource, or with no key every resource of the kind, could be.
func (r resourceReader) targets(ctx context.Context, wanted selection) (targets []drift.Target, err error) {
	places, err := r.scope.Audits(ctx)
	for _, place := range places {
		if !wanted.kind.Global || r.scope.Leads(place) {
			targets = append(targets, wanted.in(place.Account, place.Region))
		}
	}
	return targets, err
}

func (r resourceReader) selections(current *policy.Policy, ids []string) (wanted []selection, err error) {
	if len(ids) == 0 {
		return r.everyKind(current), nil
	}
	for _, id := range sortedSet(ids) {
		one, err := parseID(id)
		if err != nil {
			return nil, err
		}
		if !r.canRead(one.kind.Name) {
			return nil, fmt.Errorf("%q is not a group's ID or VPC-ID/NAME, and a snapshot holds only security groups", id)
		}
		wanted = append(wanted, one)
	}
	return wanted, nil
}

func (r resourceReader) everyKind(current *policy.Policy) (wanted []selection) {
	for _, kind := range kinds.All {
		switch {
		case !kind.WorthReading(current):
		case !r.canRead(kind.Name):
			r.term.hint("A snapshot holds no %ss, so their entries are not checked.", kind.Name.Noun())
		default:
			wanted = append(wanted, selection{kind: kind})
		}
	}
	return wanted
}

func (r resourceReader) checkEach(ctx context.Context, request engine.Request, targets []drift.Target) ([][]drift.Resource, error) {
	results := make([][]drift.Resource, len(targets))
	step := r.term.progress("Checking", len(targets))
	return results, parallel.Each(parallelWork, len(targets), func(i int) error {
		defer step()
		one := request
		one.Target = targets[i]
		result := r.Check(ctx, one)
		results[i] = result.Resources
		return result.Err
	})
}

// inquiryAbout has what the state remembers of the group.
func (r resourceReader) inquiryAbout(
	ctx context.Context, current *policy.Policy, target drift.Target, now time.Time,
) (_ drift.Inquiry, err error) {
	remembered := state.Blank[*stored.Resource](target)
	if r.State != nil {
		remembered, err = state.Load[*stored.Resource](ctx, r.State, target)
	}
	return drift.Inquiry{
		Target: target, Policy: current, Now: now,
		Leases: func(string) []drift.Lease { return remembered.Record.Leases },
		Authors: func(_ string, declared *policy.Declaration, live drift.Contents) drift.Authorship {
			in := decide.Input{Now: now, ReadAt: now}
			in.Policy, in.Cause = current, byCommand
			return decide.Authors(remembered.Record, in, declared, live)
		},
	}, err
}

// missingError means that every place was read, and none holds the resource.
type missingError struct{ error }

// findLive gives the resource from each place that holds it or, if there is none, why not.
func (r resourceReader) findLive(ctx context.Context, id string) (found []drift.Resource, err error) {
	if err := checkNamesOneResource(id); err != nil {
		return nil, err
	}
	resources, err := r.checkIDs(ctx, engine.Request{Policy: &policy.Policy{}, Cause: byCommand}, []string{id})
	for _, resource := range resources {
		switch {
		case resource.Live.Exists:
			found = append(found, resource)
		case resource.Unread:
			err = fmt.Errorf("%s: %s", id, resource.Error)
		case err == nil:
			err = missingError{fmt.Errorf("%s: %s", id, cmp.Or(resource.Error, "it does not exist"))}
		}
	}
	return found, err
}

func onlyTarget(id string, found []drift.Resource) (drift.Target, error) {
	if len(found) == 1 {
		return found[0].Target(), nil
	}
	places := make([]string, len(found))
	for i := range found {
		places[i] = found[i].Account + " " + found[i].Region
	}
	slices.Sort(places)
	return drift.Target{}, fmt.Errorf("%s is in several places (%s): give --account and --region", id, strings.Join(places, ", "))
}
