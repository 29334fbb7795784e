package stored

import (
	"slices"
	"time"

	"holdfast/internal/drift"
)

// Resource is the record of one resource.
type Resource struct {
	Common
	// Lock is held during a repair or an undo.
	Lock *Claim `json:"lock,omitempty"`
	// Repairing is the journal record of a repair that has begun and not been finished.
	Repairing *drift.Record `json:"repairing,omitempty"`
	// Cutting holds the keys of that repair's actions which were about to go ahead without their wanted rules.
	Cutting []string `json:"cutting,omitempty"`
	// Repaired is when the last repair ended. A read that began before then is out of date.
	Repaired time.Time     `json:"repaired,omitzero"`
	Leases   []drift.Lease `json:"leases,omitempty"`
	Cuts     []drift.Cut   `json:"cuts,omitempty"`
	Undone   *Undone       `json:"undone,omitempty"`
	Repairs  []Repair      `json:"repairs,omitempty"`
	Trips    []Trip        `json:"trips,omitempty"`
}

// clone shares Lock, Repairing and Undone, which are only ever replaced.
func (r *Resource) clone() Record {
	copied := *r
	copied.Common = r.cloneCommon()
	copied.Cutting, copied.Leases, copied.Cuts = slices.Clone(r.Cutting), slices.Clone(r.Leases), slices.Clone(r.Cuts)
	copied.Repairs, copied.Trips = slices.Clone(r.Repairs), slices.Clone(r.Trips)
	return &copied
}

// Undone holds a resource's entry after an undo, while the policy has one of the versions.
type Undone struct {
	Record   string   `json:"record"`
	Versions []string `json:"policy_versions"`
	// Until is zero unless the undo was only for a time.
	Until time.Time `json:"until,omitzero"`
}

// Active reports whether the undo, which may be nil, has yet to reach its end.
func (u *Undone) Active(now time.Time) bool {
	return u != nil && (u.Until.IsZero() || now.Before(u.Until))
}

// Holds reports whether the undo, which may be nil, still holds the entry.
func (u *Undone) Holds(policyVersion string, now time.Time) bool {
	return u.Active(now) && slices.Contains(u.Versions, policyVersion)
}

// Repair is a recent repair, which the breaker counts.
type Repair struct {
	At            time.Time `json:"at"`
	Findings      []string  `json:"findings"`
	PolicyVersion string    `json:"policy_version"`
}

// Trip is a finding that came back so often that it tripped the breaker.
type Trip struct {
	Finding       string    `json:"finding"`
	At            time.Time `json:"at"`
	PolicyVersion string    `json:"policy_version"`
	// Party is who kept bringing it back, where known.
	Party string `json:"party,omitempty"`
	// Slowed means that it is a violation, which is then revoked less often and never given up.
	Slowed bool `json:"slowed,omitempty"`
}
