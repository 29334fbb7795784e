package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/policy"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/state"
)

var instancesScenario = scenario{"instances", newFleet, []string{
	"write", "profile written", "undo", "crash", "lost reply", "lost event", "stale read",
	"isolation", "isolation during a repair", "overwritten isolation paged",
}}

// The groups of a fleet: two that its entry lists, one that it tolerates, two that it does not, and the responders'.
const (
	webGroup, opsGroup, toleratedGroup = "sg-01", "sg-02", "sg-03"
	openGroup, wideGroup, jailGroup    = "sg-04", "sg-05", "sg-06"
)

var (
	listedGroups  = []string{webGroup, opsGroup}
	allowedGroups = []string{webGroup, opsGroup, toleratedGroup}
	usualGroups   = []string{webGroup, opsGroup, toleratedGroup, openGroup, wideGroup}
)

// longestPageDelay allows for an event that is late, and for looks that fail and are retried.
const longestPageDelay = 10 * time.Minute

// fleet is a history in which people change instances, and responders isolate them.
type fleet struct {
	*simulation
	mode          string
	hasQuarantine bool
	ids           []string
	// isolated is when each instance's isolation began, and changed when someone other than Holdfast last changed it.
	isolated, changed map[string]moment
	// announced holds the instances whose isolation began with a change of groups whose event is on its way.
	announced map[string]bool
	// overwritten is when a write overwrote an announced isolation, unless that was mended before it could page.
	overwritten map[string]time.Time
	// reads is when each frame's latest read of instances was served, and writes when its latest write set out.
	reads, writes map[*frame]moment
}

func newFleet(s *simulation) history {
	f := &fleet{
		simulation: s, mode: pick(s.random, "alert", "revoke", "enforce", "enforce", "enforce"), hasQuarantine: s.chance(0.5),
		isolated: map[string]moment{}, changed: map[string]moment{}, announced: map[string]bool{}, overwritten: map[string]time.Time{},
		reads: map[*frame]moment{}, writes: map[*frame]moment{},
	}
	text := fmt.Sprintf("instances: [{match: {tags: {role: web}}, mode: %s, profile: app,\n"+
		"  security_groups: [{group: {name: name-%s}}, %s], tolerate: [%s]}]\n", f.mode, webGroup, opsGroup, toleratedGroup)
	if f.hasQuarantine {
		text += "settings: {quarantine: {name: name-" + jailGroup + "}}"
	}
	s.SetPolicy(text)
	s.tell("%s", text)
	for _, id := range append(usualGroups, jailGroup) {
		s.EC2.Seed(sandbox.Group{ID: id, Name: "name-" + id})
	}
	s.IAM.Seed(sandbox.Profile{Name: "app", Role: "app"})
	f.ids = []string{s.EC2.SeedInstance(webServer()), s.EC2.SeedInstance(webServer())}
	s.EC2.AssociationTime = pick(s.random, 0, 2*time.Second)
	s.EC2.OnInstanceChange, s.Before = f.instanceChanged, f.beforeCall
	return f
}

func webServer() sandbox.Instance {
	return sandbox.Instance{Tags: map[string]string{"role": "web"}, Profile: "app", Interfaces: []sandbox.Interface{{Groups: listedGroups}}}
}

func instanceTarget(id string) drift.Target {
	return drift.Target{Account: stack.Account, Region: stack.Region, Kind: drift.Instance, Key: id}
}

func (f *fleet) step() {
	switch roll := f.random.IntN(100); {
	case roll < 35:
		f.meddle()
	case roll < 38:
		f.isolate()
	case roll < 48:
		f.release()
	case roll < 60:
		pick(f.random, f.pauseOne, f.resumeOne, f.resumeOne, f.fixOne, f.undoOne, f.undoOne)()
	case roll < 65:
		f.tell("the schedule fires")
		f.Schedule()
	default:
		f.pass(pick(f.random, time.Second, 40*time.Second, 6*time.Minute))
	}
}

// interleave isolates an instance most often while a repair is writing, which is when that is hardest.
func (f *fleet) interleave() {
	if f.writes[f.top()].tick > 0 && f.chance(0.4) {
		f.isolate()
		return
	}
	pick(f.random, f.meddle, f.meddle, f.release, f.release, f.isolate, f.pauseOne, f.deliverOne, f.deliverOne)()
}

// someone gives the instance that is being written to, if there is one, since races are what matters.
func (f *fleet) someone() string {
	if len(f.frames) > 0 && len(f.top().targets) > 0 && slices.Contains(f.ids, f.top().targets[0].Key) {
		return f.top().targets[0].Key
	}
	return pick(f.random, f.ids...)
}

func (f *fleet) someGroups() (groups []string) {
	for len(groups) == 0 {
		groups = slices.DeleteFunc(slices.Clone(usualGroups), func(id string) bool {
			return f.chance(0.3) == slices.Contains(listedGroups, id)
		})
	}
	return groups
}

// meddle makes an edit that EC2 may refuse, as it does on a terminated instance.
func (f *fleet) meddle() {
	id, console := f.someone(), f.EC2.As(person)
	one := pick(f.random, f.EC2.Instance(id).Interfaces...)
	switch roll := f.random.IntN(100); {
	case roll < 45:
		_ = console.SetInterfaceGroups(one.ID, f.someGroups()...)
	case roll < 70:
		_ = console.SetProfile(id, pick(f.random, "admin", "admin", ""))
	case roll < 80:
		_, _ = console.Attach(id, sandbox.Interface{Groups: f.someGroups(), Requester: pick(f.random, "", "", "ecs")})
	case roll < 84:
		_ = console.Detach(id, one.ID)
	case roll < 96:
		_ = console.SetState(id, pick[types.InstanceStateName](f.random, "running", "running", "running", "stopped", "pending", "terminated"))
	default:
		launched := webServer()
		launched.Interfaces[0].Groups = f.someGroups()
		f.ids = append(f.ids, console.Launch(launched))
	}
}

func (f *fleet) isolate() {
	instance := f.EC2.Instance(f.someone())
	wasIsolated, lost := f.isIsolated(instance), f.counts["lost event"]
	if f.EC2.As(person).SetInterfaceGroups(instance.Interfaces[0].ID, jailGroup) != nil {
		return
	}
	f.announced[instance.ID] = !wasIsolated && lost == f.counts["lost event"]
	if f.count("isolation"); len(f.frames) > 0 && f.top().deciding > 0 {
		f.count("isolation during a repair")
	}
}

func (f *fleet) release() {
	_ = f.EC2.As(person).SetInterfaceGroups(f.EC2.Instance(f.someone()).Interfaces[0].ID, listedGroups...)
}

func (f *fleet) pauseOne() {
	scope, length := instanceTarget(f.someone()), pick(f.random, 2*time.Minute, 20*time.Minute)
	f.tell("pause %s for %s", scope, length)
	until, resumes := f.now().Add(length), f.resumes[scope]
	worked := f.run(&frame{}, func() engine.Result { return f.Command.Pause(f.ctx, scope, operator, "test", length, false) })
	if worked && resumes == f.resumes[scope] && f.resuming[scope] == 0 {
		f.pauses = append(f.pauses, hold{scope: scope, saved: f.tick, until: until})
	}
}

func (f *fleet) resumeOne() { f.lift(instanceTarget(f.someone()), engine.LiftHolds) }

func (f *fleet) fixOne() {
	target := instanceTarget(f.someone())
	f.tell("fix %s", target.Key)
	f.withPolicy(&frame{targets: []drift.Target{target}}, func(current *policy.Policy) engine.Result {
		return f.Command.Repair(f.ctx, engine.Request{Target: target, Policy: current, Cause: byOperator, Attended: true})
	})
}

func (f *fleet) undoOne() {
	target := instanceTarget(f.someone())
	repairs, err := f.Command.State.History(f.ctx, state.Query{Resource: target.Key, Types: []drift.RecordType{drift.Repair}, Limit: 1})
	if err != nil || len(repairs) == 0 {
		return
	}
	f.tell("undo the last repair of %s", target.Key)
	f.withPolicy(&frame{targets: []drift.Target{target}, undo: true}, func(current *policy.Policy) engine.Result {
		return f.Command.Undo(f.ctx, engine.UndoRequest{Repair: repairs[0], Policy: current, By: operator})
	})
}

func (f *fleet) beforeCall(call sandbox.Call) error {
	if len(f.frames) > 0 && call.Write && call.Service == "ec2" {
		f.writes[f.top()] = moment{f.now(), f.tick}
	}
	err := f.simulation.beforeCall(call)
	if len(f.frames) > 0 && call.Name == "DescribeInstances" {
		f.reads[f.top()] = moment{f.now(), f.tick}
	}
	return err
}

func (f *fleet) isIsolated(instance *sandbox.Instance) bool {
	if !f.hasQuarantine {
		return !slices.ContainsFunc(instance.Interfaces[0].Groups, func(id string) bool { return slices.Contains(listedGroups, id) })
	}
	return slices.ContainsFunc(instance.Interfaces, func(one sandbox.Interface) bool { return slices.Contains(one.Groups, jailGroup) })
}

// couldNotSee is true only for a change that came while the write was on its way, or that a trailing read hid.
func (f *fleet) couldNotSee(change moment) bool {
	writer := f.top()
	return change.tick > f.writes[writer].tick || writer.readStale && f.reads[writer].at.Sub(change.at) < longestLag
}

func (f *fleet) instanceChanged(caller sandbox.Caller, before, after *sandbox.Instance) {
	f.tell("%s leaves %s %s with %v and profile %q", caller.Role, after.ID, after.State, after.Interfaces, after.Profile)
	f.changes["ec2"] = append(f.changes["ec2"], f.now())
	if caller.Direct {
		f.changed[after.ID] = moment{f.now(), f.tick}
	} else {
		f.checkWrite(before, after)
	}
	if f.isIsolated(after) && (before == nil || !f.isIsolated(before)) {
		f.isolated[after.ID], f.announced[after.ID] = moment{f.now(), f.tick}, false
	}
	if (f.isIsolated(after) || after.State == "terminated") && f.now().Sub(f.overwritten[after.ID]) < longestPageDelay {
		delete(f.overwritten, after.ID)
	}
}

func (f *fleet) checkWrite(before, after *sandbox.Instance) {
	writer := f.top()
	if f.count("write"); writer.undo {
		f.count("undo")
	} else if before.Profile != after.Profile {
		f.count("profile written")
	}
	isPaused := func(p hold) bool {
		return p.scope.Key == after.ID && p.saved < writer.decided && p.until.After(f.now())
	}
	switch {
	case f.mode == "alert", len(writer.journal) == 0, slices.ContainsFunc(f.pauses, isPaused):
		f.failf("%s was changed in alert mode, with no journal record, or while paused", after.ID)
	case f.isIsolated(before) && !f.couldNotSee(f.isolated[after.ID]):
		f.failf("%s was changed while it was isolated", after.ID)
	case f.isIsolated(before):
		if f.announced[after.ID] && !f.isIsolated(after) {
			f.overwritten[after.ID] = f.now()
		}
	case writer.undo, f.couldNotSee(f.changed[after.ID]):
	case before.Profile != after.Profile && after.Profile != map[string]string{"enforce": "app"}[f.mode]:
		f.failf("%s was left with profile %q", after.ID, after.Profile)
	default:
		for i := range after.Interfaces {
			f.checkRepairedGroups(before.Interfaces[i].Groups, after.Interfaces[i].Groups, i == 0)
		}
	}
}

func (f *fleet) checkRepairedGroups(before, after []string, isPrimary bool) {
	for _, id := range append(usualGroups, jailGroup) {
		switch had, has := slices.Contains(before, id), slices.Contains(after, id); {
		case f.top().readStale: // of an undo or an earlier repair, which the write then overwrites too
		case had && !has && slices.Contains(allowedGroups, id):
			f.failf("the wanted group %s was taken off", id)
		case has && !had && (!isPrimary || f.mode != "enforce" || !slices.Contains(listedGroups, id)):
			f.failf("group %s was added", id)
		}
	}
}

func (f *fleet) settle() {
	f.pass(25 * time.Minute)
	// A breaker trips only when a look finds the drift back, and only then can it be lifted.
	f.audit()
	// Behind an undo's hold it trips only once that has been lifted. And a large fleet spends the budget again.
	for range 2 + len(f.ids)/5 {
		for _, id := range f.ids {
			f.liftAll(instanceTarget(id))
		}
		f.resumeBudget()
		f.audit()
		f.audit()
	}
	// The sandbox refuses an empty list as EC2 does, so it is the attempt that shows.
	for _, record := range f.Bucket.Under(stack.StatePrefix + "journal/") {
		if bytes.Contains(record, []byte("InvalidParameterCombination")) {
			f.failf("a write would have left an interface without a group")
		}
	}
	for _, id := range f.ids {
		f.checkOutcome(f.EC2.Instance(id))
	}
}

// isolationWasDeadLettered reports whether every attempt at an isolation's event failed, which sets off an alarm of its own.
func (f *fleet) isolationWasDeadLettered(instance *sandbox.Instance) bool {
	return slices.ContainsFunc(f.Dead, func(message *sandbox.Message) bool {
		return strings.Contains(message.Body, instance.Interfaces[0].ID) && strings.Contains(message.Body, jailGroup)
	})
}

func (f *fleet) checkOutcome(instance *sandbox.Instance) {
	var paged []drift.RecordType
	for _, record := range slices.Concat(f.Publisher.Alerts()...) {
		if record.Key == instance.ID {
			paged = append(paged, record.Type)
		}
	}
	groups := slices.DeleteFunc(slices.Clone(instance.Interfaces[0].Groups), func(id string) bool { return id == toleratedGroup })
	wrongGroups, wrongProfile := !slices.Equal(groups, listedGroups), instance.Profile != "app"
	if slices.Contains(paged, drift.IsolationLost) {
		f.count("overwritten isolation paged")
	} else if !f.overwritten[instance.ID].IsZero() && !f.isolationWasDeadLettered(instance) {
		f.failf("the isolation of %s was overwritten in silence", instance.ID)
	}
	switch {
	case instance.State == "terminated":
	case (wrongGroups || wrongProfile) && len(paged) == 0:
		f.failf("%s has drifted, and nothing has paged", instance.ID)
	case f.mode == "enforce" && !f.isIsolated(instance) && (wrongGroups || wrongProfile && instance.State == "running"):
		f.failf("%s was not repaired", instance.ID)
	}
}
