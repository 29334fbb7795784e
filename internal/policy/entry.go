package policy

import (
	"errors"
	"slices"
	"strings"

	"holdfast/internal/ruleset"
)

// GroupEntry says what the security groups that it matches must contain.
type GroupEntry struct {
	At Position
	Origin
	Match Match
	Mode  Mode
	// Manages is true, by direction, where the entry lists rules or an empty list.
	Manages  [2]bool
	Exact    bool
	Rules    []RuleSpec
	Tolerate []RuleSpec
	Tags     map[string]string
	// Description is the group's own, used when it is made again.
	Description      string
	Recreate, Absent bool

	basis lazyBasis
}

// Desired is one rule that an entry lists.
type Desired struct {
	ruleset.Rule
	PeerAccount string
	Spec        *RuleSpec
}

// Permission is the rule as it would be authorized.
func (d Desired) Permission() ruleset.Permission {
	permission := ruleset.Permission{Rule: d.Rule, PeerAccount: d.PeerAccount}
	if d.Spec.Description != nil {
		permission.Description = *d.Spec.Description
	} else if d.Spec.Declared != nil {
		permission.Description = d.Spec.Declared.Rule.Description
	}
	return permission
}

// DesiredRules expands the entries' rules for one group, sorted and with no rule twice.
// Where a peer cannot be told, the other rules are returned with the error: they are still wanted.
func DesiredRules(entries []*GroupEntry, around Surroundings) ([]Desired, error) {
	var desired []Desired
	var doubts []error
	for _, entry := range entries {
		expanded, err := entry.expand(around)
		desired, doubts = append(desired, expanded...), append(doubts, err)
	}
	sortDesired(desired)
	return slices.CompactFunc(desired, func(a, b Desired) bool { return a.Rule == b.Rule }), errors.Join(doubts...)
}

// sortDesired puts, among equal rules, one with a description first.
func sortDesired(desired []Desired) {
	slices.SortStableFunc(desired, func(a, b Desired) int {
		if c := ruleset.Compare(a.Rule, b.Rule); c != 0 || (a.Spec.Description == nil) == (b.Spec.Description == nil) {
			return c
		}
		if a.Spec.Description == nil {
			return 1
		}
		return -1
	})
}

func (e *GroupEntry) expand(around Surroundings) ([]Desired, error) {
	desired := make([]Desired, 0, expandedSize(e.Rules))
	var doubts []error
	for i := range e.Rules {
		spec := &e.Rules[i]
		for _, peerSpec := range spec.peers {
			err := peerSpec.each(spec.At, around, func(peer ruleset.Peer, account string) {
				for _, service := range spec.Services {
					desired = append(desired, Desired{ruleset.Rule{Direction: spec.Direction, Service: service, Peer: peer}, account, spec})
				}
			})
			if err != nil {
				doubts = append(doubts, err)
			}
		}
	}
	return desired, errors.Join(doubts...)
}

// Unresolved gives the specs with a peer group that cannot be told.
func Unresolved(entries []*GroupEntry, around Surroundings) (specs []*RuleSpec) {
	for _, entry := range entries {
		for i := range entry.Rules {
			spec := &entry.Rules[i]
			if slices.ContainsFunc(spec.peers, func(peer peerSpec) bool { return peer.each(spec.At, around, func(ruleset.Peer, string) {}) != nil }) {
				specs = append(specs, spec)
			}
		}
	}
	return specs
}

// Tolerates reports whether the live rule lies wholly inside the entry's `tolerate`.
func (e *GroupEntry) Tolerates(live ruleset.Permission, around Surroundings) (bool, error) {
	if _, _, isControllers := ControllerRule(live); isControllers && e.Terraform != nil {
		return true, nil
	}
	var fitting []RuleSpec
	for _, spec := range e.Tolerate {
		if spec.sharesService(live.Rule) && (spec.Description == nil || Glob(*spec.Description, live.Description)) {
			fitting = append(fitting, spec)
		}
	}
	if len(fitting) == 0 {
		return false, nil
	}
	allowed := ruleset.Of(live.Rule)
	switch live.Peer.Kind() {
	case ruleset.Group:
		return judgeGroup(live.Peer.ID, around, func(isIn, _ membership) bool {
			return groupTraffic(fitting, live.Rule, around.Self(), isIn).Contains(allowed)
		})
	case ruleset.PrefixList:
		return toleratesList(fixedTraffic(fitting), live.Rule, around)
	}
	return fixedTraffic(fitting).Contains(allowed), nil
}

// toleratesList judges a list by its ranges on the ports where it is not tolerated by its ID.
func toleratesList(tolerated ruleset.Traffic, rule ruleset.Rule, around Surroundings) (bool, error) {
	atWidest := ruleset.Of(rule).Subtract(tolerated).WithPeers(ruleset.AnyAddress)
	if tolerated.Contains(atWidest) {
		return true, nil
	}
	if !sharesAnAddressOnEachPort(atWidest, tolerated) {
		return false, nil
	}
	entries, err := around.PrefixList(rule.Peer.ID)
	return err == nil && tolerated.Contains(atWidest.WithPeers(ruleset.Addresses(entries...))), err
}

// ProfileEntry says which role an instance profile must hold.
type ProfileEntry struct {
	At Position
	Origin
	// Name may use * only where Absent is set.
	Name     string
	Accounts []string
	// Role is empty where the profile must hold none.
	Role string
	// Path is empty where any will do.
	Path             string
	Mode             Mode
	Recreate, Absent bool
}

// ProfileEntriesFor gives the entries that govern a profile. A plain name wins over patterns;
// more than one entry means that the policy is ambiguous.
func (p *Policy) ProfileEntriesFor(account, name string) []*ProfileEntry {
	if own := profileEntriesAmong(p.Profiles[:p.rootProfiles], account, name); len(own) > 0 {
		return own
	}
	return p.sourceProfileEntriesFor(account, name)
}

func profileEntriesAmong(entries []*ProfileEntry, account, name string) []*ProfileEntry {
	var named, patterned []*ProfileEntry
	for _, entry := range entries {
		switch {
		case !allows(entry.Accounts, account):
		case strings.EqualFold(entry.Name, name):
			named = append(named, entry)
		case patterned == nil && entry.Absent && Glob(strings.ToLower(entry.Name), strings.ToLower(name)):
			patterned = append(patterned, entry)
		}
	}
	if named != nil {
		return named
	}
	return patterned
}
