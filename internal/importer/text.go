package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// The text is laid out here, not by the YAML encoder, to get one line for each rule: that reads
// best, and gives the loader the fewest values to parse.

func (im *importer) groupText(e *entry) string {
	var text strings.Builder
	heading := e.group.Name
	if e.group.Partial {
		heading = "Terraform only adds rules to this group, so its other rules are left alone."
	}
	for _, comment := range append([]string{heading}, e.notes...) {
		if comment = strings.TrimSpace(oneLine(comment)); comment != "" {
			text.WriteString("  # " + comment + "\n")
		}
	}
	text.WriteString("  - match: {id: " + e.group.ID + optional("account", e.group.Account, im.manyAccounts) +
		optional("region", e.group.Region, im.manyRegions) + "}\n    mode: " + e.mode.String() + "\n")
	if e.group.Partial {
		text.WriteString("    exact: false\n")
	}
	text.WriteString(rulesText("    ", e.group.ID, e.listed, !e.group.Partial))
	if len(e.tolerated) > 0 {
		text.WriteString("    tolerate:\n" + rulesText("      ", e.group.ID, e.tolerated, false))
	}
	return text.String() + "\n"
}

// profileText always names the account, since other accounts have profiles of the same name.
func (im *importer) profileText(profile Profile) string {
	return "  - {name: " + Scalar(profile.Name) + optional("account", profile.Account, true) +
		", role: " + Scalar(cmp.Or(profile.Role, policy.NoRole)) + optional("path", profile.Path, true) + ", mode: " + im.Mode.String() + "}\n"
}

func optional(key, value string, wanted bool) string {
	if !wanted || value == "" {
		return ""
	}
	return ", " + key + ": " + Scalar(value)
}

// RulesText gives an entry's `ingress` and `egress` keys for some rules of the group with the ID self.
// It leaves out a description that a policy may not hold.
func RulesText(self string, rules []ruleset.Permission) string {
	rules = slices.Clone(rules)
	for i := range rules {
		if ruleset.CheckText(rules[i].Description) != nil {
			rules[i].Description = ""
		}
	}
	return rulesText("", self, rules, false)
}

func rulesText(indent, self string, rules []ruleset.Permission, evenIfEmpty bool) string {
	var text strings.Builder
	for _, direction := range ruleset.Directions {
		lines := linesOf(direction, self, rules)
		if len(lines) > 0 {
			text.WriteString(indent + direction.String() + ":\n")
		} else if evenIfEmpty {
			text.WriteString(indent + direction.String() + ": []\n")
		}
		for _, l := range lines {
			text.WriteString(indent + "  - {" + l.serviceText() + ", " + direction.Preposition() + ": " + list(l.peers) +
				optional("description", l.description, true) + "}\n")
		}
	}
	return text.String()
}

// line is every one of its services with every one of its peers.
type line struct {
	services    []ruleset.Service
	peers       []string
	description string
}

// linesOf gathers the peers of each service, then the ports that have the same peers.
func linesOf(direction ruleset.Direction, self string, rules []ruleset.Permission) []line {
	var byService, lines []line
	for _, rule := range slices.SortedStableFunc(slices.Values(rules), ruleset.ComparePermissions) {
		if rule.Direction != direction {
			continue
		}
		i := slices.IndexFunc(byService, func(l line) bool { return l.services[0] == rule.Service && l.description == rule.Description })
		if i < 0 {
			i, byService = len(byService), append(byService, line{services: []ruleset.Service{rule.Service}, description: rule.Description})
		}
		byService[i].peers = append(byService[i].peers, peerText(rule, self))
	}
	for _, next := range byService {
		next.peers = slices.Compact(next.peers) // several of a controller's rules can have one bound
		if i := slices.IndexFunc(lines, next.joins); i >= 0 {
			lines[i].services = append(lines[i].services, next.services[0])
		} else {
			lines = append(lines, next)
		}
	}
	return lines
}

func (l line) joins(other line) bool {
	protocol := l.services[0].Protocol
	return protocol.HasPorts() && protocol == other.services[0].Protocol &&
		l.description == other.description && slices.Equal(l.peers, other.peers)
}

func (l line) serviceText() string {
	first := l.services[0]
	text := "protocol: " + first.Protocol.String()
	switch {
	case first.Protocol.HasPorts():
		ports := make([]string, len(l.services))
		for i, service := range l.services {
			if ports[i] = service.Ports(); service == ruleset.Whole(service.Protocol) {
				ports[i] = "all"
			}
		}
		return text + ", ports: " + list(ports)
	case first.From == ruleset.AnyICMP:
		return text
	case first.To == ruleset.AnyICMP:
		return fmt.Sprintf("%s, type: %d", text, first.From)
	}
	return fmt.Sprintf("%s, type: %d, code: %d", text, first.From, first.To)
}

func peerText(rule ruleset.Permission, self string) string {
	switch {
	case rule.Peer.ID == self:
		return "self"
	case rule.Peer.Kind() == ruleset.IPv6:
		return strconv.Quote(rule.Peer.String())
	case rule.Peer.Kind() == ruleset.Group && ruleset.IsAccount(rule.PeerAccount):
		return rule.PeerAccount + "/" + rule.Peer.ID
	}
	return rule.Peer.String()
}

func list(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return "[" + strings.Join(items, ", ") + "]"
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z/]([\w ./=()-]*[\w./)])?$`)
	keywords  = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// Scalar quotes whatever any YAML reader could take for something other than this text.
func Scalar(text string) string {
	if plainText.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)) {
		return text
	}
	return strconv.QuoteToASCII(text)
}

// oneLine keeps text from ending a comment, or from steering a terminal.
func oneLine(text string) string {
	return strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) || c == unicode.ReplacementChar {
			return '?'
		}
		return c
	}, text)
}
