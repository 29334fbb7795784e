package simulation

import (
	"fmt"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
)

// In these histories Terraform's states are the policy. One group has inline rules, one has rule resources, and
// one has neither.
const (
	inlineGroup, resourceGroup, bareGroup = "sg-01", "sg-02", "sg-03"

	followedPolicy = "sources: [{name: tf, terraform: 's3://tf/stacks/*', scope: {name: '*'}, mode: enforce}]\n" +
		"guardrails: [{name: no-ssh, mode: revoke, ingress: {deny: [{protocol: tcp, ports: 22, from: internet}]}}]\n"
)

var (
	terraformGroups = []string{inlineGroup, resourceGroup, bareGroup}
	// There are few rules, so that Terraform and people often change the same one.
	contested = ruletest.Permissions("tcp/443 < 0.0.0.0/0, tcp/80 < 0.0.0.0/0, tcp/5432 < 10.1.0.0/16, " +
		"tcp/8000-8100 < 10.0.0.0/8, udp/53 > 10.0.0.2/32, tcp/22 < 0.0.0.0/0, tcp/0-65535 < 0.0.0.0/0")
	resourceNames = []string{"a", "b", "c"}
)

// estate is a history in which Terraform applies while people edit.
type estate struct {
	*simulation
	workspace *sandbox.Workspace
	// inline and resources are the configuration.
	inline      []ruleset.Permission
	resources   map[string]ruleset.Permission
	interleaved int
	// saved and followed name the rule resources in the last state, and in the last one that follow has surely read.
	saved, followed []string
	authorship
}

func newEstate(s *simulation) history {
	e := &estate{simulation: s, inline: some(s.random, 0.4, contested[:5]...), resources: map[string]ruleset.Permission{}}
	e.authorship = authorship{decided: map[ruleOn]bool{}, heard: map[string]bool{}}
	s.SetPolicy(followedPolicy)
	s.EC2.Seed(sandbox.Group{ID: inlineGroup, Rules: e.inline})
	s.EC2.Seed(sandbox.Group{ID: resourceGroup, Rules: contested[:1]})
	s.EC2.Seed(sandbox.Group{ID: bareGroup})
	e.workspace, e.resources["a"] = sandbox.NewWorkspace(s.EC2, s.Bucket, "stacks/prod", terraformGroups...), contested[0]
	e.workspace.Import("a", resourceGroup, contested[0].Rule)
	e.noteConfiguration()
	e.save()
	if err := s.FollowOnce(s.ctx); err != nil {
		s.failf("the first pass failed: %v", err)
	}
	e.followed = e.saved
	s.Clock.Advance(time.Hour)
	s.EC2.OnChange, s.OnEvent, s.onHeard = s.ruleByRule(e.groupChanged), e.carryEvent, e.noteHeard
	return e
}

func (e *estate) step() {
	switch roll := e.random.IntN(100); {
	case roll < 20:
		e.edit()
	case roll < 38:
		e.apply()
	case roll < 45:
		e.refresh()
	case roll < 57:
		e.follow()
	case roll < 60:
		e.accept()
	case roll < 64:
		e.tell("the schedule fires")
		e.Schedule()
	case roll < 76:
		e.deliverOne()
	default:
		e.pass(pick(e.random, time.Second, 5*time.Second, 40*time.Second, 3*time.Minute, 35*time.Minute))
	}
	e.Clock.Advance(pick(e.random, 0, time.Second, time.Second))
}

// interleave stops making changes after a while. Each brings events, whose calls would bring more changes.
func (e *estate) interleave() {
	if e.interleaved++; e.interleaved > 20 {
		e.deliverOne()
		return
	}
	pick(e.random, e.edit, e.apply, e.refresh, e.deliverOne, e.deliverOne)()
}

func (e *estate) edit() {
	id, rule := pick(e.random, terraformGroups...), pick(e.random, contested...)
	switch live := e.liveRules(id); {
	case len(live) == 0 || e.chance(0.45):
		_ = e.EC2.As(person).Add(id, rule)
	case e.chance(0.5):
		_ = e.EC2.As(person).Remove(id, pick(e.random, live...).Rule)
	default:
		_ = e.EC2.As(person).Change(id, pick(e.random, live...).Rule, rule)
	}
}

func (e *estate) refresh() {
	e.tell("a refresh saves its state")
	e.workspace.Refresh()
	e.save()
}

// apply changes one thing in the configuration, and makes AWS match it, or some of it.
func (e *estate) apply() {
	rule, name := pick(e.random, contested...), pick(e.random, resourceNames...)
	switch _, isConfigured := e.resources[name]; {
	case e.chance(0.5) && holds(e.inline, rule.Rule):
		e.inline = slices.DeleteFunc(slices.Clone(e.inline), func(p ruleset.Permission) bool { return p.Rule == rule.Rule })
	case e.chance(0.5) && !holds(e.inline, rule.Rule):
		e.inline = append(slices.Clone(e.inline), rule)
	case isConfigured && e.chance(0.5):
		delete(e.resources, name)
	default:
		e.resources[name] = rule
	}
	e.noteConfiguration()
	end := pick(e.random, "finishes", "finishes", "finishes", "fails", "is killed")
	e.tell("an apply begins, and %s", end)
	e.counts["apply"]++
	e.workspace.Refresh()
	if end == "fails" {
		e.workspace.PlanInline(inlineGroup, e.inline...)
	} else {
		e.workspace.SetInline(inlineGroup, e.inline...)
		e.applyResources()
	}
	if end != "is killed" { // its work then reaches the state with a later one, however late that is
		e.save()
	}
}

func (e *estate) applyResources() {
	for _, name := range resourceNames {
		wanted, isConfigured := e.resources[name]
		held, isHeld := e.workspace.Resource(name)
		if isHeld && (!isConfigured || held.Direction != wanted.Direction) {
			e.workspace.Destroy(name)
		}
		if isConfigured && held.Rule != wanted.Rule {
			_ = e.workspace.SetResource(name, resourceGroup, wanted) // a duplicate fails that resource
		}
	}
}

func (e *estate) noteConfiguration() {
	for _, rule := range e.inline {
		e.decided[ruleOn{inlineGroup, rule.Rule}] = true
	}
	for _, rule := range e.resources {
		e.decided[ruleOn{resourceGroup, rule.Rule}] = true
	}
}

func (e *estate) follow() {
	e.tell("follow makes a pass")
	saved, conflicts := e.saved, e.counts["store conflict"]
	e.followed = nil
	e.inFrame(&frame{}, func() {
		// The next pass makes up for a failure, or for a write that lost.
		if e.FollowOnce(e.ctx) == nil && e.counts["store conflict"] == conflicts {
			e.followed = slices.DeleteFunc(slices.Clone(saved), func(name string) bool { return !slices.Contains(e.saved, name) })
		}
	})
}

// save counts the rule of each resource that follow has yet to see as decided, even if someone has edited it since.
func (e *estate) save() {
	e.workspace.Save()
	e.saved = nil
	for _, name := range resourceNames {
		if rule, isHeld := e.workspace.Resource(name); isHeld {
			address := fmt.Sprint(rule.Direction, ".", name) // each direction has its own type of resource
			e.saved = append(e.saved, address)
			if !slices.Contains(e.followed, address) {
				e.decided[ruleOn{resourceGroup, rule.Rule}] = true
			}
		}
	}
}

func (e *estate) accept() {
	id := pick(e.random, terraformGroups...)
	e.tell("accept %s", id)
	// Even an accept that fails may have been saved.
	decideLive := func() {
		for _, rule := range e.liveRules(id) {
			e.decided[ruleOn{id, rule.Rule}] = true
		}
	}
	decideLive()
	if e.withPolicy(&frame{}, func(current *policy.Policy) engine.Result {
		return e.Command.Accept(e.ctx, targetOf(id), current, operator, "test")
	}) {
		e.count("accept")
	}
	decideLive()
}

// settle checks, once the states have caught up, that nothing hand-made passes for wanted, and that on-call has
// heard of every difference.
func (e *estate) settle() {
	e.save()
	e.follow()
	e.pass(10 * time.Minute)
	for range 4 {
		e.audit()
	}
	current, err := e.Detect.Policy.Load(e.ctx)
	if err != nil {
		e.failf("loading the policy: %v", err)
		return
	}
	request := engine.Request{Target: drift.Target{Account: stack.Account, Region: stack.Region, Kind: drift.SecurityGroup}, Policy: current, Cause: byOperator}
	for _, resource := range e.Command.Check(e.ctx, request).Resources {
		var found []ruleset.Permission
		for _, finding := range resource.Findings {
			found = append(found, *finding.Rule)
			e.checkFindingPaged(resource.ID, finding)
		}
		for _, action := range resource.Actions {
			e.counts["held by "+string(action.Hold)]++
		}
		for _, rule := range e.liveRules(resource.ID) {
			if on := (ruleOn{resource.ID, rule.Rule}); e.isKnownHandMade(on) && !holds(found, rule.Rule) {
				e.failf("%s was made by hand, and is no finding", on)
			}
		}
	}
}

func (s *simulation) checkFindingPaged(id string, finding drift.Finding) {
	for _, alert := range slices.Concat(s.Publisher.Alerts()...) {
		isIt := func(f drift.Finding) bool { return f.Key() == finding.Key() }
		if alert.Resource != nil && alert.Resource.ID == id && slices.ContainsFunc(alert.Resource.Findings, isIt) {
			return
		}
	}
	s.failf("%s on %s stands, and nobody was paged", finding.Key(), id)
}

// ruleOn is a rule of one group.
type ruleOn struct {
	id   string
	rule ruleset.Rule
}

func (r ruleOn) String() string { return fmt.Sprint(r.rule, " on ", r.id) }
