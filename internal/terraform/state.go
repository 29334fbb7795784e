package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"holdfast/internal/importer"
	"holdfast/internal/instanceprofile"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// State is the groups, rules and instance profiles that one state manages.
type State struct {
	groups, standalone []holding
	profiles           []heldProfile
}

// MaxStateSize is the limit on a state's size, in bytes.
const MaxStateSize = 128 << 20

// ErrTooLarge means that a state is past MaxStateSize.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MB", MaxStateSize>>20)

type heldProfile struct {
	importer.Profile
	address string
}

// holding is one resource's rules, with what it says of their group.
type holding struct {
	group policy.Subject
	rules []rule
	// address is the resource's. ruleID is EC2's ID for a rule resource's one rule, where the state has it.
	address, ruleID string
}

type savedResource struct {
	Module    string `json:"module"`
	Mode      string `json:"mode"`
	Type      string `json:"type"`
	Name      string `json:"name"`
	Instances []struct {
		IndexKey       json.RawMessage `json:"index_key"`
		Deposed        string          `json:"deposed"`
		Attributes     json.RawMessage `json:"attributes"`
		AttributesFlat *ignored        `json:"attributes_flat"`
	} `json:"instances"`
}

const howToSaveState = "save the state with: terraform show -json"

// ParseState reads a state file of version 4, or the output of `terraform show -json`, whole or not at all.
func ParseState(r io.Reader) (State, error) {
	d, err := readDocument(r, howToSaveState)
	if err != nil {
		return State{}, err
	}
	resources, err := d.stateResources()
	if err != nil {
		return State{}, err
	}
	var state State
	for _, resource := range resources {
		// A deposed object has been replaced, and waits to be destroyed.
		if resource.Mode == dataSource || resource.DeposedKey != "" || !isImported(resource.Type) {
			continue
		}
		if err := state.add(resource); err != nil {
			return State{}, fmt.Errorf("%s: %w", printable(resource.Address), err)
		}
	}
	return state, nil
}

func isImported(resourceType string) bool {
	return isGroup(resourceType) || isRule(resourceType) || resourceType == typeProfile
}

func (d *document) stateResources() ([]shownResource, error) {
	switch {
	case d.isPlan():
		return nil, errors.New("it is a plan, not a state; judge it with: holdfast check --terraform-plan")
	case d.Backend != nil:
		return nil, errors.New("it only says where the real state is kept; " + howToSaveState)
	case d.FormatVersion != "" && d.Values != nil:
		return d.Values.RootModule.all(), nil
	case d.FormatVersion != "":
		return nil, errors.New("the state is empty: was it shown in the right folder and workspace?")
	case d.Version != 0 && d.Version != 4:
		return nil, fmt.Errorf("it is a state of version %d, and only version 4 can be read; %s", d.Version, howToSaveState)
	case d.Version == 0 || d.Resources == nil:
		return nil, errors.New(`it is not a Terraform state: it lacks "version" or "resources"; ` + howToSaveState)
	}
	return fromSaved(d.Resources)
}

func fromSaved(saved []savedResource) ([]shownResource, error) {
	var resources []shownResource
	for _, r := range saved {
		for _, instance := range r.Instances {
			address := strings.TrimPrefix(r.Module+"."+r.Type+"."+r.Name, ".")
			if instance.IndexKey != nil {
				address += "[" + string(instance.IndexKey) + "]"
			}
			if instance.AttributesFlat != nil && r.Mode != dataSource && isImported(r.Type) {
				return nil, fmt.Errorf("%s is in the legacy attributes_flat form; upgrade the state with: terraform apply -refresh-only", printable(address))
			}
			resources = append(resources, shownResource{address, r.Mode, r.Type, instance.Deposed, instance.Attributes})
		}
	}
	return resources, nil
}

func (s *State) add(resource shownResource) error {
	a, err := decodeAttributes(resource.Values)
	if err != nil {
		return err
	}
	account, region := a.place()
	address := printable(resource.Address)
	switch {
	case resource.Type == typeProfile:
		profile := instanceprofile.Profile{Name: a.Name, Path: a.Path}
		if json.Unmarshal(a.Role, &profile.Role) != nil {
			return errors.New(`it lacks "role", so its role is not known`)
		}
		s.profiles = append(s.profiles, heldProfile{importer.Profile{Profile: profile, Account: account}, address})
		return policy.CheckProfileName(a.Name)
	case !ruleset.IsID("sg", cmp.Or(a.GroupID, a.ID)):
		return errors.New("it lacks the ID of its security group")
	case isRule(resource.Type):
		rules, err := a.standaloneRules(resource.Type, unknown{})
		held := holding{group: policy.Subject{ID: a.GroupID, Account: account, Region: region}, rules: rules, address: address}
		if id := cmp.Or(a.RuleID, a.ID); len(rules) == 1 && ruleset.IsID("sgr", id) {
			held.ruleID = id
		}
		s.standalone = append(s.standalone, held)
		return err
	case a.Ingress == nil || a.Egress == nil:
		return errors.New(`it lacks "ingress" or "egress", so its rules are not known`)
	}
	rules, err := a.inlineRules(unknown{})
	s.groups = append(s.groups, holding{group: a.subject(), rules: rules, address: address})
	return err
}

// printable keeps an address from steering a terminal.
func printable(address string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return '?'
		}
		return c
	}, address)
}
