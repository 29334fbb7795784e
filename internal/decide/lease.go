package decide

import (
	"fmt"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// CheckLease refuses a lease that is longer than the policy allows.
func CheckLease(duration time.Duration, current *policy.Policy) error {
	if longest := current.Settings.MaxLease; duration > longest {
		return fmt.Errorf("a lease can last at most %s (settings.max_lease), not %s",
			policy.FormatDuration(longest), policy.FormatDuration(duration))
	}
	return nil
}

// Allow grants a lease from now on, and gives the journal record of that.
func Allow(before *stored.Resource, in Input, lease drift.Lease, duration time.Duration) (*stored.Resource, *drift.Record) {
	state := stored.Clone(before)
	forgetEnded(state, in)
	record := grantLease(state, in, lease, duration)
	prepareOutbox(&state.Common, in)
	return state, &record
}

func grantLease(state *stored.Resource, in Input, lease drift.Lease, duration time.Duration) drift.Record {
	lease.By, lease.Since, lease.Until = in.Cause.Actor.String(), in.Now, in.Now.Add(duration)
	state.Leases = append(state.Leases, lease)
	record := in.commandRecord(&state.Common, drift.Leased)
	record.Lease = &lease
	page(&state.Common, record)
	return record
}

// guardLease is for a lease that was granted after the plan was made. One that was there before leaves no finding.
func guardLease(v view, a drift.Action) *hold { return leaseHold(v.state.Leases, v.Now, a) }

func leaseHold(leases []drift.Lease, now time.Time, a drift.Action) *hold {
	if a.Before == nil || a.Before.Rule == nil {
		return nil
	}
	lease := drift.Covering(leases, a.Before.Rule.Rule, now)
	if lease == nil {
		return nil
	}
	return &hold{by: drift.HeldByLease, reason: lease.By + " leased it: " + lease.Reason, until: lease.Until}
}
