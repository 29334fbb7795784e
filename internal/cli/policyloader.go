package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"holdfast/internal/cloud"
	"holdfast/internal/policy"
	"holdfast/internal/policysource"
)

// policyLoader reads the policy that --policies or HOLDFAST_POLICIES names, with its sources.
type policyLoader struct {
	config   *config
	conn     *connection
	tfstates *tfstateReader
	term     *terminal

	// These are set by withTerraform.
	takesTerraform bool
	terraform      terraformFlags
}

// load gives the root with its sources. A source that cannot be used is no error: the policy says so.
func (l policyLoader) load(ctx context.Context) (*policy.Policy, error) {
	if l.terraform.given() {
		return l.policyOfStates(ctx)
	}
	return l.loadWithSources(ctx, func(spec *policy.SourceSpec) *policy.LoadedSource {
		return l.sourceOfStates(ctx, spec, spec.Terraform)
	})
}

// loadWithSources takes a followed source of a local root from follow, since no extract is kept beside such a root.
func (l policyLoader) loadWithSources(ctx context.Context, follow func(*policy.SourceSpec) *policy.LoadedSource) (*policy.Policy, error) {
	places := l.config.policyPlaces()
	if len(places) == 1 && cloud.IsS3(places[0]) {
		object, err := l.object(ctx, places[0])
		if err != nil {
			return nil, err
		}
		return object.Load(ctx)
	}
	root, err := l.loadRoot(ctx, places)
	if err != nil || len(root.Sources) == 0 {
		return root, err
	}
	loaded := make([]*policy.LoadedSource, len(root.Sources))
	besideObject := map[string][]*policy.LoadedSource{}
	for i, spec := range root.Sources {
		// A source is kept beside the place that names it.
		switch address, _ := places.Holder(spec.At.File); {
		case cloud.IsS3(address):
			if besideObject[address] == nil {
				object, err := l.object(ctx, address)
				if err != nil {
					return nil, err
				}
				besideObject[address] = object.WithSources(ctx, root).Loaded
			}
			loaded[i] = besideObject[address][i]
		case spec.IsFollowed():
			loaded[i] = follow(spec)
		default:
			loaded[i] = policysource.LocalSource(address, root, spec)
		}
	}
	return root.With(loaded), nil
}

// loadRoot gives the root policy without what its sources hold.
func (l policyLoader) loadRoot(ctx context.Context, places policysource.Places) (*policy.Policy, error) {
	source, err := l.readFiles(ctx, places)
	if err != nil {
		return nil, err
	}
	return policy.Load(source)
}

// loadOptionalRoot is nil where no policy is named and the default folder holds none.
func (l policyLoader) loadOptionalRoot(ctx context.Context) (*policy.Policy, error) {
	optional := l.config.settings.Policies == ""
	if _, err := os.Stat(defaultPolicies); optional && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	source, err := l.readFiles(ctx, l.config.policyPlaces())
	if err != nil {
		return nil, err
	}
	// In `import > policies/all.yaml`, the shell has made an empty file by now.
	if optional && !slices.ContainsFunc(source.Files, func(file policy.File) bool { return len(bytes.TrimSpace(file.Data)) > 0 }) {
		return nil, nil
	}
	return policy.Load(source)
}

func (l policyLoader) readFiles(ctx context.Context, places policysource.Places) (policy.Source, error) {
	return places.Read(func(address string) (policy.Source, error) { return l.readPlace(ctx, address) })
}

func (l policyLoader) readPlace(ctx context.Context, address string) (policy.Source, error) {
	if !cloud.IsS3(address) {
		return l.readLocal(address)
	}
	object, err := l.object(ctx, address)
	if err != nil {
		return policy.Source{}, err
	}
	source, _, err := object.Source(ctx)
	return source, err
}

func (l policyLoader) readLocal(path string) (policy.Source, error) {
	source, err := policysource.Local(path)
	if !errors.Is(err, policysource.ErrNoLocalPolicy) {
		return source, err
	}
	if l.config.settings.Policies == "" {
		err = fmt.Errorf("%w in the default folder, ./%s", policysource.ErrNoLocalPolicy, path)
	}
	advice := "give --policies or set HOLDFAST_POLICIES"
	if l.takesTerraform && !l.terraform.given() {
		advice += ", or name Terraform states with --terraform"
	}
	return source, fmt.Errorf("%w: %s", err, advice)
}

func (l policyLoader) object(ctx context.Context, address string) (*policysource.Object, error) {
	connected, err := l.conn.connect(ctx)
	if err != nil {
		return nil, err
	}
	object, err := cloud.PolicyObject(connected.S3(), address)
	if err == nil {
		object.Parallel = parallelWork
	}
	return object, err
}
