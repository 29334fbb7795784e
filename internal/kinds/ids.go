package kinds

import (
	"fmt"
	"strings"

	"holdfast/internal/ruleset"
)

// IDs is how people and events name the resources of a kind.
type IDs struct {
	// Parse gives the key of a target for what a person typed, if that has one of the kind's forms.
	Parse func(text string) (key string, ok bool)
	// Forms words what Parse accepts, for the error when no kind accepts an ID.
	Forms []string

	// Prefix starts the IDs that AWS assigns, before the hyphen. It is empty for a kind that goes by name.
	Prefix string
	// AskFor words such an ID, to ask for it where only a name was given.
	AskFor string
	// NameHint is for a kind that goes by name. It helps someone who meant another resource of the same name.
	NameHint string

	// Shared is something that many resources can use, if the kind has such a thing.
	Shared Shared
}

// Shared is something like a prefix list: its ID is a key that stands for every resource that uses it.
type Shared struct{ Prefix, WithArticle string }

// ByName reports whether the resources go by a name, which a resource in another account can have too.
func (ids IDs) ByName() bool { return ids.Prefix == "" }

// IsAssigned reports whether the key is an ID that AWS assigned to one resource.
func (ids IDs) IsAssigned(key string) bool { return !ids.ByName() && ruleset.IsID(ids.Prefix, key) }

// IsShared reports whether the key names something that the resources use, and not one of them.
func (ids IDs) IsShared(key string) bool {
	return ids.Shared.Prefix != "" && strings.HasPrefix(key, ids.Shared.Prefix+"-")
}

// ParseID tells the kind from the form of an ID, and gives the key of its target.
func ParseID(text string) (kind Definition, key string, err error) {
	var forms []string
	for _, kind := range All {
		if key, ok := kind.IDs.Parse(text); ok {
			return kind, key, nil
		}
		forms = append(forms, kind.IDs.Forms...)
	}
	last := len(forms) - 1
	return Definition{}, "", fmt.Errorf("%q is not %s or %s", text, strings.Join(forms[:last], ", "), forms[last])
}
