package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/notify"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/state"
)

var (
	operator   = &drift.Actor{Name: "operator"}
	byOperator = drift.Cause{Trigger: drift.ByCommand, Look: 1, Actor: operator}
)

// groups gives the latest ID of each group that may have rules. Some may have been deleted.
func (s *simulation) groups() []string { return append(slices.Clone(fixedGroups), s.jumpID) }

func (s *simulation) resources() []string { return append(s.groups(), profile) }

func targetOf(id string) drift.Target {
	if id == profile {
		return drift.Target{Account: stack.Account, Region: drift.Global, Kind: drift.InstanceProfile, Key: id}
	}
	return drift.Target{Account: stack.Account, Region: stack.Region, Kind: drift.SecurityGroup, Key: id}
}

func (s *simulation) step() {
	switch roll := s.random.IntN(100); {
	case roll < 22:
		s.edit()
	case roll < 26:
		s.widen()
	case roll < 33:
		s.editSurroundings()
	case roll < 36:
		s.fight()
	case roll < 40:
		s.publish()
	case roll < 45:
		s.tell("the schedule fires")
		s.Schedule()
	case roll < 57:
		s.command()
	case roll < 62:
		s.undo()
	case roll < 63:
		s.beginOutage()
	case roll < 78:
		s.deliverOne()
	default:
		s.pass(pick(s.random, time.Second, 5*time.Second, 40*time.Second, 40*time.Second, 3*time.Minute, 11*time.Minute))
	}
}

func (s *simulation) interleave() {
	pick(s.random, s.edit, s.edit, s.editSurroundings, s.command, s.command, s.command, s.deliverOne, s.deliverOne, s.fix)()
}

// nearby prefers the resource that an invocation is working on, since races need two parties on one.
func (s *simulation) nearby() string {
	if len(s.frames) > 0 && len(s.top().targets) > 0 && slices.Contains(s.resources(), s.top().targets[0].Key) && s.chance(0.8) {
		return s.top().targets[0].Key
	}
	return pick(s.random, s.resources()...)
}

func (s *simulation) deliverOne() {
	if due := s.Due(); len(due) > 0 {
		s.deliver(pick(s.random, due...))
	}
}

// pass lets time go by, and delivers what falls due in any order.
func (s *simulation) pass(length time.Duration) {
	for end := s.now().Add(length); s.fault == ""; {
		if due := s.Due(); len(due) > 0 && !s.now().After(end) {
			s.deliver(pick(s.random, due...))
			continue
		}
		next := end
		for _, message := range s.Queues.Next() {
			if message.Due.Before(next) {
				next = message.Due
			}
		}
		if s.Clock.Advance(next.Sub(s.now())); !s.now().Before(end) {
			return
		}
	}
}

// publish often keeps most of the policy, since holds must outlast a change that does not concern them.
func (s *simulation) publish() {
	earlier := s.spec
	s.spec = randomSpec(s.random, earlier.serial+1, s.peer)
	if s.chance(0.5) {
		changed, fresh := pick(s.random, append(managedGroups(), profile, "none")...), s.spec.entries
		s.spec.guardrail, s.spec.entries = earlier.guardrail, maps.Clone(earlier.entries)
		if e, isEntry := fresh[changed]; isEntry && earlier.peer == s.peer {
			s.spec.entries[changed] = e
		}
		s.spec.peer = earlier.peer
	}
	s.spec.broken = s.chance(0.15)
	s.tell("a policy is published:\n%s", s.spec.yaml())
	maps.DeleteFunc(s.undone, func(id string, _ hold) bool { return s.entryText(earlier, id) != s.entryText(s.spec, id) })
	s.cuts = nil
	s.Publish(s.spec.yaml())
}

// entryText is the same for two policies that ask the same of a resource.
func (s *simulation) entryText(policy *spec, id string) string {
	if !slices.Contains(fixedGroups, id) && id != profile {
		id = jump
	}
	return fmt.Sprint(policy.entries[id])
}

func (s *simulation) command() {
	pick(s.random, s.pause, s.pause, s.resume, s.resume, s.resumeBudget, s.allow, s.allow, s.fix, s.undo)()
}

// run is one command, with its alerts. It reports whether the command said that it had worked.
func (s *simulation) run(f *frame, command func() engine.Result) (worked bool) {
	f.cause = byOperator
	s.inFrame(f, func() {
		result := command()
		worked = result.Err == nil
		_ = notify.Deliver(s.ctx, s.Command, s.Publisher, result.Notices) // what fails stays in its outbox
	})
	return worked
}

// withPolicy is run for a command that needs the policy.
func (s *simulation) withPolicy(f *frame, command func(*policy.Policy) engine.Result) bool {
	if len(s.frames) > 0 && s.spec.broken {
		return false
	}
	return s.run(f, func() engine.Result {
		current, err := s.Detect.Policy.Load(s.ctx)
		if err != nil {
			return engine.Result{Err: err}
		}
		return command(current)
	})
}

func (s *simulation) scope() drift.Target {
	if s.chance(0.75) {
		return targetOf(s.nearby())
	}
	return pick(s.random, drift.Target{}, drift.Target{Account: stack.Account})
}

func (s *simulation) pause() {
	scope, entriesOnly, length := s.scope(), s.chance(0.3), pick(s.random, 2*time.Minute, 20*time.Minute, 24*time.Hour)
	s.tell("pause %s for %s, entries only: %t", scope, length, entriesOnly)
	until, resumes := s.now().Add(length), s.resumes[scope]
	if s.run(&frame{}, func() engine.Result { return s.Command.Pause(s.ctx, scope, operator, "test", length, entriesOnly) }) &&
		resumes == s.resumes[scope] && s.resuming[scope] == 0 {
		s.pauses = append(s.pauses, hold{scope: scope, entriesOnly: entriesOnly, saved: s.tick, until: until})
	}
}

func (s *simulation) resume() { s.lift(s.scope(), engine.LiftHolds) }

func (s *simulation) resumeBudget() { s.lift(drift.Target{Account: stack.Account}, engine.LiftBudget) }

// lift takes effect in the model from its start to its end, whether or not it says that it worked.
func (s *simulation) lift(scope drift.Target, what engine.Lift) {
	s.tell("resume %s, lifting %d", scope, what)
	began := s.now()
	s.resumes[scope]++
	s.resuming[scope]++
	if what == engine.LiftHolds {
		s.pauses = slices.DeleteFunc(s.pauses, func(pause hold) bool { return pause.scope == scope })
		delete(s.undone, scope.Key)
	}
	s.run(&frame{}, func() engine.Result { return s.Command.Resume(s.ctx, scope, operator, what) })
	s.resuming[scope]--
	s.lifts = append(s.lifts, lifting{scope, what, began, s.now()})
}

func (s *simulation) allow() {
	id, rule, length := s.nearby(), s.someRule(), pick(s.random, 3*time.Minute, 30*time.Minute)
	if id == profile {
		return
	}
	if live := s.liveRules(id); len(live) > 0 && s.chance(0.7) {
		rule = ruleset.Permission{Rule: pick(s.random, live...).Rule}
	}
	s.tell("allow %s on %s for %s", rule.Rule, id, length)
	until := s.now().Add(length)
	if s.withPolicy(&frame{}, func(current *policy.Policy) engine.Result {
		return s.Command.Allow(s.ctx, targetOf(id), current, operator, drift.Lease{Rules: []ruleset.Permission{rule}, Reason: "test"}, length)
	}) {
		s.leases = append(s.leases, hold{scope: targetOf(id), rule: rule.Rule, saved: s.tick, until: until})
	}
}

func (s *simulation) fix() {
	f := &frame{targets: []drift.Target{targetOf(s.nearby())}, confirmed: []string{}}
	s.tell("fix %s", f.targets[0].Key)
	s.withPolicy(f, func(current *policy.Policy) engine.Result {
		request := engine.Request{Target: f.targets[0], Policy: current, Cause: byOperator, Attended: true}
		for _, action := range s.Command.Check(s.ctx, request).Resources[0].Actions {
			if action.Outcome == drift.Planned {
				f.confirmed = append(f.confirmed, action.Findings...)
			}
		}
		if s.chance(0.3) { // while the person reads the plan
			s.edit()
		}
		request.Confirmed = f.confirmed
		return s.Command.Repair(s.ctx, request)
	})
}

func (s *simulation) undo() {
	id := s.nearby()
	if len(s.writes) > 0 && len(s.frames) == 0 { // a resource that was never repaired has nothing to undo
		id = s.writes[len(s.writes)-1].id
	}
	f := &frame{targets: []drift.Target{targetOf(id)}, undo: true}
	serial, resumes := s.spec.serial, s.resumes[f.targets[0]]
	length, began := pick(s.random, 0, 5*time.Minute), s.now()
	s.tell("undo the last repair of %s for %s", id, length)
	s.withPolicy(f, func(current *policy.Policy) engine.Result {
		frames := s.frames
		s.frames = nil // History reads on goroutines of its own, where a crash could not be caught
		repairs, err := s.Command.State.History(s.ctx, state.Query{Resource: id, Types: []drift.RecordType{drift.Repair}, Limit: 1})
		s.frames = frames
		if err != nil || len(repairs) == 0 {
			return engine.Result{Err: err}
		}
		return s.Command.Undo(s.ctx, engine.UndoRequest{Repair: repairs[0], Policy: current, By: operator, Lease: length})
	})
	if len(f.wrote) > 0 {
		s.count("undo")
		if serial == s.spec.serial && resumes == s.resumes[f.targets[0]] && s.resuming[f.targets[0]] == 0 {
			s.undone[id] = hold{saved: s.tick, serial: serial, until: began.Add(cmp.Or(length, 1000*time.Hour))}
		}
	}
}
