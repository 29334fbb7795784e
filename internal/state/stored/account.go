package stored

import (
	"maps"
	"slices"
	"time"
)

// Account is the record of one account.
type Account struct {
	Common
	Budget Budget `json:"budget,omitzero"`
}

func (a *Account) clone() Record {
	budget := Budget{a.Budget.clone(), maps.Clone(a.Budget.Allowance), maps.Clone(a.Budget.Sources)}
	for name, spending := range budget.Sources {
		budget.Sources[name] = spending.clone()
	}
	return &Account{a.cloneCommon(), budget}
}

// Budget is an account's recent repairs.
type Budget struct {
	// Spending is the root policy's.
	Spending
	// Allowance counts the revokes of new violations, apart from all other repairs.
	Allowance Window `json:"allowance,omitempty"`
	// Sources counts each source's repairs apart, so that one team's mistake stops only that team.
	Sources map[string]Spending `json:"sources,omitempty"`
}

// Spending is what has been used of one budget.
type Spending struct {
	Spent   Window    `json:"spent,omitempty"`
	Tripped time.Time `json:"tripped,omitzero"`
}

func (s Spending) clone() Spending { return Spending{maps.Clone(s.Spent), s.Tripped} }

// Of gives a source's spending, or the root's for an empty name.
func (b Budget) Of(source string) Spending {
	if source == "" {
		return b.Spending
	}
	return b.Sources[source]
}

// With gives the budget with a source's spending replaced, or the root's for an empty name.
func (b Budget) With(source string, spending Spending) Budget {
	if source == "" {
		b.Spending = spending
		return b
	}
	sources := map[string]Spending{}
	maps.Copy(sources, b.Sources)
	sources[source] = spending
	maps.DeleteFunc(sources, func(_ string, s Spending) bool { return len(s.Spent) == 0 && s.Tripped.IsZero() })
	b.Sources = sources
	return b
}

// TrippedOnes names the budgets that have tripped, in order. The root's is the empty name.
func (b Budget) TrippedOnes() []string {
	names := append([]string{""}, slices.Sorted(maps.Keys(b.Sources))...)
	return slices.DeleteFunc(names, func(name string) bool { return b.Of(name).Tripped.IsZero() })
}

// IsZero lets an empty budget drop out of the record.
func (b Budget) IsZero() bool {
	return len(b.Spent)+len(b.Allowance)+len(b.Sources) == 0 && b.Tripped.IsZero()
}

// Window says when each resource was counted. A key is REGION/ID.
type Window map[string]time.Time
