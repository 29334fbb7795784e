package engine_test

import (
	"testing"
	"time"

	"holdfast/internal/engine"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox/stacktest"
)

// In these scenarios, an event of Terraform's is lost, late or delivered twice.

func TestRuleThatAnApplyDestroyedAndMadeAgainUnheardIsRestored(t *testing.T) {
	e := newEstate(t, asResource)
	e.Destroy("https")
	e.land()
	e.audits(1)
	e.unheard(func() { e.Must(e.SetResource("https", web, ruletest.Permission(https))) })
	e.land()
	e.audits(1)

	e.remove(person, web, https)
	e.Wait(time.Minute)
	e.wantRules(web, https)
}

func TestRuleThatAnApplyRemovedAndAddedWithinASecondIsRestored(t *testing.T) {
	edits := map[string]func(estate){
		"after a removal":        func(e estate) { e.remove(person, web, https) },
		"after an edit in place": func(e estate) { e.edit(https, extra) },
	}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asInline)
			e.pause(stacktest.Group(web), 0, false)
			deliverRemoval := e.late(func() { e.SetInline(web) })
			e.SetInline(web, ruletest.Permission(https))
			e.land()
			e.Wait(10 * time.Minute)

			edit(e)
			e.Wait(time.Minute)
			deliverRemoval()
			e.resume(stacktest.Group(web), engine.LiftHolds)
			e.audits(1)
			e.wantRules(web, https)
		})
	}
}

func TestRuleThatAnApplyAddedAndRemovedWithinASecondIsNotRestored(t *testing.T) {
	e := newEstate(t, asInline)
	e.pause(stacktest.Group(web), 0, false)
	deliverAdd := e.late(func() { e.SetInline(web, ruletest.Permission(https), ruletest.Permission(extra)) })
	deliverRemoval := e.late(func() { e.SetInline(web, ruletest.Permission(https)) })
	e.land()
	deliverAdd()
	e.unheard(func() { e.add(person, web, extra) })
	e.remove(person, web, extra)
	e.Wait(time.Minute)
	deliverRemoval()
	e.resume(stacktest.Group(web), engine.LiftHolds)
	e.audits(1)
	e.wantRules(web, https)
}

func TestRemovedRuleIsNotRestoredOnceAnApplyHasChangedARuleThatIsNotKnown(t *testing.T) {
	for name, changes := range map[string][]string{"once": {altHTTPS}, "twice": {altHTTPS, extra}} {
		t.Run(name, func(t *testing.T) {
			e := newEstate(t, asResource)
			deliverRemoval := e.late(func() { e.remove(person, web, https) })
			e.Clock.Advance(time.Second)
			e.Refresh()
			e.unheard(func() { e.Must(e.SetResource("https", web, ruletest.Permission(https))) })
			for _, rule := range changes {
				e.Must(e.SetResource("https", web, ruletest.Permission(rule)))
				e.Wait(time.Minute)
			}
			deliverRemoval()
			e.wantRules(web, changes[len(changes)-1])
		})
	}
}
