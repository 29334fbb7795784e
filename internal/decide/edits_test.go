package decide

import (
	"testing"

	"holdfast/internal/drift"
	"holdfast/internal/extract"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/state/stored"
)

func TestAnIDThatTwoRulesHadNamesTheSameRuleEveryTime(t *testing.T) {
	const id = "sgr-01"
	https := drift.Item{Rule: new(ruletest.Permission("tcp/443 < 10.0.0.0/8"))}
	ssh := drift.Item{Rule: new(ruletest.Permission("tcp/22 < 10.0.0.0/8"))}
	added, removed := &stored.Event{At: noon, Adds: true, RuleID: id}, &stored.Event{At: noon, RuleID: id}
	history := func(items ...stored.ItemHistory) call {
		c := call{at: noon, history: stored.History{}}
		for _, h := range items {
			c.history[h.Item.Key()] = h
		}
		return c
	}
	for name, c := range map[string]struct {
		call
		want drift.Item
	}{
		"an apply adds SSH, and someone changes it to HTTPS within the second": {history(
			stored.ItemHistory{Item: ssh, Terraform: added, Latest: removed}, stored.ItemHistory{Item: https, Latest: added},
		), https},
		"an apply adds HTTPS, and someone changes it to SSH within the second": {history(
			stored.ItemHistory{Item: https, Terraform: added, Latest: removed}, stored.ItemHistory{Item: ssh, Latest: added},
		), ssh},
		"no event tells which came first": {history(
			stored.ItemHistory{Item: ssh, Latest: added}, stored.ItemHistory{Item: https, Latest: added},
		), https},
		"two states hold the ID": {call{declared: &policy.Declaration{Items: map[string]policy.Declared{
			ssh.Key():   {Item: extract.Item{Rule: ssh.Rule, RuleID: id}},
			https.Key(): {Item: extract.Item{Rule: https.Rule, RuleID: id}},
		}}}, ssh},
	} {
		for range 100 { // each pass over a map has an order of its own
			if got := c.ruleWithID(id); got.Key() != c.want.Key() {
				t.Errorf("%s: the ID names %s, want %s", name, got.Key(), c.want.Key())
				break
			}
		}
	}
}
