package secgroup

import (
	"maps"
	"slices"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// addDeclared adds to the desired rules those that Terraform declares: what its states require, less the changes
// that a refresh absorbed, and less what the entry tolerates, which a refresh copies in as well.
func (c *comparison) addDeclared(entry *policy.GroupEntry) {
	c.declaration = entry.Declaration()
	if c.Authors != nil {
		c.authors = c.Authors(c.group.ID, c.declaration, drift.Contents{Exists: true, Rules: c.group.Rules})
	}
	keys := slices.Collect(maps.Keys(c.declaration.Items))
	for key, author := range c.authors {
		if _, held := c.declaration.Items[key]; !held && author.Absorbed {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		declared, found := c.declaration.Find(key)
		if !found {
			declared.Rule, declared.State, declared.Mode = c.authors[key].Item.Rule, entry.At.File, entry.Mode
		}
		if declared.Rule != nil && c.isWanted(entry, key, declared) && !c.isDesired(declared.Rule.Rule) {
			c.desired = append(c.desired, policy.Desired{Rule: declared.Rule.Rule, PeerAccount: declared.Rule.PeerAccount, Spec: declared.Spec()})
		}
	}
	slices.SortFunc(c.desired, func(a, b policy.Desired) int { return ruleset.Compare(a.Rule, b.Rule) })
}

func (c *comparison) isWanted(entry *policy.GroupEntry, key string, declared policy.Declared) bool {
	isLive := c.isLive(declared.Rule.Rule)
	if !isLive && declared.Address == "" {
		tolerated, err := entry.Tolerates(*declared.Rule, c.around)
		if c.doubt(err); tolerated {
			return false
		}
	}
	if wanted := c.authors[key].Declared; wanted != nil {
		return *wanted
	}
	return !declared.Optional || isLive
}

func (c *comparison) isLive(rule ruleset.Rule) bool {
	return slices.ContainsFunc(c.group.Rules, func(live ruleset.Permission) bool { return live.Rule == rule })
}

// isTerraforms reports whether Terraform's rule on when to act applies to a rule. In a team's entry it applies only
// to what rule resources have held or Terraform has added.
func (c *comparison) isTerraforms(item *drift.Item) bool {
	return c.declaration != nil && (c.entries[0].MayDeclare(item.Key()) || c.authors[item.Key()].ByTerraform)
}

// holdUnlessEdited withholds the action, unless someone other than Terraform is known to have made its finding.
func (c *comparison) holdUnlessEdited(action *drift.Action, finding *drift.Finding) {
	if item := (drift.Plan{*action}).Items()[0]; !action.Guardrail && c.isTerraforms(item) {
		c.authors.Withhold(action, c.Attended)
		finding.MayBeApply = action.Outcome == drift.Withheld
	}
}

// isRemovedByTerraform reports whether an event shows that an apply took the rule away. Any other missing rule is
// still wanted, even while its add is held, so the revokes that carry its traffic need it.
func (c *comparison) isRemovedByTerraform(missing policy.Desired) bool {
	return missing.Spec.Declared != nil && !c.Attended && c.authors[missing.Rule.String()].ByTerraform
}

// mayBeApply reports whether the add of a missing rule would be held.
func (c *comparison) mayBeApply(missing policy.Desired) bool {
	if missing.Spec.Declared == nil {
		return false
	}
	add := drift.NewAction(nil, &drift.Item{Rule: new(missing.Permission())})
	c.authors.Withhold(&add, c.Attended)
	return add.Outcome == drift.Withheld
}
