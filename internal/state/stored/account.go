package stored

import (
	"maps"
	"time"
)

// Account is the record of one account.
type Account struct {
	Common
	Budget Budget `json:"budget,omitzero"`
}

func (a *Account) clone() Record {
	budget := Budget{Spent: maps.Clone(a.Budget.Spent), Allowance: maps.Clone(a.Budget.Allowance), Tripped: a.Budget.Tripped}
	return &Account{a.cloneCommon(), budget}
}

// Budget is an account's recent repairs.
type Budget struct {
	Spent Window `json:"spent,omitempty"`
	// Allowance counts the revokes of new violations, apart from all other repairs.
	Allowance Window    `json:"allowance,omitempty"`
	Tripped   time.Time `json:"tripped,omitzero"`
}

// IsZero lets an empty budget drop out of the record.
func (b Budget) IsZero() bool { return len(b.Spent)+len(b.Allowance) == 0 && b.Tripped.IsZero() }

// Window says when each resource was counted. A key is REGION/ID.
type Window map[string]time.Time
