package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/extract"
	"holdfast/internal/ruleset"
)

// Declaration is what Terraform's states say of one group, profile or instance, now and lately.
type Declaration struct {
	// State and Address are where the resource itself is held. They are empty where only rule resources name it.
	State, Address string
	// Items is what the states hold now, by extract.Item.Key.
	Items map[string]Declared
	// Former is what they have held.
	Former []Declared
	// Incomplete means that a source which may have rule resources for the group cannot be read.
	Incomplete bool
	// Lists names, by the ID of an instance's network interface, the resource that lists all its groups.
	Lists map[string]Holder
}

// Declared is one item, with the state that holds it.
type Declared struct {
	extract.Item
	State string
	// Mode is that of the state's source.
	Mode Mode
	// Optional means an inline rule that a rule resource has held. A destroyed rule resource leaves its rule in the
	// group's inline list until the next refresh, so the rule may stay, and is never missing.
	Optional bool
}

// Requires reports whether the states say that the item must be there.
func (d *Declaration) Requires(key string) bool {
	item, held := d.Items[key]
	return held && !item.Optional
}

// RequiredBefore reports whether the states required the item when someone added or removed it at a time.
//
// Times have a resolution of a second, and one read of a state can span several saves. So where they do not settle
// it, the edit does: a refresh copies an added rule in only afterwards, and never brings in one that was removed.
func (d *Declaration) RequiredBefore(key string, at time.Time, wasAdded bool) bool {
	if d.Requires(key) && (!wasAdded || d.Items[key].Since.Before(at)) {
		return true
	}
	return slices.ContainsFunc(d.Former, func(former Declared) bool {
		return !former.Optional && former.Key() == key && !former.Until.Before(at) && (!wasAdded || former.Since.Before(at))
	})
}

// RequiredThroughout reports whether the states have required the item without a break since before a time.
func (d *Declaration) RequiredThroughout(key string, from time.Time) bool {
	endedSince := func(former Declared) bool { return !former.Until.Before(from) && former.Key() == key }
	return d.Requires(key) && d.Items[key].Since.Before(from) && !slices.ContainsFunc(d.Former, endedSince)
}

// Find gives the item as the states hold it, or last held it.
func (d *Declaration) Find(key string) (Declared, bool) {
	if item, held := d.Items[key]; held {
		return item, true
	}
	for _, former := range slices.Backward(d.Former) {
		if former.Key() == key {
			return former, true
		}
	}
	return Declared{}, false
}

// HolderOf gives the resource that decides whether an instance's interface carries the group with the key.
func (d *Declaration) HolderOf(key, interfaceID string) Holder {
	if item, found := d.Find(key); found && item.Address != "" && !d.Items[key].Optional {
		return Holder{item.State, item.Address}
	}
	return cmp.Or(d.Lists[interfaceID], Holder{d.State, d.Address})
}

// declare joins what several states say of one resource. A rule resource wins over an inline rule.
func declare(holdings []holding) *Declaration {
	d := &Declaration{Items: map[string]Declared{}}
	wasResource := map[string]bool{}
	for _, h := range holdings {
		if d.Address == "" && h.Address != "" {
			d.State, d.Address = h.state.Address, h.Address
		}
		for _, former := range h.Former {
			wasResource[former.Key()] = wasResource[former.Key()] || former.Address != ""
		}
	}
	declared := func(h holding, item extract.Item) Declared {
		optional := item.Address == "" && wasResource[item.Key()]
		return Declared{Item: item, State: h.state.Address, Mode: h.mode, Optional: optional}
	}
	for _, h := range holdings {
		for _, former := range h.Former {
			d.Former = append(d.Former, declared(h, former))
		}
		for _, item := range h.Items {
			winner, held := d.Items[item.Key()]
			// A source with a lower mode must not lower that of a rule which another source declares too.
			mode := max(winner.Mode, h.mode)
			if !held || winner.Address == "" && item.Address != "" {
				winner = declared(h, item)
			}
			winner.Mode = mode
			d.Items[item.Key()] = winner
		}
	}
	return d
}

func (h holding) hasRuleResources() bool {
	return slices.ContainsFunc(h.Items, func(item extract.Item) bool { return item.Address != "" })
}

// holdingsFor leaves a source that does not govern the group only its rule resources, which add wanted rules.
// Its broken state must not stop the source that does.
func (s *LoadedSource) holdingsFor(held []holding, governor *LoadedSource) []holding {
	if s == governor {
		return held
	}
	isInline := func(item extract.Item) bool { return item.Address == "" }
	var added []holding
	for _, h := range held {
		added = append(added, holding{h.mode, &extract.State{Address: h.state.Address}, &extract.Resource{
			Items: slices.DeleteFunc(slices.Clone(h.Items), isInline), Former: slices.DeleteFunc(slices.Clone(h.Former), isInline),
		}})
	}
	return added
}

func (s *LoadedSource) terraformOrigin(holdings []holding) Origin {
	origin := Origin{Source: s, Terraform: declare(holdings)}
	for _, h := range holdings {
		if h.state.Error != "" && (h.Address != "" || len(h.Items) > 0) {
			origin.Doubt = fmt.Errorf("the state %s of source %s cannot be used: %s", h.state.Address, s.Spec.Name, h.state.Error)
		}
	}
	return origin
}

// terraformEntry has no rules: which of the declaration's are wanted depends on who edited them, so the comparison
// takes them from the declaration.
func (s *LoadedSource) terraformEntry(id string, holdings []holding) *GroupEntry {
	origin := s.terraformOrigin(holdings)
	return &GroupEntry{
		At: Position{File: cmp.Or(origin.Terraform.State, holdings[0].state.Address)}, Match: Match{IDs: []string{id}}, Origin: origin,
		Mode: s.Spec.Mode, Manages: [2]bool{true, true}, Exact: origin.Terraform.Address != "",
		Tolerate: append(slices.Clip(s.Spec.Tolerate), classicBalancerRules),
	}
}

// classicBalancerRules is what the Kubernetes cloud provider adds to nodes' groups for its classic load balancers.
var classicBalancerRules = RuleSpec{
	Direction: ruleset.Ingress, Services: []ruleset.Service{ruleset.Whole(ruleset.All)}, Description: new(""),
	peers: []peerSpec{{group: &Match{Names: []string{ClassicBalancerName}}}},
}

// Spec gives a declared rule as an entry would list it. A refresh copies descriptions in too, so the description is
// put back with the rule, and never compared.
func (d Declared) Spec() *RuleSpec {
	return &RuleSpec{
		At: Position{File: d.State}, Direction: d.Rule.Direction, Services: []ruleset.Service{d.Rule.Service},
		peers: []peerSpec{{literal: d.Rule.Peer, account: d.Rule.PeerAccount}}, Declared: &d,
	}
}

// withRuleResources adds other sources' rule resources to a team's entry.
func withRuleResources(entries []*GroupEntry, declared *Declaration) []*GroupEntry {
	if declared == nil || len(entries) != 1 {
		return entries
	}
	e, origin := entries[0], entries[0].Origin
	origin.RuleResources = declared
	return []*GroupEntry{{
		At: e.At, Match: e.Match, Origin: origin, Mode: e.Mode, Manages: e.Manages, Exact: e.Exact, Rules: e.Rules,
		Tolerate: e.Tolerate, Tags: e.Tags, Description: e.Description, Recreate: e.Recreate, Absent: e.Absent,
	}}
}

// terraformProfileEntries gives one entry for each state that holds the profile, so that two are reported.
func (s *LoadedSource) terraformProfileEntries(account, name string) (entries []*ProfileEntry) {
	for _, h := range s.profiles[strings.ToLower(name)] {
		if h.Address == "" || h.Account != "" && h.Account != account {
			continue
		}
		entry := &ProfileEntry{At: h.position(), Name: h.ID, Mode: s.Spec.Mode, Origin: s.terraformOrigin([]holding{h})}
		if len(h.Items) > 0 {
			entry.Role = h.Items[0].Role
		}
		entries = append(entries, entry)
	}
	return entries
}

// basis stands for the declarations of the findings' rules alone, since every apply changes some other rule.
// A finding's key ends with its rule or group, and there is only one role or profile.
func (d *Declaration) basis(mode Mode, findings []string) Basis {
	var s statements
	s.addf("terraform, mode %s", mode)
	for key, item := range d.Items {
		concerns := func(finding string) bool { return strings.HasSuffix(finding, " "+key) }
		if !item.Optional && (item.Rule == nil && item.Group == "" || slices.ContainsFunc(findings, concerns)) {
			s.addf("declares %s", key)
		}
	}
	return s.basis()
}
