package state

import (
	"slices"
	"time"

	"holdfast/internal/drift"
)

// Record is all that is remembered of one scope: a resource, a region, an account, or everything.
type Record struct {
	Version int          `json:"version"`
	Scope   drift.Target `json:"scope,omitzero"`
	// Pauses holds, for each person, at most one full pause and one for entries only.
	Pauses   []drift.Pause `json:"pauses,omitempty"`
	Incident *Incident     `json:"incident,omitempty"`
	// Outbox is written in the same step as the change that it tells of, so that no crash loses an alert.
	Outbox []Notice `json:"outbox,omitempty"`

	// Of a resource.
	Lock *Claim `json:"lock,omitempty"`
	// Repairing is the record of a repair that has begun and not been finished.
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

	// Of a region.
	Audit *Audit `json:"audit,omitempty"`
	// Tags holds, for each group, its values of the tags that the policy matches on.
	Tags *TagMemory `json:"tags,omitempty"`

	// Of an account.
	Budget Budget `json:"budget,omitzero"`
}

// Claim is a lock that ends by itself, in case its owner is killed.
type Claim struct {
	Owner string    `json:"owner"`
	Until time.Time `json:"until"`
}

// Bars reports whether someone other than the owner holds the claim, which may be nil.
func (c *Claim) Bars(owner string, now time.Time) bool {
	return c != nil && c.Owner != owner && now.Before(c.Until)
}

// Notice is a record that has yet to reach the journal and, if it pages, on-call.
type Notice struct {
	Record drift.Record `json:"record"`
	Page   bool         `json:"page,omitempty"`
	Claim  *Claim       `json:"claim,omitempty"`
}

// Incident is drift, or doubt, from when it is first seen until none is left.
type Incident struct {
	ID    string       `json:"id"`
	Since time.Time    `json:"since"`
	Name  string       `json:"name,omitempty"`
	Owner string       `json:"owner,omitempty"`
	Actor *drift.Actor `json:"actor,omitempty"`
	// Seen is keyed by drift.Finding.Key.
	Seen map[string]Sighting `json:"seen,omitempty"`
	// Paged is when on-call last heard of it.
	Paged time.Time `json:"paged,omitzero"`
	// Shrunk means that a finding which on-call heard of has gone since.
	Shrunk bool `json:"shrunk,omitempty"`
	// Troubles lists what on-call has heard of beside the findings.
	Troubles []Trouble `json:"troubles,omitempty"`
	// Handed is when a repair was asked for that has not been heard of since.
	Handed *Moment `json:"handed,omitempty"`
}

// Trouble is something about an incident that pages once by itself.
type Trouble string

// Sighting is one finding of an incident.
type Sighting struct {
	Finding drift.Finding `json:"finding"`
	First   Moment        `json:"first"`
	// Confirmed means that the finding need not wait for a second look.
	Confirmed bool `json:"confirmed,omitempty"`
	// FollowsEvent means that a call made the finding, and that a revoking guardrail denied it even then.
	FollowsEvent bool `json:"follows_event,omitempty"`
	// Grace is when a pipeline's time to finish ends.
	Grace time.Time `json:"grace,omitzero"`
	// Paged is the finding's fingerprint as on-call last heard it.
	Paged string `json:"paged,omitempty"`
}

// Moment is one look.
type Moment struct {
	At      time.Time `json:"at"`
	EventID string    `json:"event_id,omitempty"`
	Look    int       `json:"look,omitempty"`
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

// Trip is a finding that came back too often.
type Trip struct {
	Finding       string    `json:"finding"`
	At            time.Time `json:"at"`
	PolicyVersion string    `json:"policy_version"`
	// Party is who kept bringing it back, where known.
	Party string `json:"party,omitempty"`
	// Slowed means that it is a guardrail's, which is revoked less often and never given up.
	Slowed bool `json:"slowed,omitempty"`
}

// Budget is an account's recent repairs, by resource.
type Budget struct {
	Spent map[string]time.Time `json:"spent,omitempty"`
	// Allowance counts guardrail revokes that follow an event.
	Allowance map[string]time.Time `json:"allowance,omitempty"`
	Tripped   time.Time            `json:"tripped,omitzero"`
}

// IsZero lets an empty budget drop out of the record.
func (b Budget) IsZero() bool { return len(b.Spent)+len(b.Allowance) == 0 && b.Tripped.IsZero() }

// Audit is the latest audits of a region.
type Audit struct {
	Complete time.Time     `json:"complete,omitzero"`
	Summary  drift.Summary `json:"summary"`
	// Error is why the latest try, if later than Complete, failed.
	Error string `json:"error,omitempty"`
}

// TagMemory lets a tag change be judged, since events do not carry old values.
type TagMemory struct {
	Keys   []string                     `json:"keys"`
	Groups map[string]map[string]string `json:"groups"`
}
