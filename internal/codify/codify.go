// Package codify writes what would make a resource's drift official: YAML for an entry, and HCL for Terraform.
// All its advice is in comments, so that the text can be saved as it is. Only the command line may import it.
package codify

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/ruleset"
)

// Drift is the differences to make official.
type Drift struct {
	// Resource has the findings and their actions, and the entry that governs it now. Its live rules are those of when
	// the findings were made, with their IDs and tags.
	drift.Resource
	// DeniedBy names, for each live rule, the revoking guardrails that deny it.
	DeniedBy map[ruleset.Rule][]string
	// Undone means that a repair has undone the drift, so there is nothing live to import or accept.
	Undone bool
}

// Text is YAML or HCL, according to what governs the resource.
func (d Drift) Text() string {
	var out document
	d.refuseDenied(&out)
	switch {
	case d.Entry == nil:
		out.commentf("No entry governs %s, so there is nothing to add to. `holdfast import` writes one.", d.label())
	case d.refuseContained(&out):
	case d.HasTerraformEntry():
		d.writeTerraform(&out, d.Entry.From().Terraform)
	default:
		d.writeEntry(&out)
	}
	return strings.TrimRight(out.String(), "\n") + "\n"
}

func (d Drift) refuseDenied(out *document) {
	for _, f := range d.Findings {
		if f.Rule == nil || f.Type == drift.MissingRule {
			continue
		}
		if guardrails := d.DeniedBy[f.Rule.Rule]; len(guardrails) > 0 {
			out.commentf("Left out: %s breaks %s, which revokes it whatever is declared.", phrase.Rule(*f.Rule), strings.Join(guardrails, ", "))
			out.commentf("Narrow the rule, or ask the root policy's owners for an exemption.")
			out.endParagraph()
		} else if f.Type == drift.Violation {
			out.commentf("%s %s (%s), and alerts even where it is declared.", phrase.Rule(*f.Rule), phrase.Fault(f), f.Policy)
			out.endParagraph()
		}
	}
}

// unexpected gives the live rules that the entry objects to and that no revoking guardrail denies.
func (d Drift) unexpected() (rules []ruleset.Permission) {
	for _, f := range d.Findings {
		// A rule that breaks an alerting guardrail has a revoke only where the entry leaves it out too.
		mends := func(action drift.Action) bool { return slices.Contains(action.Findings, f.Key()) }
		isUnexpected := f.Type == drift.UnexpectedRule || f.Type == drift.Violation && slices.ContainsFunc(d.Actions, mends)
		if isUnexpected && len(d.DeniedBy[f.Rule.Rule]) == 0 {
			rules = append(rules, d.withStored(*f.Rule))
		}
	}
	slices.SortFunc(rules, ruleset.ComparePermissions)
	return rules
}

func (d Drift) withStored(rule ruleset.Permission) ruleset.Permission {
	if i := slices.IndexFunc(d.Live.Rules, sameRuleAs(rule)); i >= 0 {
		rule.Stored = d.Live.Rules[i].Stored
	}
	return rule
}

func sameRuleAs(rule ruleset.Permission) func(ruleset.Permission) bool {
	return func(other ruleset.Permission) bool { return other.Rule == rule.Rule }
}

func (d Drift) findingsOf(findingType drift.FindingType) []drift.Finding {
	return slices.DeleteFunc(slices.Clone(d.Findings), func(f drift.Finding) bool { return f.Type != findingType })
}

func (d Drift) label() string {
	if d.Name != "" && d.Name != d.ID {
		return d.ID + " (" + d.Name + ")"
	}
	return d.Kind.Noun() + " " + d.Label()
}

// document is YAML or HCL, which begin a comment in the same way.
type document struct{ strings.Builder }

// commentf keeps users' text from ending the comment.
func (doc *document) commentf(format string, args ...any) {
	doc.WriteString("# " + phrase.Safe(fmt.Sprintf(format, args...)) + "\n")
}

// quote writes code that belongs in another file as a comment.
func (doc *document) quote(code string) {
	for line := range strings.Lines(code) {
		doc.commentf("  %s", strings.TrimSuffix(line, "\n"))
	}
}

func (doc *document) endParagraph() {
	if !strings.HasSuffix(doc.String(), "\n\n") {
		doc.WriteString("\n")
	}
}
