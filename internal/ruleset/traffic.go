package ruleset

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Traffic is an immutable set of direction x protocol x port x peer. The zero value is empty.
//
// Direction, protocol and port (or ICMP type and code) are packed into one number, in that order,
// so that every service, "all" included, is one interval.
type Traffic struct {
	slabs []slab // sorted, disjoint, none empty, no equal neighbours
}

// slab is the same peers on every point from from up to, but without, to.
type slab struct {
	from, to uint32
	peers    Peers
}

const (
	perDirection = 1 << 24
	perProtocol  = 1 << 16
	perICMPType  = 1 << 8
)

func span(direction Direction, s Service) (from, to uint32) {
	base := uint32(direction) * perDirection
	if s.Protocol == All {
		return base, base + perDirection
	}
	base += uint32(s.Protocol) * perProtocol
	switch {
	case s.Protocol.HasPorts():
		return base + uint32(s.From), base + uint32(s.To) + 1
	case s.From == AnyICMP:
		return base, base + perProtocol
	}
	base += uint32(s.From) * perICMPType
	if s.To == AnyICMP {
		return base, base + perICMPType
	}
	return base + uint32(s.To), base + uint32(s.To) + 1
}

// Between is the traffic of one service with a set of peers.
func Between(direction Direction, service Service, peers Peers) Traffic {
	from, to := span(direction, service)
	return Traffic{appendSlab(nil, slab{from, to, peers})}
}

// Of is the traffic that the rules allow.
func Of(rules ...Rule) Traffic {
	sets := make([]Traffic, len(rules))
	for i, rule := range rules {
		sets[i] = Between(rule.Direction, rule.Service, Only(rule.Peer))
	}
	return UnionAll(sets)
}

// UnionAll joins sets of traffic or of peers. It goes by halves, since one by one is quadratic.
func UnionAll[Set interface{ Union(Set) Set }](sets []Set) (all Set) {
	switch len(sets) {
	case 0:
		return all
	case 1:
		return sets[0]
	}
	return UnionAll(sets[:len(sets)/2]).Union(UnionAll(sets[len(sets)/2:]))
}

// Union is the traffic in either set.
func (t Traffic) Union(u Traffic) Traffic {
	if t.IsEmpty() {
		return u
	}
	return t.combine(u, Peers.Union)
}

// Subtract is the traffic of t that is not in u.
func (t Traffic) Subtract(u Traffic) Traffic { return t.combine(u, Peers.Subtract) }

// Intersect is the traffic in both sets.
func (t Traffic) Intersect(u Traffic) Traffic { return t.combine(u, Peers.Intersect) }

// IsEmpty reports whether the set holds nothing.
func (t Traffic) IsEmpty() bool { return len(t.slabs) == 0 }

// Canonical is a text that is the same for equal sets, and only for those. It is for hashing, not for people.
func (t Traffic) Canonical() string {
	var text strings.Builder
	for _, s := range t.slabs {
		groups, lists := s.peers.groups, s.peers.lists
		fmt.Fprintln(&text, s.from, s.to, s.peers.addresses, groups.allBut, groups.listed, lists.allBut, lists.listed)
	}
	return text.String()
}

// Contains reports whether all of u is in t.
func (t Traffic) Contains(u Traffic) bool { return u.Subtract(t).IsEmpty() }

// Overlaps reports whether the rule allows any traffic in the set. It does not allocate.
func (t Traffic) Overlaps(rule Rule) bool {
	from, to := span(rule.Direction, rule.Service)
	for i := t.firstEndingAfter(from); i < len(t.slabs) && t.slabs[i].from < to; i++ {
		if t.slabs[i].peers.Overlaps(rule.Peer) {
			return true
		}
	}
	return false
}

// SharesService reports whether the set has any peer on a port of the service.
func (t Traffic) SharesService(direction Direction, service Service) bool {
	from, to := span(direction, service)
	i := t.firstEndingAfter(from)
	return i < len(t.slabs) && t.slabs[i].from < to
}

// firstEndingAfter is written out because slices.BinarySearchFunc copies a slab at each step,
// and a large check comes here millions of times.
func (t Traffic) firstEndingAfter(point uint32) int {
	low, high := 0, len(t.slabs)
	for low < high {
		if middle := (low + high) >> 1; t.slabs[middle].to <= point {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// WithPeers is the same directions, protocols and ports with other peers.
func (t Traffic) WithPeers(peers Peers) Traffic {
	var out []slab
	for _, s := range t.slabs {
		out = appendSlab(out, slab{s.from, s.to, peers})
	}
	return Traffic{out}
}

// Ports lists the protocol's port ranges on which the set has any peer. It is nil for a protocol without ports.
func (t Traffic) Ports(direction Direction, protocol Protocol) []Service {
	if !protocol.HasPorts() {
		return nil
	}
	base, _ := span(direction, Whole(protocol))
	var out []Service
	for _, s := range t.WithPeers(AnyGroup).Intersect(Between(direction, Whole(protocol), AnyGroup)).slabs {
		out = append(out, Service{protocol, int32(s.from - base), int32(s.to - base - 1)})
	}
	return out
}

func (t Traffic) combine(u Traffic, op func(Peers, Peers) Peers) Traffic {
	var out []slab
	left, right := t.slabs, u.slabs
	for at := uint32(0); len(left) > 0 || len(right) > 0; {
		leftPeers, leftEnd := peersAt(left, at)
		rightPeers, rightEnd := peersAt(right, at)
		end := min(leftEnd, rightEnd)
		out = appendSlab(out, slab{at, end, op(leftPeers, rightPeers)})
		at, left, right = end, after(left, end), after(right, end)
	}
	return Traffic{slices.Clip(out)}
}

// peersAt gives the peers at a point that is not past the first slab, and where they next change.
func peersAt(slabs []slab, at uint32) (peers Peers, until uint32) {
	switch {
	case len(slabs) == 0:
		return Peers{}, math.MaxUint32
	case at < slabs[0].from:
		return Peers{}, slabs[0].from
	}
	return slabs[0].peers, slabs[0].to
}

func after(slabs []slab, at uint32) []slab {
	if len(slabs) > 0 && slabs[0].to <= at {
		return slabs[1:]
	}
	return slabs
}

func appendSlab(slabs []slab, next slab) []slab {
	if next.peers.IsEmpty() {
		return slabs
	}
	if last := len(slabs) - 1; last >= 0 && slabs[last].to == next.from && slabs[last].peers.equal(next.peers) {
		slabs[last].to = next.to
		return slabs
	}
	return append(slabs, next)
}
