package alert

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
)

// reimport is a rule resource whose rule a repair has put back under another ID. Until it is imported, an apply
// tries to add the rule again, and fails.
type reimport struct {
	State   string `json:"state"`
	Address string `json:"address"`
	RuleID  string `json:"rule_id"`
	Block   string `json:"block"`
	// Unsure means that the repair rewrote a live rule, which may be the one that the state has.
	Unsure bool `json:"unsure,omitempty"`
}

func reimportsOf(records ...drift.Record) (all []reimport) {
	for _, r := range records {
		if r.Type == drift.Repair && r.Resource != nil {
			all = append(all, reimportsAfter(r.Resource)...)
		}
	}
	return all
}

func reimportsAfter(repaired *drift.Resource) (all []reimport) {
	for _, action := range repaired.Actions {
		held, id := restoredBy(repaired, action)
		isRewrite := action.Type == drift.Modify
		// An edit in place keeps the rule's ID, and so does its repair.
		keptID := isRewrite && repaired.Actor != nil && repaired.Actor.Call == "ModifySecurityGroupRules"
		if id != "" && phrase.IsRuleByID(held.Address) && !keptID {
			block := fmt.Sprintf("import {\n  to = %s\n  id = %q\n}", held.Address, id)
			all = append(all, reimport{held.State, held.Address, id, block, isRewrite})
		}
	}
	return all
}

// restoredBy gives the finding of the missing rule that the action has put back, and the rule's ID now.
// The ID is empty where the action has put none back, or AWS did not say.
func restoredBy(resource *drift.Resource, action drift.Action) (missing drift.Finding, id string) {
	if !action.Made() || action.Type != drift.Authorize && action.Type != drift.Modify {
		return missing, ""
	}
	if i := slices.IndexFunc(resource.Findings, func(f drift.Finding) bool {
		return f.Type == drift.MissingRule && f.Rule != nil && f.Rule.Rule == action.After.Rule.Rule
	}); i >= 0 {
		missing = resource.Findings[i]
	}
	return missing, action.After.Rule.AsStored().ID
}

func (r reimport) steps() []string {
	lead := "A restored rule has a new ID, so the next apply of " + r.State + " fails until it is imported."
	if r.Unsure {
		lead = "A restored rule has the ID " + r.RuleID + ". If " + r.State + " has another, its next apply fails until this is imported."
	}
	steps := []string{
		lead, "If the state still has the resource, first run:", "  terraform state rm " + quote(r.Address, ""),
		"Then add this to the root module, and apply:",
	}
	for line := range strings.SplitSeq(r.Block, "\n") {
		steps = append(steps, "  "+line)
	}
	return steps
}

// ImportSteps gives what the repair's alert says of importing restored rules, for someone who may get no alert.
func ImportSteps(repaired *drift.Resource) (lines []string) {
	for _, one := range reimportsAfter(repaired) {
		lines = append(lines, one.steps()...)
	}
	return lines
}

func (n *notice) tellReimports() {
	var items []item
	for _, one := range reimportsOf(n.records...) {
		items = append(items, one.steps())
	}
	if len(items) > 0 {
		n.sections = append(n.sections, section{heading: "Terraform", items: items, fewestLines: len(items[0])})
	}
}
