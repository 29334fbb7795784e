package alert_test

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/drift"
	sample "holdfast/internal/render/rendertest"
)

func sourceSamples(t *testing.T) map[string][]drift.Record {
	t.Helper()
	held := func(author drift.Author) []drift.Record {
		return edited(about(drift.DriftStands, sample.Followed(t)), func(r *drift.Record) {
			resource, add := r.Resource, drift.NewAction(nil, r.Resource.Actions[0].After)
			drift.Authorship{add.After.Key(): author}.Withhold(&add, false)
			resource.Status, resource.Findings, resource.Actions = drift.Drifted, resource.Findings[1:], drift.Plan{add}
			r.Actor, resource.Actor, r.Since = nil, nil, r.Time.Add(-30*time.Minute)
		})
	}
	ofSource := func(recordType drift.RecordType, detail string, age time.Duration) []drift.Record {
		return []drift.Record{{
			ID: "r-3", Type: recordType, Time: sample.Now, Since: sample.Now.Add(-age), Target: drift.Target{Source: "payments"}, Detail: detail,
		}}
	}
	const problem = "s3://tfstate/payments/app.tfstate: it is encrypted"
	team := about(drift.DriftOpened, sample.Named(t, "orders-db"))
	for i := range team.Resource.Findings {
		team.Resource.Findings[i].Source = "orders"
	}
	return map[string][]drift.Record{
		"source-repair":   {about(drift.Repair, sample.Followed(t))},
		"source-digest":   {about(drift.Repair, sample.Followed(t)), team},
		"source-broken":   ofSource(drift.SourceBroken, problem, 0),
		"source-reminder": ofSource(drift.Reminder, problem, 25*time.Hour),
		"source-mended":   ofSource(drift.SourceMended, "", time.Hour),
		"held-terraform":  held(drift.Author{}),
		"held-absorbed":   held(drift.Author{Absorbed: true}),
		"accept": edited(held(drift.Author{})[0], func(r *drift.Record) {
			r.Type, r.Actor, r.Detail, r.Resource.Actions = drift.Accepted, &drift.Actor{Name: "oncall"}, "IPv6 is retired", nil
		}),
	}
}

func TestRoutingBySource(t *testing.T) {
	samples := sourceSamples(t)
	samples["root"] = driftSamples(t)["repair"]
	for name, want := range map[string]string{
		"source-repair": "payments", "source-broken": "payments", "source-mended": "payments", "accept": "payments",
		"source-digest": `["orders","payments"]`, "root": "",
	} {
		d, got := deliver(t, samples[name]...), ""
		if value, ok := d.main.MessageAttributes["source"]; ok {
			got = *value.StringValue
		}
		if got != want || len(d.main.MessageAttributes) > 10 {
			t.Errorf("%s has source %q among %d attributes, want %q", name, got, len(d.main.MessageAttributes), want)
		}
		if body := strings.Join(d.document.Alert.Source, `","`); body != strings.Trim(want, `[]"`) {
			t.Errorf("%s: the body has source %q, want %q", name, body, want)
		}
	}
}

func TestOnlyARuleKnownByIDIsImported(t *testing.T) {
	const byID = "aws_vpc_security_group_egress_rule.all[0]"
	for _, c := range []struct {
		address, call string
		action        drift.ActionType
		want          bool
	}{
		{byID, "RevokeSecurityGroupEgress", drift.Authorize, true},
		{byID, "AuthorizeSecurityGroupEgress", drift.Modify, true},
		{byID, "ModifySecurityGroupRules", drift.Modify, false},
		{"aws_security_group.web", "", drift.Authorize, false},
		{"aws_security_group_rule.https", "", drift.Authorize, false},
		{`module.a["x.aws_vpc_security_group_egress_rule.y"].aws_security_group_rule.z`, "", drift.Authorize, false},
	} {
		resource := sample.Followed(t)
		resource.Findings[1].Address, resource.Actions[0].Type, resource.Actor.Call = c.address, c.action, c.call
		email := deliver(t, about(drift.Repair, resource)).bodies.Email
		if strings.Contains(email, "to = "+c.address) != c.want || strings.Contains(email, "state rm") != c.want {
			t.Errorf("%v gives:\n%s", c, email)
		}
	}
}

func TestTerraformsHoldsOfferNoPause(t *testing.T) {
	samples := sourceSamples(t)
	email := deliver(t, samples["held-terraform"][0], samples["held-absorbed"][0]).bodies.Email
	if strings.Contains(email, "holdfast pause") {
		t.Error(email)
	}
}
