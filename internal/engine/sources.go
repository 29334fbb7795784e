package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"holdfast/internal/decide"
	"holdfast/internal/drift"
	"holdfast/internal/parallel"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// SourceChange is where one source has changed something.
type SourceChange struct {
	Spec   *policy.SourceSpec
	Places []policy.Place
}

// NoteSources pages for those of the sources that are newly broken or mended, and says where each has changed since
// it was last noted.
func (e *Engine) NoteSources(
	ctx context.Context, cause drift.Cause, current *policy.Policy, sources []*policy.LoadedSource,
) (all Result, changes []SourceChange) {
	results := make([]Result, len(sources))
	changes = make([]SourceChange, len(sources))
	_ = parallel.Each(e.Parallel, len(sources), func(i int) error {
		change := &changes[i]
		change.Spec = sources[i].Spec
		request := Request{Target: drift.Target{Source: change.Spec.Name}, Policy: current, Cause: cause}
		results[i] = changeRecord(ctx, e, request, func(record *stored.Source, in decide.Input) (*stored.Source, *drift.Record) {
			record, places := decide.NoteSource(record, in, sources[i])
			change.Places = append(change.Places, places...) // after a lost reply, the second try finds no change
			return record, nil
		})
		return nil
	})
	for _, result := range results {
		all.add(result)
	}
	return all, changes
}

func (e *Engine) forgetSources(ctx context.Context, request Request, earlier []string) (all Result) {
	for _, name := range earlier {
		if slices.ContainsFunc(request.Policy.Sources, func(spec *policy.SourceSpec) bool { return spec.Name == name }) {
			continue
		}
		request.Target = drift.Target{Source: name}
		all.add(changeRecord(ctx, e, request, func(record *stored.Source, in decide.Input) (*stored.Source, *drift.Record) {
			return decide.ForgetSource(record, in), nil
		}))
	}
	return all
}

// Accept takes a resource's absorbed changes as declared. The result's Done is the journal record of that, and its
// resource is as a look found it afterwards. It gives ErrNothingToAccept where there is none.
func (e *Engine) Accept(
	ctx context.Context, target drift.Target, current *policy.Policy, by *drift.Actor, reason string,
) Result {
	request := Request{Target: target, Policy: current, Cause: byCommand(by)}
	r := e.begin(request)
	resources := r.inspect(ctx)
	switch {
	case len(resources) == 0:
		return Result{Err: fmt.Errorf("%s: %w", target, ErrNothingToAccept)}
	case resources[0].Status == drift.Unknown:
		return Result{Err: errors.New(resources[0].Error)}
	}
	request.Target = resources[0].Target()
	result := changeRecord(ctx, e, request, func(record *stored.Resource, in decide.Input) (*stored.Resource, *drift.Record) {
		in.Resource, in.ReadAt = resources[0], r.readAt
		return decide.Accept(record, in, reason)
	})
	switch {
	case result.Err != nil:
	case result.Done == nil:
		result.Err = fmt.Errorf("%s: %w", target, ErrNothingToAccept)
	default:
		after := e.Observe(ctx, request)
		result.Resources = after.Resources
		result.add(after)
	}
	return result
}
