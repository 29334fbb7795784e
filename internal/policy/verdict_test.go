package policy

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/ruleset/ruletest"
)

const verdictPolicy = `
guardrails:
  - name: ssh
    mode: revoke
    ingress: {deny: [{protocol: tcp, ports: 22, from: internet}]}
    exempt:
      - {match: {name: old}, until: 2026-01-15T10:00:00Z, reason: ended}
      - {match: {name: bastion}, reason: jump host}
  - name: low-ports
    match: {name: [web, bastion]}
    ingress: {deny: [{protocol: tcp, ports: 1-100, from: internet}]}
`

var verdictTime = time.Date(2026, time.January, 15, 10, 0, 0, 0, time.UTC)

// unreadableLists is a group whose prefix lists cannot be read.
type unreadableLists struct{ nowhere }

func (unreadableLists) PrefixList(string) ([]netip.Prefix, error) {
	return nil, errors.New("throttled")
}

func describeVerdict(v Verdict) string {
	var parts []string
	for _, guardrail := range v.Broken {
		parts = append(parts, "breaks "+guardrail.Name)
	}
	for _, guardrail := range v.Revoking() {
		parts = append(parts, "revoked by "+guardrail.Name)
	}
	for _, cover := range v.Exempt {
		parts = append(parts, "exempt from "+cover.Name+" as "+cover.Exemption.Reason)
	}
	if v.Doubt != nil {
		parts = append(parts, v.Doubt.Error())
	}
	if v.MayBeRevoked {
		parts = append(parts, "may be revoked")
	}
	return strings.Join(parts, ", ")
}

func TestVerdictOnARule(t *testing.T) {
	p := mustLoad(t, verdictPolicy)
	for _, c := range []struct{ name, group, rule, want string }{
		{"allowed", "web", "tcp/443 < 0.0.0.0/0", ""},
		{"only an alert", "web", "tcp/80 < 0.0.0.0/0", "breaks low-ports"},
		{"two broken", "web", "tcp/22 < 0.0.0.0/0", "breaks ssh, breaks low-ports, revoked by ssh"},
		{"not matched", "db", "tcp/80 < 0.0.0.0/0", ""},
		{"exempt from one", "bastion", "tcp/22 < 0.0.0.0/0", "breaks low-ports, exempt from ssh as jump host"},
		{"an exemption that is not needed", "bastion", "tcp/22 < 10.0.0.0/8", ""},
		{"an exemption that ends now", "old", "tcp/22 < 0.0.0.0/0", "breaks ssh, revoked by ssh"},
		{"doubt over an alert", "web", "tcp/80 < pl-1", "throttled"},
		{"doubt over a revoke", "web", "tcp/22 < pl-1", "throttled, may be revoked"},
		{"no doubt over an exempt revoke", "bastion", "tcp/22 < pl-1", "throttled"},
	} {
		verdict := p.GuardrailsFor(Subject{Name: c.group}, verdictTime).Judge(ruletest.Rule(c.rule), unreadableLists{})
		if got := describeVerdict(verdict); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestRulingOnAPartlyKnownGroup(t *testing.T) {
	ssh := mustLoad(t, verdictPolicy).Guardrails[0]
	// Each answer is yes, no, or the key on which it depends.
	for _, c := range []struct {
		matches, exempts string
		denied           bool
		want             string
	}{
		{"yes", "no", true, "broken"},
		{"yes", "yes", true, "exempt"},
		{"tags", "no", true, "the group's tags"},
		{"tags", "no", false, ""},
		{"yes", "name", true, "the group's name"},
		{"tags", "name", true, "the group's name and tags"},
		{"name", "name", true, "the group's name"},
		{"tags", "yes", true, ""},
	} {
		cover, _ := ssh.Cover(func(match *Match) (bool, []string) {
			answer := c.exempts
			if match == &ssh.Match {
				answer = c.matches
			}
			if slices.Contains([]string{"yes", "no"}, answer) {
				return answer == "yes", nil
			}
			return true, []string{answer}
		}, verdictTime)
		var got string
		switch ruling := cover.Decide(c.denied, nil); {
		case ruling.Broken:
			got = "broken"
		case ruling.Exemption != nil:
			got = "exempt"
		case ruling.Doubt != nil:
			got = fmt.Sprint(ruling.Doubt)
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
