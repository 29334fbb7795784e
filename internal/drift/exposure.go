package drift

import (
	"cmp"
	"math"

	"holdfast/internal/ruleset"
)

// WorstFirst orders resources by their worst finding: by severity, then by how much of the internet its rule
// reaches, then by how many ports it opens.
func WorstFirst(a, b *Resource) int { return b.exposure().compare(a.exposure()) }

type exposure struct {
	severity int
	// share is the part of its address family that the peer takes up. It is zero for a group or a prefix list.
	share float64
	ports int
}

func (e exposure) compare(other exposure) int {
	return cmp.Or(cmp.Compare(e.severity, other.severity), cmp.Compare(e.share, other.share), cmp.Compare(e.ports, other.ports))
}

func (r *Resource) exposure() exposure {
	worst := exposure{severity: -1}
	for _, finding := range r.Findings {
		if one := finding.exposure(); one.compare(worst) > 0 {
			worst = one
		}
	}
	return worst
}

func (f Finding) exposure() exposure {
	e := exposure{severity: f.Severity.Rank()}
	if f.Rule == nil || f.Effect != Opens {
		return e
	}
	if f.Rule.Peer.ID == "" {
		e.share = math.Exp2(-float64(f.Rule.Peer.Prefix.Bits()))
	}
	if f.Rule.Protocol == ruleset.All {
		e.ports = math.MaxInt
	} else if f.Rule.Protocol.HasPorts() {
		e.ports = int(f.Rule.To-f.Rule.From) + 1
	}
	return e
}
