package stored

import (
	"time"

	"holdfast/internal/policy"
)

// Source is the record of one of the policy's sources. It has an incident while the source cannot be used whole.
type Source struct {
	Common
	// SourceVersion is empty while it has no object. Changed is when that version was first seen.
	SourceVersion string    `json:"source_version,omitempty"`
	Changed       time.Time `json:"changed,omitzero"`
	Followed      bool      `json:"followed,omitempty"`
	// LastError is kept after it has been mended, with the time at which it was first seen.
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// Places is what the version asks in each place, to tell where the next one changes something.
	Places map[policy.Place]policy.Basis `json:"places,omitempty"`
}

// clone shares Places, which is only ever replaced.
func (s *Source) clone() Record {
	copied := *s
	copied.Common = s.cloneCommon()
	return &copied
}
