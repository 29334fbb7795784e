package policy

import (
	"cmp"
	"fmt"
	"strings"
)

// Origin says where an entry came from. It is zero for one of the root's.
type Origin struct {
	Source *LoadedSource
	// Terraform is nil unless states declare the entry.
	Terraform *Declaration
	// RuleResources is what other sources' states add to a team's entry, or nil.
	RuleResources *Declaration
	// Doubt says why the entry cannot be used: its source or its state cannot be read.
	Doubt error
}

// From implements Entry.
func (o *Origin) From() *Origin { return o }

// Declaration is what states say of the entry's resource, or nil if they say nothing.
func (o *Origin) Declaration() *Declaration { return cmp.Or(o.Terraform, o.RuleResources) }

// MayDeclare reports whether a state may have a say in the item with the key. In a team's entry, that is so only for
// what rule resources have held.
func (o *Origin) MayDeclare(key string) bool {
	if o.Terraform != nil {
		return true
	}
	if o.RuleResources == nil {
		return false
	}
	_, isKnown := o.RuleResources.Find(key)
	return isKnown || o.RuleResources.Incomplete
}

// SourceName is empty for an entry of the root.
func (o *Origin) SourceName() string {
	if o.Source == nil {
		return ""
	}
	return o.Source.Spec.Name
}

func (o *Origin) describe() string {
	if o.Terraform != nil && o.Terraform.Address != "" {
		return o.Terraform.Address
	}
	return "this entry"
}

func (s *LoadedSource) brokenOrigin() Origin {
	cause, _, _ := strings.Cut(s.Err.Error(), "\n")
	return Origin{Source: s, Doubt: fmt.Errorf("source %s cannot be used: %s", s.Spec.Name, cause)}
}
