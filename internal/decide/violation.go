package decide

import (
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// isNewViolation reports whether someone has just made the violation. One that has long been there shows up when
// a guardrail is added or widened, and a mistaken guardrail must stop at the budget.
func isNewViolation(sighting stored.Sighting, isFirstLook bool, in Input, leases []drift.Lease) bool {
	finding := sighting.Finding
	// While its guardrail only alerts it is not new: if it is revoked later, a change of policy is the cause.
	if !isRevokedByGuardrail(finding, in.Resource.Actions) {
		return false
	}
	if isFirstLook {
		return in.eventMayViolate() || wasLeased(finding, leases)
	}
	actor := in.eventActor()
	isLateEvent := in.eventMayViolate() && in.Cause.Direct() && actor != nil && !actor.Time.After(sighting.First.At)
	return sighting.NewViolation || isLateEvent
}

func isRevokedByGuardrail(finding drift.Finding, plan drift.Plan) bool {
	return slices.ContainsFunc(plan, func(a drift.Action) bool {
		return a.Guardrail && slices.Contains(a.Findings, finding.Key())
	})
}

// eventMayViolate reports whether the look is for a call that can make a violation. A change to a tag that the
// policy does not match on cannot, so tagging a fleet does not carry a mistaken guardrail past the budget.
func (in Input) eventMayViolate() bool {
	if in.Cause.Trigger != drift.ByEvent {
		return false
	}
	matched := in.Policy.TagKeys()
	return len(in.Cause.TagKeys) == 0 || slices.ContainsFunc(in.Cause.TagKeys, func(key string) bool {
		return slices.Contains(matched, key) || key == "*" && len(matched) > 0
	})
}

// wasLeased reports whether the finding is there because a lease has ended.
func wasLeased(finding drift.Finding, leases []drift.Lease) bool {
	return finding.Rule != nil && drift.Covering(leases, finding.Rule.Rule, time.Time{}) != nil
}
