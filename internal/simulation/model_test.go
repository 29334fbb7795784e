package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"holdfast/internal/ruleset"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
)

// The model knows what is denied from these tables, not from the product's matcher.
var (
	harmless = ruletest.Permissions("tcp/443 < 0.0.0.0/0, tcp/80 < 0.0.0.0/0, tcp/22 < 10.0.0.0/16, " +
		"tcp/5432 < 10.1.0.0/16, tcp/8000-8100 < 10.0.0.0/8, udp/53 > 10.0.0.2/32, tcp/443 < ::/0, " +
		"icmp/8 < 10.0.0.0/8, udp/514 < " + prefixList)
	everyPort = ruletest.Permission("tcp/0-65535 < 0.0.0.0/0")
	opensSSH  = append(ruletest.Permissions("tcp/22 < 0.0.0.0/0, tcp/22 < ::/0"), everyPort)
	// sshFromList is denied once the list holds the whole internet.
	sshFromList = ruletest.Permission("tcp/22 < " + prefixList)

	// fixedGroups are named by their IDs. The first is left to the guardrail.
	fixedGroups = []string{"sg-0a", "sg-0b", "sg-0c", "sg-0d"}
	roles       = []string{"app", "admin", ""}
)

const (
	profile    = "app"
	prefixList = "pl-0a"
	// jump is the group that its entry matches by name, and makes again. Its ID changes.
	jump       = "jump"
	jumpByName = sandbox.OtherVPC + "/" + jump
	// exemptTag lets a group off the guardrail, and entries may ask for wantedTag.
	exemptTag, exemptValue = "ssh", "allowed"
	wantedTag, wantedValue = "env", "prod"

	budget       = 2
	budgetWindow = 10 * time.Minute
	breaker      = 2
	breakerTime  = time.Hour
	slowedPace   = 5 * time.Minute
	grace        = 10 * time.Minute
	longestLag   = 5 * time.Second
)

// fromPeer is the one rule that names another group.
func fromPeer(id string) ruleset.Permission { return ruletest.Permission("tcp/6379 < " + id) }

// spec is a policy as the model sees it.
type spec struct {
	serial    int
	broken    bool
	guardrail string
	// peer is the ID that the peer group had when the policy was written.
	peer    string
	entries map[string]entry // by the name of the group or the profile
}

type entry struct {
	mode     string
	rules    []ruleset.Permission
	wantsTag bool
	role     string
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func some(random *rand.Rand, chance float64, rules ...ruleset.Permission) []ruleset.Permission {
	return slices.DeleteFunc(slices.Clone(rules), func(ruleset.Permission) bool { return random.Float64() >= chance })
}

func managedGroups() []string { return append(slices.Clone(fixedGroups[1:]), jump) }

func randomSpec(random *rand.Rand, serial int, peer string) *spec {
	mode := func() string { return pick(random, "enforce", "enforce", "enforce", "revoke", "alert") }
	s := &spec{serial: serial, guardrail: mode(), peer: peer}
	s.entries = map[string]entry{profile: {mode: mode(), role: pick(random, roles...)}}
	for _, name := range managedGroups() {
		rules := slices.Concat(some(random, 0.35, harmless...), some(random, 0.08, opensSSH...),
			some(random, 0.15, sshFromList), some(random, 0.35, fromPeer(peer)))
		s.entries[name] = entry{mode: mode(), rules: rules, wantsTag: random.IntN(3) == 0}
	}
	return s
}

func holds(rules []ruleset.Permission, rule ruleset.Rule) bool {
	return slices.ContainsFunc(rules, func(p ruleset.Permission) bool { return p.Rule == rule })
}

// demands is what a policy asks of one group, given the group's tags and the prefix list.
type demands struct {
	entry
	managed bool
	denied  []ruleset.Permission
}

func (s *spec) demandsOn(group *sandbox.Group, listIsOpen bool) demands {
	var d demands
	d.entry, d.managed = s.entries[group.Name]
	if s.guardrail == "alert" || group.Tags[exemptTag] == exemptValue {
		return d
	}
	if d.denied = opensSSH; listIsOpen {
		d.denied = append(slices.Clone(opensSSH), sshFromList)
	}
	return d
}

func (d demands) denies(rule ruleset.Rule) bool { return holds(d.denied, rule) }

func (d demands) wants(rule ruleset.Rule) bool { return holds(d.rules, rule) && !d.denies(rule) }

// revokes reports whether some mode asks for the rule to go.
func (d demands) revokes(rule ruleset.Rule) bool {
	return d.denies(rule) || d.managed && d.mode != "alert" && !holds(d.rules, rule)
}

func (s *spec) yaml() string {
	if s.broken {
		return fmt.Sprintf("security_groups: [{match: {id: sg-0a}, ingres: %d}]", s.serial)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# %d\nsettings: {budget: {resources: %d, per: %s}, breaker: {repairs: %d, per: %s}, ",
		s.serial, budget, budgetWindow, breaker, breakerTime)
	fmt.Fprintf(&text, "pipelines: [{role: 'arn:aws:iam::*:role/deploy', grace: %s}]}\n", grace)
	fmt.Fprintf(&text, "guardrails: [{name: no-ssh, mode: %s, exempt: [{match: {tags: {%s: %s}}}], ",
		s.guardrail, exemptTag, exemptValue)
	text.WriteString("ingress: {deny: [{protocol: tcp, ports: 22, from: internet}]}}]\n")
	role := s.entries[profile].role
	if role == "" {
		role = "none"
	}
	fmt.Fprintf(&text, "instance_profiles: [{name: %s, role: %s, mode: %s}]\n", profile, role, s.entries[profile].mode)
	text.WriteString("security_groups:\n")
	for _, name := range managedGroups() {
		text.WriteString(s.entries[name].yaml(name))
	}
	return text.String()
}

func (e entry) yaml(name string) string {
	keys := "match: {id: " + name + "}"
	if name == jump {
		keys = "match: {name: " + jump + ", vpc_id: " + sandbox.OtherVPC + "}, recreate: true"
	}
	if e.wantsTag {
		keys += ", tags: {" + wantedTag + ": " + wantedValue + "}"
	}
	var lists [2][]string
	for _, rule := range e.rules {
		lists[rule.Direction] = append(lists[rule.Direction], ruleYAML(rule.Rule))
	}
	return fmt.Sprintf("- {%s, mode: %s, ingress: [%s], egress: [%s]}\n",
		keys, e.mode, strings.Join(lists[0], ", "), strings.Join(lists[1], ", "))
}

func ruleYAML(rule ruleset.Rule) string {
	service := "ports: " + rule.Ports()
	if rule.Protocol.IsICMP() {
		service = fmt.Sprint("type: ", rule.From)
	}
	return fmt.Sprintf("{protocol: %s, %s, %s: %q}", rule.Protocol, service, rule.Direction.Preposition(), rule.Peer)
}
