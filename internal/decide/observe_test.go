package decide

import (
	"errors"
	"testing"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

type look struct {
	change func(*scene)
	want   string
}

func finds(findings ...drift.Finding) func(*scene) {
	return func(s *scene) { s.Resource = read(findings...) }
}

func after(d time.Duration) func(*scene) { return func(s *scene) { s.later(d) } }

func nextLook(s *scene) { s.Cause.Look++; s.later(s.SecondLook) }

func TestIncidentFromLookToLook(t *testing.T) {
	alertOnly := func(s *scene) { s.ReadOnly = true }
	fullAllowance := func(s *scene) {
		s.Resource, s.Limits.Account.Budget.Allowance = read(violation), stored.Window{"other": noon}
	}
	for name, looks := range map[string][]look{
		"pages once, when it changes, daily, and when it ends": {
			{alertOnly, "read_only; drift_opened!; never"},
			{after(time.Hour), "read_only; ; never"},
			{finds(unexpected, violation), "read_only read_only; drift_changed!; never"},
			{after(24 * time.Hour), "read_only read_only; reminder!; never"},
			{finds(), "; drift_closed!; never"},
			{after(time.Hour), "; ; never"},
		},
		"drift that goes before its second look never pages": {
			{(*scene).byAudit, "second_look; drift_opened; 30s"},
			{finds(), "; drift_closed; never"},
		},
		"a hand-over that comes to nothing pages once": {
			{after(0), "planned; drift_opened; 30s"},
			{nextLook, "planned; drift_stands!; never"},
			{nextLook, "planned; ; never"},
		},
		"doubt does not end a finding": {
			{alertOnly, "read_only; drift_opened!; never"},
			{func(s *scene) { s.Resource = read(); s.Resource.Conclude(errors.New("throttled")) }, "; drift_stands!; never"},
			{finds(unexpected), "read_only; ; never"},
		},
		"a resource that another run is repairing is left to it": {
			{func(s *scene) { s.state.Lock = &stored.Claim{Owner: "other", Until: noon.Add(LockTime)} }, "planned; ; never"},
			{after(LockTime), "planned; drift_opened; 30s"},
		},
		"an audit takes over what waits for the allowance": {
			{fullAllowance, "budget; drift_opened; 2m0s"},
			{(*scene).byAudit, "budget; drift_stands!; 10m30s"},
			{after(10*time.Minute + 30*time.Second), "planned; ; 30s"},
		},
		"without that audit it pages by itself": {
			{fullAllowance, "budget; drift_opened; 2m0s"},
			{after(2 * time.Minute), "budget; drift_stands!; 8m0s"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(unexpected)
			for i, look := range looks {
				look.change(s)
				if got := s.summary(s.observe(t)); got != look.want {
					t.Fatalf("look %d\n got %s\nwant %s", i+1, got, look.want)
				}
			}
		})
	}
}

func TestWhatMakesAViolationNew(t *testing.T) {
	audited := func(basis policy.Basis) func(*scene) {
		return func(s *scene) { s.byAudit(); s.Limits.Region.Audit = &stored.Audit{Guardrails: []policy.Basis{basis}} }
	}
	for name, c := range map[string]struct {
		change func(*scene)
		want   bool
	}{
		"its own event": {func(*scene) {}, true},
		"a tag that the policy does not match on": {func(s *scene) { s.Cause.TagKeys = []string{"team"} }, false},
		"a prefix list that it does not name":     {func(s *scene) { s.Cause.Broad, s.Key = true, "pl-1" }, false},
		"the first audit":                         {(*scene).byAudit, false},
		"an audit after one under its guardrail":  {audited(testPolicy.Guardrails[0].BasisWithCover()), true},
		"an audit after one under another":        {audited("other"), false},
		"a guardrail that only alerts":            {func(s *scene) { s.Resource.Actions = nil }, false},
		"the end of a lease": {func(s *scene) {
			s.byAudit()
			s.state.Leases = []drift.Lease{{Rules: s.Resource.Live.Rules, Until: noon}}
		}, true},
	} {
		s := newScene(violation)
		c.change(s)
		if s.observe(t); s.state.Incident.Seen[violation.Key()].NewViolation != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
