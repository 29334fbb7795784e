package policy_test

import (
	"strings"
	"testing"

	"holdfast/internal/policy"
)

const basisPolicy = `networks: {office: [198.51.100.0/24, 203.0.113.0/24]}
guardrails:
- name: no-ssh
  mode: revoke
  match: {tags: {env: [prod, stage]}}
  ingress:
    deny: [{protocol: tcp, ports: [22, 23], from: [internet, self]}]
    except: [{protocol: tcp, ports: 22, from: office}]
security_groups:
- match: {name: web}
  mode: enforce
  tags: {team: a}
  ingress: [{protocol: tcp, ports: [80, 443], from: [office, {group: {name: lb}}], description: Web}]
instance_profiles: [{name: app, role: App}]
`

// bases gives those of the entry, the guardrail, the guardrail with its cover, and the profile.
func bases(t *testing.T, text string) [4]policy.Basis {
	t.Helper()
	p, err := policy.Load(policy.Source{Files: []policy.File{{Name: "policy.yaml", Data: []byte(text)}}})
	if err != nil {
		t.Fatal(err)
	}
	return [4]policy.Basis{p.Groups[0].Basis(), p.Guardrails[0].Basis(), p.Guardrails[0].BasisWithCover(), p.Profiles[0].Basis()}
}

func TestBasisFollowsMeaning(t *testing.T) {
	original := bases(t, basisPolicy)
	// Each letter of changed is one of the four: e for entry, g for guardrail, c for cover, p for profile.
	for _, c := range []struct{ old, next, changed string }{
		{"office", "hq", ""},
		{"[80, 443]", "[443, 80, 80]", ""},
		{"[22, 23]", "22-23", ""},
		{"[prod, stage]", "[stage, prod]", ""},
		{"from: [office,", "from: [203.0.113.0/24, 198.51.100.0/24,", ""},
		{"name: no-ssh", "name: no-shell\n  severity: low", ""},
		{"{name: web}", "{name: [web, www]}", ""},
		{"role: App", "role: app", ""},
		{"203.0.113.0/24", "203.0.113.0/25", "egc"},
		{"[80, 443]", "[80]", "e"},
		{"name: lb", "name: alb", "e"},
		{"description: Web", "description: Site", "e"},
		{"team: a", "team: b", "e"},
		{"mode: enforce", "mode: revoke", "e"},
		{"mode: enforce", "mode: enforce\n  exact: false", "e"},
		{"mode: enforce", "mode: enforce\n  egress: []", "e"},
		{"mode: revoke", "mode: alert", "gc"},
		{", self]", "]", "gc"},
		{"mode: revoke", "mode: revoke\n  wider_than: {ipv4: 8}", "gc"},
		{"[prod, stage]", "[prod]", "c"},
		{"mode: revoke", "mode: revoke\n  exempt: [{match: {id: sg-01}}]", "c"},
		{"role: App", "role: Admin", "p"},
	} {
		var changed []byte
		for i, basis := range bases(t, strings.ReplaceAll(basisPolicy, c.old, c.next)) {
			if basis != original[i] {
				changed = append(changed, "egcp"[i])
			}
		}
		if string(changed) != c.changed {
			t.Errorf("%q to %q changes %q, want %q", c.old, c.next, changed, c.changed)
		}
	}
}

// Holds are stored with their basis, so computing it otherwise would lift them at the next policy change.
func TestBasisIsTheSameInEveryRelease(t *testing.T) {
	want := [4]policy.Basis{"2138984795ef3545", "f24a92cbe3c207b4", "d04944acb2ea8d9e", "bbf6f6b89509a748"}
	if got := bases(t, basisPolicy); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
