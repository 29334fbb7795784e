package terraform

import (
	"slices"
	"strings"

	"holdfast/internal/policy"
)

const defaultName = "default"

// sketch is a group as far as a plan knows it. An empty field of the subject is not known.
type sketch struct {
	policy.Subject
	tags       unknown
	namePrefix string
	// fresh means that the plan creates it: no policy can name its ID yet, and it is not a default group.
	fresh bool
}

func sketchOf(a *attributes, u unknown) sketch {
	s := sketch{Subject: a.subject(), tags: u.key("tags_all"), namePrefix: a.NamePrefix}
	if !s.tags.anywhere() {
		s.tags = u.key("tags")
	}
	return s
}

// selectedBy says whether the match may select the group and, if that is not sure, which keys it hangs on.
func (s sketch) selectedBy(whole *policy.Match) (may bool, open []string) {
	match := *whole // the keys that cannot be tested are taken out of this copy
	if s.fresh && len(match.IDs) > 0 || s.Name == "" && len(match.Names) > 0 && !slices.ContainsFunc(match.Names, s.mayBeNamed) {
		return false, nil
	}
	if s.Name == "" && slices.ContainsFunc(match.Names, s.surelyNamed) {
		match.Names = nil
	}
	for _, key := range [...]struct {
		name, value string
		wanted      *[]string
	}{
		{"ID", s.ID, &match.IDs}, {"name", s.Name, &match.Names}, {"VPC", s.VPC, &match.VPCs},
		{"account", s.Account, &match.Accounts}, {"region", s.Region, &match.Regions},
	} {
		if key.value == "" && len(*key.wanted) > 0 {
			*key.wanted, open = nil, append(open, key.name)
		}
	}
	knownTags := map[string][]string{}
	for key, values := range match.Tags {
		// The tags that a resource sets itself hold even while the provider's default tags are unknown.
		if s.Tags[key] != "" || !s.tags.key(key).whole {
			knownTags[key] = values
		}
	}
	if len(knownTags) < len(match.Tags) {
		open = append(open, "tags")
	}
	match.Tags = knownTags
	return match.Selects(s.Subject), open
}

func (s sketch) mayBeNamed(pattern string) bool {
	head, _, wild := strings.Cut(pattern, "*")
	return (strings.HasPrefix(head, s.namePrefix) || wild && strings.HasPrefix(s.namePrefix, head)) && (pattern != defaultName || !s.fresh)
}

func (s sketch) surelyNamed(pattern string) bool {
	return strings.HasSuffix(pattern, "*") && policy.Glob(pattern, s.namePrefix)
}
