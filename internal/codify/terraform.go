package codify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// terraformDrift is drift beside what the states say of its resource.
type terraformDrift struct {
	Drift
	declared *policy.Declaration
	out      *document
}

func (d Drift) writeTerraform(out *document, declared *policy.Declaration) {
	t := terraformDrift{d, declared, out}
	out.commentf("For %s%s%s.", d.label(), phrase.With(", which is ", declared.Address), phrase.With(" in ", declared.State))
	out.endParagraph()

	added, missing, changesConfiguration := d.unexpected(), d.findingsOf(drift.MissingRule), false
	for _, live := range d.Live.Rules {
		if was, isEdited := t.editedInPlace(live, added, missing); isEdited {
			added = slices.DeleteFunc(added, sameRuleAs(live))
			missing = slices.DeleteFunc(missing, func(f drift.Finding) bool { return f.Rule.Rule == was.Rule.Rule })
			changesConfiguration = t.writeEdit(was, live) || changesConfiguration
		}
	}
	for _, f := range missing {
		t.writeRemoval(*f.Rule)
	}
	var resources []ruleset.Permission
	for _, rule := range added {
		if t.hasInlineBlocks(rule.Direction) {
			t.writeInlineBlock(rule)
			changesConfiguration = true
		} else {
			resources = append(resources, rule)
		}
	}
	changesConfiguration = t.writeInstance() || changesConfiguration
	roles := d.findingsOf(drift.WrongRole)
	for _, f := range roles {
		t.writeRole(f.Live)
	}
	if len(d.findingsOf(drift.MissingResource)) > 0 {
		out.commentf("It does not exist: remove %s, and apply.", cmp.Or(declared.Address, "its rule resources"))
		out.endParagraph()
	}
	if !d.Undone && (changesConfiguration || len(missing)+len(roles) > 0) {
		out.commentf("Then apply. That changes nothing in AWS, so Holdfast cannot tell it from a refresh.")
		out.commentf("If Holdfast follows the state, run this once the state has the change: holdfast accept %s --reason REASON", d.ID)
		out.endParagraph()
	}
	t.writeRuleResources(resources)
}

// editedInPlace gives the rule resource that has the live rule's ID, and that declares another rule. Where a refresh
// has since rewritten the resource, only its former rule does that.
func (t terraformDrift) editedInPlace(live ruleset.Permission, added []ruleset.Permission, missing []drift.Finding) (policy.Declared, bool) {
	var candidates []policy.Declared
	for _, f := range missing {
		if item, found := t.declared.Find(f.Rule.String()); found {
			candidates = append(candidates, item)
		}
	}
	if slices.ContainsFunc(added, sameRuleAs(live)) {
		candidates = slices.AppendSeq(candidates, maps.Values(t.declared.Items))
	}
	for _, item := range candidates {
		if item.RuleID != "" && item.RuleID == live.AsStored().ID && phrase.IsRuleByID(item.Address) {
			return item, true
		}
	}
	return policy.Declared{}, false
}

// writeEdit reports whether it wrote anything, which it does not where a guardrail denies the edited rule.
func (t terraformDrift) writeEdit(was policy.Declared, live ruleset.Permission) bool {
	if len(t.DeniedBy[live.Rule]) > 0 {
		return false
	}
	t.out.commentf("%s was edited in place, so nothing is imported. In %s%s, set:", was.RuleID, was.Address, t.ifElsewhere(was))
	before, after := t.ruleArguments(*was.Rule), t.ruleArguments(live)
	if was.Rule.Rule == live.Rule { // the state has only the edited rule
		before = nil
	}
	t.out.quote(after.differingFrom(before).text())
	if dropped := before.namesNotIn(after); len(dropped) > 0 {
		t.out.commentf("and take out %s.", strings.Join(dropped, ", "))
	}
	t.out.endParagraph()
	return true
}

func (t terraformDrift) ifElsewhere(item policy.Declared) string {
	if item.State == t.declared.State {
		return ""
	}
	return " of " + item.State
}

func (t terraformDrift) writeRemoval(rule ruleset.Permission) {
	item, _ := t.declared.Find(rule.String())
	holdsMore := slices.ContainsFunc(slices.Collect(maps.Values(t.declared.Items)), func(other policy.Declared) bool {
		return other.Address == item.Address && other.State == item.State && other.Key() != item.Key()
	})
	switch {
	case item.Address == "":
		t.out.commentf("Take %s from the %s blocks of %s.", phrase.Rule(rule), rule.Direction, t.declared.Address)
		if !t.keepsInlineRule(rule.Direction) {
			t.out.commentf("If no block is left, write `%s = []`: without that, Terraform leaves the rules as they are.", rule.Direction)
		}
	case holdsMore && !phrase.IsRuleByID(item.Address):
		t.out.commentf("Take %s from %s%s, which holds other rules too.", phrase.Peer(rule), item.Address, t.ifElsewhere(item))
	default:
		t.out.commentf("Remove %s%s, which declares %s.", item.Address, t.ifElsewhere(item), phrase.Rule(rule))
	}
	if restore := t.Actions.Providers()[rule.String()]; t.Undone && phrase.IsRuleByID(item.Address) && restore != nil {
		if id := restore.After.Rule.AsStored().ID; id != item.RuleID {
			t.out.commentf("The rule was restored under a new ID. Import it first, or the apply will leave it in place.")
			t.out.commentf("The steps are in the alert, and `holdfast history` prints them for this record.")
		}
	}
	t.out.endParagraph()
}

// hasInlineBlocks goes by the state, since the configuration is not known.
func (t terraformDrift) hasInlineBlocks(direction ruleset.Direction) bool {
	return t.keepsInlineRule(direction) || slices.ContainsFunc(t.findingsOf(drift.MissingRule), func(f drift.Finding) bool {
		item, found := t.declared.Find(f.Rule.String())
		return found && item.Address == "" && f.Rule.Direction == direction
	})
}

// keepsInlineRule leaves out the rules that are in dispute, and those that only a refresh can have put in the state.
func (t terraformDrift) keepsInlineRule(direction ruleset.Direction) bool {
	for _, item := range t.declared.Items {
		if item.Rule == nil || item.Rule.Direction != direction || item.Address != "" || item.Optional {
			continue
		}
		_, _, isControllers := policy.ControllerRule(*item.Rule)
		isDisputed := slices.ContainsFunc(t.Findings, func(f drift.Finding) bool { return f.Rule != nil && f.Rule.Rule == item.Rule.Rule })
		if !isControllers && !isDisputed {
			return true
		}
	}
	return false
}

func (t terraformDrift) writeInlineBlock(rule ruleset.Permission) {
	t.out.commentf("%s has inline %s blocks, which would fight with a rule resource. Add this block to it:", t.declared.Address, rule.Direction)
	t.out.quote(t.inlineBlock(rule))
	t.out.endParagraph()
}

func (t terraformDrift) writeRole(live string) {
	if live == "" {
		t.out.commentf("In %s, take out the argument role.", t.declared.Address)
	} else {
		t.out.commentf("In %s, set:", t.declared.Address)
		t.out.quote(arguments{text("role", live)}.text())
	}
	t.out.endParagraph()
}

func (t terraformDrift) writeRuleResources(rules []ruleset.Permission) {
	if len(rules) > 0 {
		t.out.commentf("Save this in the root module, and apply.")
		if t.Undone {
			t.out.commentf("If you undo the repair first, codify %s instead, since an apply cannot add a rule that is there already.", t.ID)
		}
	}
	for _, rule := range rules {
		t.out.WriteString(t.ruleResource(rule))
		t.out.endParagraph()
	}
}
