package secgroup

import (
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// planRules turns offenders and missing rules into findings, and into plain adds and revokes.
// Arrange pairs them later, so that a guard can hold one half of a pair and let the other go.
func (c *comparison) planRules() {
	if len(c.offenders)+len(c.missingRules) == 0 {
		return
	}
	live, right := slices.Clone(c.standing), slices.Clone(c.standing)
	for _, o := range c.offenders {
		live = append(live, o.live.Rule)
	}
	for _, missing := range c.missingRules {
		right = append(right, missing.Rule)
	}
	var revokes, held drift.Plan
	staying := slices.Clone(c.standing)
	for _, o := range c.offenders {
		finding, goes := c.offence(o, right), false
		if o.unexpected || len(o.Revoking()) > 0 {
			revoke := c.revoke(o, finding)
			c.holdUnlessEdited(&revoke, &finding)
			if goes = revoke.Outcome == drift.Planned; goes {
				revokes = append(revokes, revoke)
			} else {
				held = append(held, revoke)
			}
		}
		if c.resource.Findings = append(c.resource.Findings, finding); !goes {
			staying = append(staying, o.live.Rule)
		}
	}
	for _, missing := range c.missingRules {
		var carriers []*drift.Action
		if !c.isRemovedByTerraform(missing) {
			carriers = c.carriers(missing.Rule, revokes, staying)
		}
		c.restore(missing, c.covered(missing.Rule, live), carriers)
	}
	c.weighDoubts(revokes, staying)
	c.resource.Actions = slices.Concat(c.resource.Actions, revokes, held)
}

// offence is the one finding for a live rule. Its effect is measured against the rules that should be there.
func (c *comparison) offence(o offender, right []ruleset.Rule) drift.Finding {
	finding := drift.Finding{Type: drift.UnexpectedRule, Effect: drift.Opens, Rule: &o.live, Guardrails: names(o.Broken)}
	if c.covered(o.live.Rule, right) {
		finding.Effect = drift.NoEffect
	}
	if o.unexpected {
		finding.Policy, finding.Severity = c.entry.At.FileLine(), policy.Medium
		if finding.Effect == drift.NoEffect {
			finding.Severity = policy.Low
		} else if c.reachesInternet(o.live.Peer) {
			finding.Severity = policy.High
		}
	}
	if len(o.Broken) > 0 {
		worst := slices.MaxFunc(o.Broken, func(a, b *policy.Guardrail) int { return a.Severity.Rank() - b.Severity.Rank() })
		finding.Type, finding.Policy, finding.Detail = drift.Violation, worst.At.FileLine(), collateral(o)
		if worst.Severity.Rank() > finding.Severity.Rank() {
			finding.Severity = worst.Severity
		}
	}
	return finding
}

// collateral says what else goes with a rule that is wider than what the guardrails deny.
func collateral(o offender) string {
	rest := policy.Collateral(o.live.Rule, o.Broken)
	if rest.IsEmpty() {
		return ""
	}
	const mostRanges = 6
	ports := rest.Ports(o.live.Direction, o.live.Protocol)
	if len(ports) == 0 || len(ports) > mostRanges {
		return "revoking it also closes everything else that it allows"
	}
	ranges := make([]string, len(ports))
	for i, service := range ports {
		ranges[i] = service.Ports()
	}
	return "revoking it also closes " + o.live.Protocol.String() + " " + strings.Join(ranges, ", ")
}

func (c *comparison) revoke(o offender, finding drift.Finding) drift.Action {
	action := drift.NewAction(&drift.Item{Rule: finding.Rule}, nil)
	action.Narrows, action.Findings, action.PeerNotListed = true, []string{finding.Key()}, c.isUnlisted(o.live)
	if o.unexpected {
		action.Mode = c.entry.Mode
	}
	for _, guardrail := range o.Revoking() {
		action.Guardrail, action.Mode = true, max(action.Mode, guardrail.Mode)
	}
	return action
}

// carriers gives the revokes that must wait for a missing rule. A revoke need not wait if another rule that is
// still there allows the same part of the missing rule's traffic. That lets a full group free a slot.
func (c *comparison) carriers(missing ruleset.Rule, revokes drift.Plan, staying []ruleset.Rule) (carriers []*drift.Action) {
	for i := range revokes {
		if !c.mayCarry(revokes[i].Before.Rule.Rule, missing).IsEmpty() {
			carriers = append(carriers, &revokes[i])
		}
	}
	for i := 0; i < len(carriers); i++ {
		others := slices.Clip(staying)
		for j, other := range carriers {
			// A violation goes even without its needs, so an entry's revoke cannot count on it.
			if j != i && (carriers[i].Guardrail || !other.Guardrail) {
				others = append(others, other.Before.Rule.Rule)
			}
		}
		if c.uncovered(missing, c.mayCarry(carriers[i].Before.Rule.Rule, missing), others).IsEmpty() {
			carriers = slices.Delete(carriers, i, i+1)
			i--
		}
	}
	return carriers
}

// restore plans the add of a missing rule, and makes each revoke that carries its traffic wait for it.
func (c *comparison) restore(missing policy.Desired, stillAllowed bool, carriers []*drift.Action) {
	permission := missing.Permission()
	if permission.PeerAccount == c.group.Account {
		permission.PeerAccount = ""
	}
	finding := drift.Finding{Type: drift.MissingRule, Severity: policy.High, Effect: drift.Closes, Policy: missing.Spec.At.FileLine(), Rule: &permission}
	if stillAllowed {
		finding.Severity, finding.Effect = policy.Low, drift.NoEffect
	}
	add := drift.NewAction(nil, &drift.Item{Rule: new(permission)})
	add.Findings, add.AnyDescription = []string{finding.Key()}, missing.Spec.Description == nil
	for _, revoke := range carriers {
		revoke.Needs = append(revoke.Needs, add.After.String())
	}
	add.Narrows = len(carriers) > 0 && stillAllowed
	// An entry in doubt asks for nothing, but its rules are still not cut by a guardrail's revoke.
	if c.entry != nil {
		add.Mode = c.entry.Mode
	}
	if declared := missing.Spec.Declared; declared != nil {
		add.Mode, add.AnyDescription = min(add.Mode, declared.Mode), false
	}
	if !stillAllowed && c.wasCut(missing) {
		add.Narrows, add.Guardrail, add.Mode = true, true, max(add.Mode, policy.Revoke)
	}
	if missing.Spec.Declared != nil {
		c.holdUnlessEdited(&add, &finding)
	}
	if c.entry != nil {
		c.resource.Findings = append(c.resource.Findings, finding)
	}
	if c.entry != nil || add.Narrows {
		c.resource.Actions = append(c.resource.Actions, add)
	}
}
