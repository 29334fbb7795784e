package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/cloud"
	"holdfast/internal/drift"
	"holdfast/internal/extract"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
)

// terraformFlags put Terraform states in the place of the policy's entries.
type terraformFlags struct {
	places    []string
	instances bool
}

const statePlacesHelp = "a file, folder, s3:// pattern, or - for standard input; repeatable"

func (f *terraformFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.places, "terraform", nil, "use these Terraform `states` instead of the policy's entries:\n"+statePlacesHelp)
	cmd.Flags().BoolVar(&f.instances, "instances", false, "with --terraform, also compare each aws_instance's groups and profile")
	refuseEmpty(cmd.Flags(), "terraform")
}

func (f *terraformFlags) given() bool { return len(f.places) > 0 }

func (f *terraformFlags) check() error {
	if f.instances && !f.given() {
		return errors.New("--instances needs --terraform: a policy's instance entries are always checked")
	}
	return nil
}

// unusableStates names each of the flag's states that the policy had to leave out.
func (f *terraformFlags) unusableStates(current *policy.Policy) (trouble error) {
	if !f.given() {
		return nil
	}
	for _, problem := range current.Loaded[0].Problems() {
		trouble = errors.Join(trouble, errors.New(problem))
	}
	return trouble
}

// withTerraform gives a loader that takes the entries from the states, where any are given.
func (l policyLoader) withTerraform(flags terraformFlags) policyLoader {
	l.takesTerraform, l.terraform = true, flags
	return l
}

// policyOfStates has the states as its only source, and the guardrails and settings of a policy if there is one.
func (l policyLoader) policyOfStates(ctx context.Context) (*policy.Policy, error) {
	given, err := l.loadOptionalRoot(ctx)
	if err != nil {
		return nil, err
	}
	spec := &policy.SourceSpec{Name: "terraform", Scope: []policy.Match{{}}, Mode: policy.Enforce, Grace: policy.DefaultSourceGrace}
	spec.Instances = l.terraform.instances
	root := cmp.Or(given, &policy.Policy{Settings: policy.DefaultSettings()}).WithoutEntries(spec)
	source := l.sourceOfStates(ctx, spec, l.terraform.places)
	if source.Err != nil {
		return nil, source.Err
	}
	root.Version = cmp.Or(root.Version, source.Version)
	return root.With([]*policy.LoadedSource{source}), nil
}

// sourceOfStates reads states as they are now, with no earlier extract to stand in for one that cannot be used.
// Such a state may hold rule resources for any group, whose rules would pass for hand-made. So a command that
// writes gets a broken source, as does one that could read no state at all.
func (l policyLoader) sourceOfStates(ctx context.Context, spec *policy.SourceSpec, places []string) *policy.LoadedSource {
	states, faults := l.tfstates.read(ctx, places, spec)
	switch {
	case len(states) == 0:
		return policy.BrokenSource(spec, errors.Join(faults...))
	case len(faults) > 0 && l.conn.access != cloud.Read:
		return policy.BrokenSource(spec, fmt.Errorf("%w\nnothing is changed unless every state can be read, since one that cannot may declare more rules", errors.Join(faults...)))
	}
	whole := &extract.Extract{}
	for _, fault := range faults {
		whole.Errors = append(whole.Errors, fault.Error())
	}
	for _, file := range states {
		// With no time in it, the same states have the same version.
		whole.States = append(whole.States, extract.State{Address: file.address}.Updated(file.state.Extract(), time.Time{}))
	}
	sortStates(whole.States)
	return policy.LoadExtract(spec, whole)
}

// errStatesElsewhere means that a report, however clean, says nothing of the states' groups.
var errStatesElsewhere = errors.New("none of the states' groups is in the accounts and regions that were read")

// reportStateProblems names the states that cannot be used and, after a check of everything, the groups that it left out.
func (l policyLoader) reportStateProblems(current *policy.Policy, resources []drift.Resource, ids []string) error {
	source, trouble := current.Loaded[0], l.terraform.unusableStates(current)
	if len(ids) > 0 || slices.ContainsFunc(resources, func(r drift.Resource) bool { return r.Unread }) {
		return trouble
	}
	noun := "group"
	if source.Spec.Instances {
		noun = "resource"
	}
	seen, unseen, places := whereStatesGroupsAre(source.Extract, resources)
	switch {
	case seen+unseen == 0:
		l.term.hint("The states hold no security group.")
	case seen == 0:
		return errors.Join(trouble, fmt.Errorf("%w: they are in %s; give --account, --region or --profile", errStatesElsewhere, places))
	case unseen > 0:
		l.term.hint("Not checked: %s of the states, in %s. Give --account and --region to check there.", phrase.Count(unseen, noun), places)
	}
	return trouble
}

// whereStatesGroupsAre counts the groups that the resources include and those that they do not, and says where the
// latter are. A group that is gone from a place that was read is among the resources, as missing.
func whereStatesGroupsAre(states *extract.Extract, resources []drift.Resource) (seen, unseen int, unseenPlaces string) {
	reported, counted, places := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, resource := range resources {
		reported[resource.ID] = true
	}
	for _, state := range states.States {
		for _, group := range slices.Concat(state.Groups, state.Instances) {
			switch {
			case counted[group.ID]:
			case reported[group.ID]:
				seen, counted[group.ID] = seen+1, true
			case group.Address != "":
				unseen, counted[group.ID] = unseen+1, true
				places[cmp.Or(phrase.Join(" ", group.Account, group.Region), "a place that the state does not name")] = true
			}
		}
	}
	return seen, unseen, strings.Join(slices.Sorted(maps.Keys(places)), ", ")
}
