package engine_test

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/engine"
	"holdfast/internal/extract"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/sandbox/stacktest"
)

// These scenarios have sources whose scopes overlap.

const followedAndTeam = `sources:
- {name: payments, terraform: 's3://tf/payments/*.tfstate', scope: {account: '` + stack.Account + `'}, mode: enforce}
- {name: team, scope: {name: '*'}, mode: enforce}
`

func TestBrokenSourceYieldsOnlyTheGroupsThatALaterOneNames(t *testing.T) {
	s, _ := newTeams(t, strings.Replace(teams, "'group-*'", "'*'", 1))
	s.publishSource("data", stripAll)
	s.publishSource("web", "security_groups: [{match: {name: web}, ingres: []}]")
	s.audits(1)
	s.wantRules(web, https)
	s.publishSource("data", strings.Replace(stripAll, "'*'", "web", 1))
	s.audits(1)
	s.wantRules(web)
}

// newEstateBesideTeam has an entry of the team's for web, and a followed workspace that holds nothing yet.
func newEstateBesideTeam(t *testing.T) estate {
	t.Helper()
	s := newSite(t, followedAndTeam)
	e := estate{s, sandbox.NewWorkspace(s.EC2, s.Bucket, stateKey)}
	e.land()
	s.publishSource("team", strings.Replace(everyGroup, "'*'", "web", 1))
	return e
}

func TestTeamsEntryLeavesAnotherSourcesRuleResourcesAlone(t *testing.T) {
	e := newEstateBesideTeam(t)
	e.Must(e.SetResource("extra", web, ruletest.Permission(extra)))
	e.Wait(time.Minute)
	e.wantRules(web, https, extra) // the state has yet to be saved
	e.land()
	e.Wait(48 * time.Hour)
	e.audits(1) // which forgets Terraform's event

	e.Before = func(call sandbox.Call) error {
		if call.Name == "GetObject" && strings.Contains(call.Resource, "followed/") {
			return sandbox.Throttled()
		}
		return nil
	}
	e.PublishSource(e.Policy().Loaded[0].Spec, policy.File{Name: "other.json", Data: []byte("{}")})
	e.audits(2)
	e.wantRules(web, https, extra)
	e.add(person, web, altHTTPS)
	e.Wait(time.Minute)
	e.wantRules(web, https, extra)
}

func TestTeamsOwnRuleIsRestoredWhateverAnotherSourceApplies(t *testing.T) {
	e := newEstateBesideTeam(t)
	e.Must(e.SetResource("extra", web, ruletest.Permission(extra)))
	e.land()
	e.pause(stacktest.Group(web), 0, false)
	e.remove(person, web, https)
	e.Wait(time.Minute)

	e.unheard(func() { e.Must(e.SetResource("unknown", web, ruletest.Permission(postgres))) })
	e.Must(e.SetResource("unknown", web, ruletest.Permission(altHTTPS)))
	e.land()
	e.resume(stacktest.Group(web), engine.LiftHolds)
	e.audits(1)
	e.wantRules(web, https, extra, altHTTPS)
}

func TestAnotherSourcesRuleResourceDoesNotLowerTheMode(t *testing.T) {
	s := newSite(t, strings.Replace(followedAndTeam, "'*'}, mode: enforce", "'*'}, mode: alert", 1))
	e := estate{s, sandbox.NewWorkspace(s.EC2, s.Bucket, stateKey, web)}
	e.land()
	item := extract.Item{Rule: new(ruletest.Permission(https)), Address: "aws_security_group_rule.https"}
	files, err := policy.ExtractFiles("team", &extract.Extract{States: []extract.State{
		{Address: "team.tfstate", Groups: []extract.Resource{{ID: web, Items: []extract.Item{item}}}},
	}})
	s.Must(err)
	s.PublishSource(s.Policy().Loaded[1].Spec, files.Files...)
	s.remove(person, web, https)
	s.Wait(time.Minute)
	s.wantRules(web, https)
}

func TestEntryOutsideItsScopeDoesNotStopAnotherSourcesRecreate(t *testing.T) {
	s := newSite(t, "sources: [{name: a, scope: {tags: {team: a}}}, {name: b, scope: {name: db}, mode: enforce}]")
	entry := "security_groups: [{match: {name: db, vpc_id: " + s.EC2.Group(web).VPC + "}"
	s.publishSource("a", entry+"}]")
	s.publishSource("b", entry+", mode: enforce, recreate: true}]")
	s.audits(2)
	s.wantAlerts("drift_opened", "repair")
}

func TestSourceSpendsOnlyItsOwnBudget(t *testing.T) {
	s, _ := newTeams(t, teams+tightBudget)
	data := s.SeedGroups(2, https)
	s.publishSource("data", stripAll)
	s.audits(1)
	s.wantRules(data[1], https)
	s.add(person, web, extra)
	s.Wait(time.Minute)
	s.wantRules(web, https)

	s.publishSource("data", strings.Replace(stripAll, "'*'", "'*', id: "+data[1], 1))
	s.audits(1)
	s.wantRules(data[1], https)
	s.Done(s.Command.Resume(t.Context(), stacktest.Group(web).AccountScope(), operator, engine.LiftBudget))
	s.audits(1)
	s.wantRules(data[1])
}
