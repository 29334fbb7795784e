package event_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/drift"
	"holdfast/internal/event"
)

// versionOne is what a queue may still hold when a new release is installed.
const versionOne = `{"holdfast":1,"target":{"account":"123456789012","region":"us-east-1","kind":"security_group","resource_id":"sg-1"},` +
	`"trigger":"event","event_id":"e1","look":2,"actor":{"name":"ops","session":"bob","console":true,"time":"2026-01-15T10:00:00Z"},` +
	`"broad":true,"deleted":true,"tag_keys":["env"]}`

func message() event.Message {
	actor := drift.Actor{Name: "ops", Session: "bob", Console: true, Time: time.Date(2026, time.January, 15, 10, 0, 0, 0, time.UTC)}
	return event.NewMessage(groups("sg-1")[0], drift.Cause{
		Trigger: drift.ByEvent, EventID: "e1", Look: 2, Actor: &actor, Broad: true, Deleted: true, TagKeys: []string{"env"},
	})
}

func TestMessageRoundTrip(t *testing.T) {
	sent := message()
	if diff := cmp.Diff(versionOne, sent.Body()); diff != "" {
		t.Errorf("body (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(event.Event{Cause: sent.Cause, Queued: true, Targets: groups("sg-1")}, decode(t, []byte(versionOne))); diff != "" {
		t.Errorf("(-sent +received):\n%s", diff)
	}
}

func TestMessagesThatAreRefused(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`"holdfast":1`, `"holdfast":2`, "has version 2, and this release reads version 1"},
		{`"holdfast":1`, `"holdfast":0`, "has version 0"},
		{`"holdfast":1`, `"holdfast":2,"look":"second"`, "has version 2"},
		{`"look":2`, `"look":"second"`, "look cannot be a JSON string"},
		{`"look":2`, `"look":0`, "lacks"},
		{`"123456789012"`, `""`, "lacks"},
		{`"us-east-1"`, `""`, "lacks"},
		{`"security_group"`, `""`, "lacks"},
		{`"security_group"`, `"bucket"`, `knows no resource kind "bucket"`},
		{`"trigger":"event"`, `"trigger":"command"`, "lacks"}, // a command's repairs skip the second look
		{`10:00:00Z`, `10:00:00+24:00`, "time"},
	} {
		if _, err := event.Decode([]byte(strings.Replace(versionOne, c.from, c.to, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: %v, want an error with %q", c.to, err, c.want)
		}
	}
}

func TestQueueIDs(t *testing.T) {
	first := message()
	for _, c := range []struct {
		name              string
		change            func(*event.Message)
		repeat, sameGroup bool
	}{
		{"delivered twice", func(*event.Message) {}, true, true},
		{"another event", func(m *event.Message) { m.EventID = "e2" }, false, true},
		{"another look", func(m *event.Message) { m.Look++ }, false, true},
		{"another actor", func(m *event.Message) { m.Actor.Session = "eve" }, false, true},
		{"another group", func(m *event.Message) { m.Target.Key = "sg-2" }, false, false},
		{"another region", func(m *event.Message) { m.Target.Region = "eu-west-1" }, false, false},
		{"another account", func(m *event.Message) { m.Target.Account = "210987654321" }, false, false},
		{"a long name with spaces", func(m *event.Message) { m.Target.Key = "vpc-1/" + strings.Repeat("a b", 85) }, false, false},
	} {
		second := message()
		c.change(&second)
		repeat, sameGroup := second.DeduplicationID() == first.DeduplicationID(), second.GroupID() == first.GroupID()
		if repeat != c.repeat || sameGroup != c.sameGroup {
			t.Errorf("%s: a repeat is %t, the same group is %t", c.name, repeat, sameGroup)
		}
		for _, id := range []string{second.DeduplicationID(), second.GroupID()} {
			if len(id) > 128 || strings.Contains(id, " ") {
				t.Errorf("%s: SQS refuses the ID %q", c.name, id)
			}
		}
	}
}

func TestSplit(t *testing.T) {
	for payload, want := range map[string][]event.Delivery{
		`{"Records": [{"messageId": "a", "body": "1", "eventSourceARN": "arn:work"}, {"messageId": "b", "body": ""}]}`: {
			{MessageID: "a", Body: []byte("1")}, {MessageID: "b", Body: []byte{}},
		},
		`{"Records": [{"messageId": "a", "body": "1", "eventSourceARN": "arn:repair.fifo"}]}`:   {{MessageID: "a", Ordered: true, Body: []byte("1")}},
		`{"Records": [{"messageId": "a", "body": "1", "attributes": {"MessageGroupId": "g"}}]}`: {{MessageID: "a", Ordered: true, Body: []byte("1")}},

		`{"Records": [{"eventSource": "aws:s3"}]}`: nil,
		`{"Records": []}`:                          nil,
		`{"detail-type": "Scheduled Event"}`:       nil,
		`not JSON`:                                 nil,
	} {
		if want == nil {
			want = []event.Delivery{{Body: []byte(payload)}}
		}
		if diff := cmp.Diff(want, event.Split([]byte(payload))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", payload, diff)
		}
	}
}
