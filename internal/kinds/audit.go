package kinds

import "holdfast/internal/drift"

// auditKind is the kind that an audit's message names. One message stands for every kind in its account and region.
// Queued messages and stored audits carry this name, so it cannot change.
const auditKind = drift.SecurityGroup

// Audit is the target that asks for an audit of an account and region.
func Audit(account, region string) drift.Target {
	return drift.Target{Account: account, Region: region, Kind: auditKind}
}

// IsAudit reports whether the target is one that Audit gives.
func IsAudit(target drift.Target) bool { return target == Audit(target.Account, target.Region) }

// AuditedWith gives the other kinds that an audit covers. Only one audit of each account should ask for global ones.
func AuditedWith(audit drift.Target, withGlobal bool) []drift.Target {
	var targets []drift.Target
	for _, kind := range All {
		if kind.Name != audit.Kind && (withGlobal || !kind.Global) {
			targets = append(targets, kind.In(audit.Account, audit.Region))
		}
	}
	return targets
}
