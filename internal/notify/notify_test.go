package notify_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/clock"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/notify"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/sandbox/stacktest"
)

// notices makes pages of one type about different groups of a region.
func notices(count int, recordType drift.RecordType, region string) (all []engine.Notice) {
	for i := range count {
		target := drift.Target{Account: stack.Account, Region: region, Kind: drift.SecurityGroup, Key: fmt.Sprint("sg-", i)}
		all = append(all, engine.Notice{Page: true, Record: drift.Record{Type: recordType, Target: target, Resource: new(drift.At(target))}})
	}
	return all
}

func verified(all []engine.Notice) []engine.Notice {
	for i := range all {
		all[i].Record.Outcome = drift.Verified
	}
	return all
}

func sizes(alerts [][]drift.Record) (counts []int) {
	for _, records := range alerts {
		counts = append(counts, len(records))
	}
	return counts
}

func TestWhatSharesADigest(t *testing.T) {
	const here, there = "us-east-1", "eu-west-1"
	opened := func(count int) []engine.Notice { return notices(count, drift.DriftOpened, here) }
	silent, unreadRegion := opened(2), opened(1)
	silent[0].Page, silent[1].Page, unreadRegion[0].Record.Key = false, false, ""
	for _, c := range []struct {
		name    string
		notices []engine.Notice
		want    []int
	}{
		{"nothing", nil, nil},
		{"a few", opened(3), []int{1, 1, 1}},
		{"many", opened(4), []int{4}},
		{"new, changed and standing drift", slices.Concat(opened(2), notices(1, drift.DriftChanged, here), notices(1, drift.DriftStands, here)), []int{4}},
		{"good news and reminders apart", slices.Concat(opened(4), notices(5, drift.DriftClosed, here), notices(6, drift.Reminder, here)), []int{4, 5, 6}},
		{"regions apart", slices.Concat(opened(2), notices(4, drift.DriftOpened, there), opened(1)), []int{1, 1, 4, 1}},
		{"failed repairs apart", slices.Concat(verified(notices(5, drift.Repair, here)), notices(4, drift.Repair, here)), []int{5, 4}},
		{"a failed undo stands out", slices.Concat(verified(notices(2500, drift.Undo, here)), notices(1, drift.Undo, here)), []int{2500, 1}},
		{"leases", notices(4, drift.Leased, here), []int{4}},
		{"an unreadable region stands out", slices.Concat(opened(4), unreadRegion), []int{4, 1}},
		{"what does not page does not count", slices.Concat(silent, opened(2)), []int{1, 1}},
	} {
		s := stack.New()
		err := notify.Deliver(t.Context(), s.Command, s.Publisher, c.notices)
		if got := sizes(s.Publisher.Alerts()); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: alerts of %v records and %v, want %v", c.name, got, err, c.want)
		}
	}
}

// site has groups that violate an alerting guardrail.
type site struct{ stacktest.Site }

func newSite(t *testing.T, groups int) site {
	s := stacktest.New(t, "guardrails: [{name: no-ssh, ingress: {deny: [{protocol: tcp, ports: 22, from: internet}]}}]")
	s.SeedGroups(groups, "tcp/22 < 0.0.0.0/0")
	return site{s}
}

func (s site) audit(ctx context.Context) error {
	result := s.Command.Observe(ctx, engine.Request{
		Target: stacktest.Group(""), Policy: s.Policy(), Cause: drift.Cause{Trigger: drift.ByAudit, Look: 1},
	})
	return notify.Deliver(ctx, s.Command, s.Publisher, result.Notices)
}

func TestOnlyWhatWasNotPublishedIsSentAgain(t *testing.T) {
	for _, c := range []struct {
		name         string
		groups       int
		failingTopic string
		first, inAll int
	}{
		{"one alert of three", 3, "alerts", 2, 3},
		{"a digest", 5, "alerts", 0, 1},
		{"only the copy for chat", 1, "chat", 1, 1},
	} {
		s := newSite(t, c.groups)
		s.Publisher.ChatTopic = "chat"
		pages, failed := 0, false
		s.Before = func(call sandbox.Call) error {
			if call.Resource == c.failingTopic && !failed {
				failed = true
				return sandbox.Throttled()
			}
			if call.Resource == "alerts" {
				pages++
			}
			return nil
		}
		if err := s.audit(t.Context()); !strings.Contains(fmt.Sprint(err), "alerting about sg-") || pages != c.first {
			t.Errorf("%s: %d pages and %v, want %d and an error", c.name, pages, err, c.first)
		}
		for range 2 {
			if err := s.audit(t.Context()); err != nil || pages != c.inAll {
				t.Errorf("%s: later %d pages and %v, want %d", c.name, pages, err, c.inAll)
			}
		}
	}
}

func TestWhatWasSentIsMarkedAsItGoes(t *testing.T) {
	s := newSite(t, 3)
	killed, kill := context.WithCancel(t.Context())
	defer kill()
	s.Before = func(call sandbox.Call) error {
		if call.Service == "sns" && len(s.Publisher.Alerts()) == 2 {
			kill()
			return killed.Err()
		}
		return nil
	}
	if err := s.audit(killed); err == nil {
		t.Fatal("the audit that was killed gave no error")
	}
	s.Before = nil
	s.Clock.Advance(15 * time.Minute)
	if err := s.audit(t.Context()); err != nil || len(s.Publisher.Alerts()) != 3 {
		t.Errorf("%d alerts for 3 groups, and %v", len(s.Publisher.Alerts()), err)
	}
}

func TestNothingMoreIsTriedOnceSNSHangs(t *testing.T) {
	s := newSite(t, 3)
	s.Before = func(call sandbox.Call) error {
		if call.Service == "sns" {
			s.Clock.Advance(30 * time.Second)
			return context.DeadlineExceeded
		}
		return nil
	}
	if err := s.audit(t.Context()); err == nil || s.Calls("sns") != 1 {
		t.Fatalf("%d tries and %v, want 1 and an error", s.Calls("sns"), err)
	}
	s.Before = nil
	if err := s.audit(t.Context()); err != nil || len(s.Publisher.Alerts()) != 3 {
		t.Errorf("%d alerts afterwards, and %v", len(s.Publisher.Alerts()), err)
	}
}

// hangingChat is an SNS whose chat topic never answers.
type hangingChat struct {
	pagedAt   []time.Time
	chatTries int
}

func (h *hangingChat) Publish(ctx context.Context, in *sns.PublishInput, _ ...func(*sns.Options)) (*sns.PublishOutput, error) {
	if *in.TopicArn == "chat" {
		h.chatTries++
		<-ctx.Done()
		return nil, ctx.Err()
	}
	h.pagedAt = append(h.pagedAt, time.Now())
	return &sns.PublishOutput{}, nil
}

func TestChatTopicThatHangsDelaysNoPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, topics := newSite(t, 3), &hangingChat{}
		s.Publisher.API, s.Publisher.ChatTopic, s.Command.Clock = topics, "chat", clock.Real{}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		err := s.audit(ctx)
		if len(topics.pagedAt) != 3 || !topics.pagedAt[2].Equal(began) {
			t.Errorf("pages went out at %v, want all 3 at %v", topics.pagedAt, began)
		}
		if took := time.Since(began); !strings.Contains(fmt.Sprint(err), "not its copy for chat") || topics.chatTries != 1 || took != 5*time.Second {
			t.Errorf("chat was tried %d times in %s, and gave %v; want once in 5s, and an error", topics.chatTries, took, err)
		}
		if err := s.audit(t.Context()); err != nil || len(topics.pagedAt) != 3 {
			t.Errorf("%d pages after the next audit, and %v; want no more than the 3", len(topics.pagedAt), err)
		}
	})
}

func TestEachAlertThatWasPublishedIsCopiedToChatOnce(t *testing.T) {
	s := newSite(t, 3)
	s.Publisher.ChatTopic = "chat"
	var topics []string
	s.Before = func(call sandbox.Call) error {
		if call.Service != "sns" {
			return nil
		}
		if topics = append(topics, call.Resource); len(topics) == 1 {
			return sandbox.Throttled()
		}
		return nil
	}
	first, second := s.audit(t.Context()), s.audit(t.Context())
	const want = "alerts alerts alerts chat chat alerts chat"
	if got := strings.Join(topics, " "); first == nil || second != nil || got != want {
		t.Errorf("two audits published to %q and gave %v and %v; want %q, and an error from the first", got, first, second, want)
	}
}

func TestWhatIsAttachedIsReadForSingleAlertsAndNeverHoldsOneUp(t *testing.T) {
	const read = "DescribeNetworkInterfaces"
	for _, c := range []struct {
		groups, reads int
		denied, told  bool
	}{{1, 1, false, true}, {1, 1, true, false}, {9, 0, false, false}} {
		s := newSite(t, c.groups)
		s.Before = func(call sandbox.Call) error {
			if call.Name == read && c.denied {
				return sandbox.Error("UnauthorizedOperation")
			}
			return nil
		}
		err := s.audit(t.Context())
		alerts := s.Publisher.Alerts()
		if err != nil || len(alerts) != 1 || s.Calls(read) != c.reads || (alerts[0][0].Resource.Attached != nil) != c.told {
			t.Errorf("%+v: %d reads, alerts %+v and %v", c, s.Calls(read), alerts, err)
		}
	}
}
