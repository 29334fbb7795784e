package phrase_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/ruleset/ruletest"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		`café 日本 "a\b"`:          `café 日本 "a\b"`,
		"a\x1b[2J\r\n\t":         `a\x1b[2J\r\n\t`,
		"\u202e\u2066\u200b\xff": `\u202e\u2066\u200b\xff`,
		"\u009b\u2028\x7f":       `\u009b\u2028\x7f`,
	} {
		if got := phrase.Safe(text); got != want {
			t.Errorf("Safe(%q) = %s, want %s", text, got, want)
		}
	}
}

func FuzzSafe(f *testing.F) {
	f.Add("a\x1b\u202e\xc3\"")
	f.Fuzz(func(t *testing.T, text string) {
		got := phrase.Safe(text)
		active := func(c rune) bool { return unicode.In(c, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, active) || phrase.Safe(got) != got {
			t.Errorf("Safe(%q) = %q", text, got)
		}
	})
}

func TestHeadline(t *testing.T) {
	for _, c := range []struct {
		findingType drift.FindingType
		effect      drift.Effect
		rule, want  string
	}{
		{drift.Violation, drift.Opens, "tcp/5432 < ::/0", "PostgreSQL is open to the internet"},
		{drift.Violation, drift.Opens, "all < 0.0.0.0/1", "All traffic is open to the internet"},
		{drift.Violation, drift.Opens, "udp/22 < 203.0.113.0/24", "udp 22 is open to 203.0.113.0/24"},
		{drift.UnexpectedRule, drift.Opens, "tcp/22 < 10.0.0.0/8", "SSH is open to 10.0.0.0/8"},
		{drift.UnexpectedRule, drift.Opens, "tcp/22-23 < sg-1", "tcp 22-23 is open to sg-1"},
		{drift.UnexpectedRule, drift.Opens, "tcp/25 > 0.0.0.0/0", "SMTP to the internet is allowed out"},
		{drift.UnexpectedRule, drift.NoEffect, "tcp/22 < 10.0.0.0/8", "A rule for SSH from 10.0.0.0/8 is redundant"},
		{drift.MissingRule, drift.Closes, "tcp/443 < 0.0.0.0/0", "HTTPS from the internet is cut off"},
		{drift.MissingRule, drift.Closes, "tcp/443 < ::/0", "HTTPS from the IPv6 internet is cut off"},
		{drift.MissingRule, drift.NoEffect, "tcp/443 < pl-1", "The rule for HTTPS from pl-1 is missing"},
	} {
		finding := drift.Finding{Type: c.findingType, Effect: c.effect, Rule: new(ruletest.Permission(c.rule))}
		if got := phrase.Headline(drift.SecurityGroup, finding, false); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.findingType, c.rule, got, c.want)
		}
	}
}

func TestCutSurvivesStorage(t *testing.T) {
	add := drift.Action{After: &drift.Item{Rule: new(ruletest.Permission("tcp/22 < 10.0.0.0/8"))}, Outcome: drift.Unverified}
	add.Write, add.Reason = drift.WriteAccepted, "reading it back does not show it"
	revoke := drift.Action{Outcome: drift.Verified, Needs: []string{add.After.String()}}
	if cut := phrase.Cut(drift.Plan{add, revoke}); len(cut) != 0 {
		t.Errorf("after an add that AWS accepted: %q", cut)
	}
	add.Write = drift.WriteUnknown
	if cut := phrase.Cut(drift.Plan{add, revoke}); len(cut) != 1 {
		t.Errorf("after an add that got no answer: %q", cut)
	}
}
