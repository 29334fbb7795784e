package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/canary"
	"holdfast/internal/drift"
	"holdfast/internal/ruleset"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

var canaryScenario = scenario{"canary", newCanaries, []string{
	"write", "crash", "lost event", "canary passed", "canary killed", "canary interrupted",
	"canary stopped at event", "canary stopped at revoke", "leftover deleted", "violation revoked",
}}

// lookalike is a group in use that someone has named and tagged as a canary's.
const lookalike = "sg-0e"

var (
	harmlessCanary = ruletest.Permission("tcp/9 < 255.255.255.255/32")
	// The last two overlap the canary's rule, and no guardrail denies them.
	meddlings = ruletest.Permissions("tcp/22 < 0.0.0.0/0, tcp/9 < 0.0.0.0/0, tcp/9-10 < 255.255.255.255/32")
	violation = meddlings[0]
)

// canaries is a history in which the command runs again and again, while people edit its groups and a lookalike.
type canaries struct {
	*simulation
	// ruleIsWanted means that the lookalike's entry lists the canary's rule.
	ruleIsWanted bool
	// made and meddled hold the groups that the command made, and those on which someone added another rule.
	made, meddled map[string]bool
	// revoked and violated hold the groups on which Holdfast revoked the canary's rule, and a violation.
	revoked, violated map[string]bool
	// running is the group of the run that is under way, and interrupt is its Ctrl-C.
	running   string
	interrupt func()
}

func newCanaries(s *simulation) history {
	c := &canaries{
		simulation: s, ruleIsWanted: s.chance(0.5),
		made: map[string]bool{}, meddled: map[string]bool{}, revoked: map[string]bool{}, violated: map[string]bool{},
	}
	s.readOnly = s.chance(0.1)
	s.Detect.Engine.ReadOnly = s.readOnly
	text := "guardrails: [{name: no-ssh, mode: revoke, ingress: {deny: [{protocol: tcp, ports: 22, from: internet}]}}]\n"
	if c.ruleIsWanted {
		text += fmt.Sprintf("security_groups: [{match: {id: %s}, exact: false, ingress: [%s]}]", lookalike, ruleYAML(harmlessCanary.Rule))
	}
	s.SetPolicy(text)
	expired := map[string]string{"holdfast:canary": "2020-01-01T00:00:00Z"}
	s.jumpID = s.EC2.Seed(sandbox.Group{ID: lookalike, Name: "holdfast-canary-app", Tags: expired}) // so that it gets paused too
	s.EC2.OnChange, s.Before, s.After, s.Lag = s.ruleByRule(c.groupChanged), c.beforeCall, c.afterCall, c.lag
	return c
}

func (c *canaries) step() {
	switch roll := c.random.IntN(100); {
	case roll < 20:
		c.runCanary()
	case roll < 35:
		c.meddle()
	case roll < 42:
		_ = c.EC2.As(person).Add(lookalike, harmlessCanary)
	case roll < 52:
		c.pause()
	case roll < 58:
		c.tell("the schedule fires")
		c.Schedule()
	default:
		c.pass(pick(c.random, time.Second, 40*time.Second, 6*time.Minute))
	}
}

func (c *canaries) interleave() { pick(c.random, c.meddle, c.pause, c.deliverOne, c.deliverOne)() }

func (c *canaries) meddle() {
	_ = c.EC2.As(person).Add(cmp.Or(c.running, lookalike), pick(c.random, meddlings...))
}

// Now and Sleep are the command's clock. The functions work while it sleeps.
func (c *canaries) Now() time.Time { return c.now() }

func (c *canaries) Sleep(ctx context.Context, length time.Duration) error {
	if c.chance(0.05) {
		c.meddle()
	}
	if c.pass(length); c.fault != "" { // time stands still from then on
		c.interrupt()
	}
	return ctx.Err()
}

// isCommands reports whether the call is one of the command's to EC2. It runs in no frame, because it reads the journal
// on goroutines of its own, where a crash could not be caught.
func (c *canaries) isCommands(call sandbox.Call) bool {
	return len(c.frames) == 0 && call.Service == "ec2"
}

func (c *canaries) beforeCall(call sandbox.Call) error {
	if c.isCommands(call) && c.chance(c.faultRate*3) {
		return sandbox.Throttled()
	}
	return c.simulation.beforeCall(call)
}

func (c *canaries) afterCall(call sandbox.Call) error {
	switch {
	case !c.isCommands(call) || !call.Write:
	case c.chance(c.faultRate * 2):
		panic(errCrash)
	case c.chance(c.faultRate * 2): //nolint:gocritic // each is a new draw
		c.count("canary interrupted")
		c.interrupt()
	case c.chance(c.faultRate * 3):
		return errors.New("connection reset")
	}
	return c.simulation.afterCall(call)
}

func (c *canaries) lag(call sandbox.Call) int {
	if len(c.frames) == 0 {
		return 0
	}
	return c.simulation.lag(call)
}

func (c *canaries) runCanary() {
	ctx, interrupt := context.WithCancel(c.ctx)
	c.interrupt = interrupt
	defer func() {
		interrupt()
		c.running = ""
		if cause := recover(); cause == any(errCrash) {
			c.count("canary killed")
		} else if cause != nil {
			panic(cause)
		}
	}()
	current, err := c.Detect.Policy.Load(ctx)
	if err != nil {
		c.failf("loading the policy: %v", err)
		return
	}
	run := canary.Canary{State: c.Command.State, Policy: current, Clock: c, Timeout: 40 * time.Second, Progress: func(string) {}}
	run.Groups.API, run.Groups.Account, run.Groups.Region, run.Groups.Clock = c.EC2.As(stack.Operator), stack.Account, stack.Region, c
	if plan, stopped := run.Prepare(ctx); stopped == nil {
		c.checkResult(run.Run(ctx, plan))
	}
}

func (c *canaries) checkResult(result canary.Result) {
	if result.Passed {
		c.count("canary passed")
	} else {
		c.count("canary stopped at " + string(result.StoppedAt))
	}
	wasPaused := slices.ContainsFunc(c.pauses, func(pause hold) bool { return pause.scope.Key == "" && !pause.entriesOnly })
	switch last := result.Stages[len(result.Stages)-1]; {
	case result.Passed && (result.ReadOnly != c.readOnly || !c.readOnly && !c.revoked[c.running]):
		c.failf("the canary passed, although Holdfast did not revoke its rule")
	case !result.Passed && c.faultRate == 0 && !wasPaused:
		c.failf("with nothing in its way, the canary stopped at %s: %+v", result.StoppedAt, result.Stages)
	case c.EC2.Group(c.running) != nil && (last.Name != canary.StageCleanup || last.Status == canary.OK):
		c.failf("the canary left %s behind, and did not say so", c.running)
	}
}

func (c *canaries) groupChanged(caller sandbox.Caller, before, after *sandbox.Group) {
	w := write{id: cmp.Or(after, before).ID}
	if before != nil && after != nil {
		w.removed, w.added = only(before, after), only(after, before)
	}
	is := func(item *drift.Item, rule ruleset.Permission) bool {
		return item != nil && item.Rule != nil && item.Rule.Rule == rule.Rule
	}
	if caller == stack.Operator {
		c.changes["ec2"] = append(c.changes["ec2"], c.now())
		c.checkCommandsWrite(w, before == nil, after == nil)
		return
	}
	switch isRepair := c.changed("ec2", caller, &w); {
	case !isRepair:
		c.meddled[w.id] = c.meddled[w.id] || w.added != nil && !is(w.added, harmlessCanary)
	case w.added != nil:
		c.failf("Holdfast added %s to %s", w.added, w.id)
	case is(w.removed, violation):
		c.count("violation revoked")
		c.violated[w.id] = true
	case is(w.removed, harmlessCanary) && (w.id != lookalike || !c.ruleIsWanted):
		c.revoked[w.id] = true
	default:
		c.failf("the canary's name and tag had %s revoked on %s", w.removed, w.id)
	}
}

func (c *canaries) checkCommandsWrite(w write, isNew, isDeleted bool) {
	c.tell("the canary changes %s: %q -> %q", w.id, w.removed, w.added)
	switch {
	case isNew:
		c.made[w.id], c.running = true, w.id
	case !c.made[w.id] || w.id != c.running && !isDeleted:
		c.failf("the canary changed %s, which is not its own", w.id)
	case w.id != c.running:
		c.count("leftover deleted")
	}
}

func (c *canaries) settle() {
	c.pass(15 * time.Minute)
	c.audit()
	c.checkOnlyRealDriftCounts()
	for _, scope := range []drift.Target{{}, {Account: stack.Account}, targetOf(lookalike)} {
		c.liftAll(scope)
	}
	c.resumeBudget()
	c.runCanary()
	c.audit()
	if groups := c.EC2.Groups(); len(groups) != 1 {
		c.failf("after a last canary there are %d groups", len(groups))
	} else if !c.readOnly && holds(groups[0].Rules, violation.Rule) {
		c.failf("a violation stands on the lookalike")
	}
}

// checkOnlyRealDriftCounts goes both ways: a canary alone is quiet and free, and a violation beside it is not quiet.
func (c *canaries) checkOnlyRealDriftCounts() {
	paged := map[string]bool{}
	for _, record := range slices.Concat(c.Publisher.Alerts()...) {
		// A function that can read neither its state nor the group cannot know that it is a canary's, and pages.
		if record.Resource != nil && !record.Resource.Unread {
			paged[record.Key] = true
		}
	}
	journal, err := c.Command.State.History(c.ctx, state.Query{})
	account, accountErr := state.Load[*stored.Account](c.ctx, c.Command.State, drift.Target{Account: stack.Account})
	if err = errors.Join(err, accountErr); err != nil {
		c.failf("reading the state: %v", err)
	}
	for _, group := range append(slices.Sorted(maps.Keys(c.made)), lookalike) {
		isDrift := func(r drift.Record) bool {
			return r.Key == group && r.Type != drift.CanarySeen && r.Type != drift.EventSeen
		}
		budget, key := account.Record.Budget, stack.Region+"/"+group
		charged := !budget.Allowance[key].IsZero() || !budget.Spent[key].IsZero()
		switch isAlone := c.made[group] && !c.meddled[group]; {
		case isAlone && (paged[group] || charged || slices.ContainsFunc(journal, isDrift)):
			c.failf("the canary %s was taken for drift: paged %t, charged %t", group, paged[group], charged)
		case c.violated[group] && (!paged[group] || !slices.ContainsFunc(journal, isDrift)):
			c.failf("a violation on %s was revoked in silence", group)
		}
	}
}
