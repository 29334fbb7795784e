//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/e2e/rig"
	"holdfast/internal/drift"
)

const (
	stateBucket  = "tfstate"
	statePattern = "s3://" + stateBucket + "/team/*.tfstate"
)

// estate is an installation that follows OpenTofu's states in S3. Nothing reaches Holdfast until the test lets it,
// so the test chooses the order of events and states.
type estate struct {
	*site
	follower *rig.Function
	// people sees the calls of OpenTofu and of the console, and own sees Holdfast's.
	people, own *trail
	undelivered []trailEvent
	// names has the name that a configuration's output gives each group, by ID. It keeps replaced groups too.
	names      map[string]string
	writesSeen int
}

func newEstate(t *testing.T) *estate {
	t.Helper()
	s := install(t)
	try(s.s3().CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(stateBucket)})).must(t)
	proxy := try(rig.StartProxy(s.moto)).must(t)
	t.Cleanup(proxy.Close)
	s.console = openConsole(t, proxy.URL, rig.Account, rig.Region)
	e := &estate{
		site: s, people: &trail{proxy: proxy, caller: "alice"}, own: &trail{proxy: s.proxy, caller: "holdfast"},
		follower: s.start(s.bin.Follow, append(slices.Clip(s.settings), "HOLDFAST_WORK_QUEUE_URL="+s.work.url)),
		names:    map[string]string{},
	}
	e.setSource("enforce", "30m")
	return e
}

func (e *estate) setSource(mode, grace string) {
	e.t.Helper()
	const root = "{version: 1, sources: [{name: team, terraform: [%q], scope: {account: %q}, mode: %s, grace: %s}]}"
	e.putPolicy(fmt.Sprintf(root, statePattern, rig.Account, mode, grace))
}

const backend = `terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
  backend "s3" {
    bucket                  = %q
    key                     = %q
    use_path_style          = true
    use_lockfile            = true
    skip_metadata_api_check = true
  }
}

provider "aws" {
  skip_metadata_api_check = true
}
`

// stack is a configuration in testdata/estate, whose state is in the bucket.
type stack struct {
	tofu
	estate *estate
	key    string
}

func (e *estate) newStack(name string) stack {
	e.t.Helper()
	e.copyIn(filepath.Join("testdata", "estate", name), name)
	st := stack{tofu{e.site, name, e.people.proxy.URL}, e, "team/" + name + ".tfstate"}
	e.write(filepath.Join(name, "backend.tf"), fmt.Sprintf(backend, stateBucket, st.key))
	st.do(0, "init")
	return st
}

func (st stack) inNewWorkspace(name string) stack {
	st.t.Helper()
	st.do(0, "workspace", "new", name)
	st.key = "env:/" + name + "/" + st.key
	return st
}

// state reads the bucket, which is a second quicker than asking OpenTofu.
func (st stack) state() []byte {
	st.t.Helper()
	saved := try(st.s3().GetObject(st.t.Context(), &s3.GetObjectInput{Bucket: new(stateBucket), Key: &st.key})).must(st.t)
	defer saved.Body.Close()
	return try(io.ReadAll(saved.Body)).must(st.t)
}

// apply gives the groups that the configuration's output names.
func (st stack) apply(args ...string) map[string]group {
	st.t.Helper()
	st.do(0, append([]string{"apply", "-auto-approve"}, args...)...)
	groups := map[string]group{}
	type output struct{ Value map[string]string }
	for name, id := range decode[struct{ Outputs map[string]output }](st.t, st.state()).Outputs["groups"].Value {
		groups[name], st.estate.names[id] = group{st.console, id}, name
	}
	return groups
}

// savedRules gives the TCP ingress that the state has at an address, and nil if it has no such resource.
func (st stack) savedRules(address string) (rules []rule) {
	st.t.Helper()
	type block struct {
		Port   int32    `json:"from_port"`
		Range  string   `json:"cidr_ipv4"`
		Ranges []string `json:"cidr_blocks"`
		Groups []string `json:"security_groups"`
	}
	type resource struct {
		Type, Name string
		Instances  []struct {
			Key        string `json:"index_key"`
			Attributes struct {
				block
				Ingress []block
			}
		}
	}
	for _, r := range decode[struct{ Resources []resource }](st.t, st.state()).Resources {
		for _, instance := range r.Instances {
			if name := r.Type + "." + r.Name; address != name && address != fmt.Sprintf("%s[%q]", name, instance.Key) {
				continue
			}
			for _, b := range append(instance.Attributes.Ingress, instance.Attributes.block) {
				for _, from := range slices.Concat(b.Ranges, b.Groups, []string{b.Range}) {
					if from != "" {
						rules = append(rules, rule{b.Port, from})
					}
				}
			}
		}
	}
	return slices.SortedFunc(slices.Values(rules), func(a, b rule) int { return int(a.Port - b.Port) })
}

// planned gives what a plan would do, by address, and saves the plan as saved.plan.
func (st stack) planned() map[string]string {
	st.t.Helper()
	type message struct {
		Type   string
		Change struct {
			Action   string
			Resource struct{ Addr string }
		}
	}
	actions := map[string]string{}
	for line := range strings.Lines(string(st.do(0, "plan", "-json", "-out=saved.plan"))) {
		if m := decode[message](st.t, []byte(line)); m.Type == "planned_change" {
			actions[m.Change.Resource.Addr] = m.Change.Action
		}
	}
	return actions
}

// follow runs a pass of the follow function, and the looks that it queues.
func (e *estate) follow() {
	e.t.Helper()
	try(e.follower.Invoke(e.t.Context(), e.event(scheduled))).must(e.t)
	e.settleWithOwnEvents()
}

// deliver sends the waiting events of the groups whose names begin so, and runs all that follows from them.
func (e *estate) deliver(prefix string) {
	e.t.Helper()
	events := e.takeEvents(prefix)
	if len(events) == 0 {
		e.t.Fatalf("no event is waiting for the groups %s*", prefix)
	}
	for _, event := range events {
		e.send(event.body)
	}
	e.settleWithOwnEvents()
}

// everyGroup is the prefix of all names.
const everyGroup = ""

func (e *estate) takeEvents(prefix string) (taken []trailEvent) {
	e.t.Helper()
	waiting := slices.Concat(e.undelivered, e.people.news(e.t))
	e.undelivered = nil
	for _, event := range waiting {
		if strings.HasPrefix(e.names[event.group], prefix) {
			taken = append(taken, event)
		} else {
			e.undelivered = append(e.undelivered, event)
		}
	}
	return taken
}

func (e *estate) settleWithOwnEvents() {
	e.t.Helper()
	e.settle()
	for events := e.own.news(e.t); len(events) > 0; events = e.own.news(e.t) {
		for _, event := range events {
			e.send(event.body)
		}
		e.settle()
	}
}

func (e *estate) audit() {
	e.t.Helper()
	e.send(e.event(scheduled))
	e.settleWithOwnEvents()
}

// auditAfterGrace shortens the grace for one audit, so that whatever it has kept silent pages. The grace starts
// when a difference is first seen, which the first audit makes sure of.
func (e *estate) auditAfterGrace() {
	e.t.Helper()
	e.audit()
	e.setSource("enforce", "1ms")
	e.audit()
	e.setSource("enforce", "30m")
}

// begin lets Holdfast see the first applies, of which it must have nothing to say.
func (e *estate) begin() {
	e.t.Helper()
	e.follow()
	e.deliver(everyGroup)
	e.expectQuiet("the first apply")
	e.holdfast(0, "check")
}

// expectWrites ends the test unless Holdfast has written to exactly these groups since the last call.
func (e *estate) expectWrites(after string, want ...string) {
	e.t.Helper()
	written, calls := map[string]bool{}, e.proxy.Calls()
	for _, call := range calls[e.writesSeen:] {
		if call.Changes() {
			written[e.names[call.Form.Get("GroupId")]] = true
		}
	}
	e.writesSeen = len(calls)
	equal(e.t, "the groups written to after "+after, slices.Sorted(maps.Keys(written)), slices.Sorted(slices.Values(want)))
}

// pages sums up the alerts since the last call, by group: each one's type, and what holds its actions back.
func (e *estate) pages() map[string]string {
	e.t.Helper()
	pages := map[string]string{}
	for _, a := range e.page.alerts() {
		if len(a.Resources) == 0 {
			pages[a.Alert.Key] += a.Alert.Type
		}
		for _, resource := range a.Resources {
			name := cmp.Or(e.names[resource.ID], resource.ID)
			e.t.Logf("%s for %s: %q", a.Alert.Type, name, findingKeys(resource))
			words := append(strings.Fields(pages[name]), a.Alert.Type)
			for _, action := range resource.Actions {
				if action.Hold != "" {
					words = append(words, string(action.Hold))
				}
			}
			pages[name] = strings.Join(slices.Compact(words), " ")
		}
	}
	return pages
}

func findingKeys(resource drift.Resource) (keys []string) {
	for _, finding := range resource.Findings {
		keys = append(keys, finding.Key())
	}
	return keys
}

func (e *estate) expectQuiet(after string) {
	e.t.Helper()
	e.expectWrites(after)
	equal(e.t, "the pages after "+after, e.pages(), nil)
}

// expectRepairs ends the test unless exactly these groups have been written to, and have each paged for it.
func (e *estate) expectRepairs(after string, names ...string) {
	e.t.Helper()
	e.expectWrites(after, names...)
	want := map[string]string{}
	for _, name := range names {
		want[name] = "repair"
	}
	equal(e.t, "the pages after "+after, e.pages(), want)
}
