package policy

import (
	"net/netip"
	"slices"
	"time"

	"holdfast/internal/ruleset"
)

// Guardrail is traffic that no group it matches may allow.
type Guardrail struct {
	At           Position
	Name         string
	Severity     Severity
	Mode         Mode
	Match        Match
	Exemptions   []Exemption
	Deny, Except []RuleSpec

	// widerThan holds, for IPv4 and IPv6, the prefix length from which a range is not judged.
	widerThan *[2]int
	// These leave out peers that depend on the group, which relative says there are.
	denied, excepted, forbidden ruleset.Traffic
	relative                    bool
	// ports is every port under `deny`, whatever its peers. Most rules are on none of them.
	ports ruleset.Traffic
	// sieve marks the TCP and UDP ports among them, modulo its size, to dismiss a single port in one step.
	sieve [sieveSize]bool

	basis, basisWithCover lazyBasis
}

const sieveSize = 1024

// Exemption lets groups off one guardrail.
type Exemption struct {
	At     Position
	Match  Match
	Until  time.Time // zero means for good
	Reason string
}

func (e *Exemption) hasEnded(now time.Time) bool { return !e.Until.IsZero() && !now.Before(e.Until) }

func (g *Guardrail) compile() {
	g.denied, g.excepted = fixedTraffic(g.Deny), fixedTraffic(g.Except)
	g.forbidden = g.denied.Subtract(g.excepted)
	ports := make([]ruleset.Traffic, len(g.Deny))
	for i := range g.Deny {
		ports[i] = g.Deny[i].with(ruleset.AnyPeer)
	}
	g.ports = ruleset.UnionAll(ports)
	for _, direction := range ruleset.Directions {
		for _, service := range slices.Concat(g.ports.Ports(direction, ruleset.TCP), g.ports.Ports(direction, ruleset.UDP)) {
			for port := service.From; port <= min(service.To, service.From+sieveSize); port++ {
				g.sieve[port%sieveSize] = true
			}
		}
	}
	g.relative = slices.ContainsFunc(slices.Concat(g.Deny, g.Except), func(spec RuleSpec) bool {
		return slices.ContainsFunc(spec.peers, peerSpec.isRelative)
	})
}

// Exempts gives the exemption that covers the group now, or nil.
func (g *Guardrail) Exempts(group Subject, now time.Time) *Exemption {
	for i := range g.Exemptions {
		exemption := &g.Exemptions[i]
		if exemption.Match.Selects(group) && !exemption.hasEnded(now) {
			return exemption
		}
	}
	return nil
}

// Denies reports whether the rule allows traffic that is in `deny` and not in `except`.
func (g *Guardrail) Denies(rule ruleset.Rule, around Surroundings) (bool, error) {
	switch {
	case rule.From == rule.To && rule.Protocol.HasPorts() && !g.sieve[rule.From&(sieveSize-1)]:
		return false, nil
	case !g.ports.SharesService(rule.Direction, rule.Service):
		return false, nil
	case rule.Peer.ID == "":
		return g.judges(rule.Peer.Prefix) && g.forbidden.Overlaps(rule), nil
	case rule.Peer.Kind() == ruleset.PrefixList:
		return g.deniesList(rule, around)
	case g.widerThan != nil:
		return false, nil // a group is no range, so never a wide one
	case !g.relative:
		return g.forbidden.Overlaps(rule), nil
	}
	return judgeGroup(rule.Peer.ID, around, func(inDeny, inExcept membership) bool {
		denied := groupTraffic(g.Deny, rule, around.Self(), inDeny)
		return !denied.IsEmpty() && denied.Subtract(groupTraffic(g.Except, rule, around.Self(), inExcept)).Overlaps(rule)
	})
}

func (g *Guardrail) judges(prefix netip.Prefix) bool {
	return g.widerThan == nil || prefix.Bits() < g.widerThan[ruleset.Peer{Prefix: prefix}.Kind()]
}

// deniesList judges a prefix list by its ranges, which it reads only where they can change the verdict.
func (g *Guardrail) deniesList(rule ruleset.Rule, around Surroundings) (bool, error) {
	unexcepted := ruleset.Of(rule).Subtract(g.excepted)
	deniedByName := unexcepted.Intersect(g.denied).WithPeers(ruleset.AnyAddress)
	// A service on which no address is excepted is denied whatever the list holds.
	if g.widerThan == nil && !sharesAnAddressOnEachPort(deniedByName, g.excepted) {
		return true, nil
	}
	forbidden := unexcepted.WithPeers(ruleset.AnyAddress).Intersect(g.denied).Union(deniedByName).Subtract(g.excepted)
	if forbidden.IsEmpty() {
		return false, nil
	}
	entries, err := around.PrefixList(rule.Peer.ID)
	return err == nil && slices.ContainsFunc(entries, func(prefix netip.Prefix) bool {
		rule.Peer = ruleset.Peer{Prefix: prefix}
		return g.judges(prefix) && forbidden.Overlaps(rule)
	}), err
}

// Collateral is the part of an offending rule's traffic on ports that the guardrails do not deny,
// which a revoke closes too.
func Collateral(rule ruleset.Rule, guardrails []*Guardrail) ruleset.Traffic {
	rest := ruleset.Of(rule)
	for _, g := range guardrails {
		rest = rest.Subtract(g.ports)
	}
	return rest
}
