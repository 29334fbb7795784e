package engine_test

import (
	"testing"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stacktest"
)

func TestApplyIsNeverTouched(t *testing.T) {
	applies := map[string]struct {
		style func(estate)
		apply func(estate)
	}{
		"a changed inline rule":        {asInline, func(e estate) { e.SetInline(web, ruletest.Permission(altHTTPS)) }},
		"a changed rule resource":      {asResource, func(e estate) { e.Must(e.SetResource("https", web, ruletest.Permission(altHTTPS))) }},
		"a new rule resource":          {asResource, func(e estate) { e.Must(e.SetResource("extra", web, ruletest.Permission(extra))) }},
		"the last rule resource, gone": {asResource, func(e estate) { e.Destroy("https") }},
		"a replaced group": {asInline, func(e estate) {
			e.Hold(e.EC2.Seed(sandbox.Group{Rules: ruletest.Permissions(https)}))
			e.Release(web)
			e.Must(e.EC2.As(sandbox.Provider).Delete(web))
		}},
	}
	orders := map[string]func(e estate, deliver func()){
		"events first": func(e estate, deliver func()) { deliver(); e.audits(1); e.land() },
		"state first":  func(e estate, deliver func()) { e.land(); deliver() },
		"no events":    func(e estate, _ func()) { e.audits(1); e.land() },
	}
	for applyName, c := range applies {
		for orderName, order := range orders {
			t.Run(applyName+", "+orderName, func(t *testing.T) {
				e := newEstate(t, c.style)
				order(e, e.late(func() { c.apply(e) }))
				e.audits(4)
				e.refresh()
				e.audits(4)
				e.wantWrites(0)
				e.wantAlerts()
			})
		}
	}
}

func TestSpentEventDoesNotUndoALaterApply(t *testing.T) {
	e := newEstate(t, asInline)
	deliver := e.late(func() { e.add(person, web, extra) })
	deliver()
	e.wantRules(web, https)
	e.unheard(func() { e.SetInline(web, ruletest.Permissions(https+","+extra)...) })
	deliver()
	e.audits(1)
	e.wantRules(web, https, extra)
}

func TestEventForARuleThatHasBeenAddedAgainSinceAllowsNoRepair(t *testing.T) {
	e := newEstate(t, asInline)
	deliver := e.late(func() { e.add(person, web, extra) })
	e.unheard(func() {
		e.remove(person, web, extra)
		e.SetInline(web, ruletest.Permissions(https+","+extra)...)
	})
	deliver()
	e.wantWrites(0)
}

func TestRestoredRuleStaysWantedWhenTheNextApplyDropsItsResource(t *testing.T) {
	e := newEstate(t, asResource)
	e.Must(e.SetResource("extra", web, ruletest.Permission(extra)))
	e.land()
	e.remove(person, web, https)
	e.Wait(time.Minute)
	e.refresh() // the rule has a new ID, so the resource is dropped, and making it again fails as a duplicate
	e.audits(4)
	e.wantRules(web, https, extra)
	e.wantAlerts("repair")
}

func TestEditThatIsUndoneDuringAnApplyLeavesTheApplyAlone(t *testing.T) {
	e := newEstate(t, asInline)
	e.SetInline(web, ruletest.Permission(altHTTPS))
	e.Clock.Advance(time.Second)
	e.add(person, web, extra)
	e.Wait(time.Minute)
	e.land()
	e.audits(4)
	e.wantRules(web, altHTTPS)
	e.wantHolds()
	// The repair's page lists the apply's rules as held, so their end is told too.
	e.wantAlerts("repair", "drift_closed")
}

func TestEditDuringAnApplyDoesNotBringBackTheRuleThatTheApplyChanged(t *testing.T) {
	e := newEstate(t, asResource)
	e.Must(e.SetResource("https", web, ruletest.Permission(altHTTPS)))
	e.Wait(time.Minute)
	e.edit(altHTTPS, extra)
	e.Wait(time.Minute)
	e.wantRules(web)
	e.land()
	e.wantHolds(drift.HeldByTerraform)
}

func TestSecondDeliveryOfAnEditInPlaceIsNotBlamedForAnApply(t *testing.T) {
	e := newEstate(t, withTwoInlineRules)
	deliverEdit := e.late(func() { e.edit(https, altHTTPS) })
	deliverEdit()
	e.wantRules(web, https, postgres)
	e.late(func() { e.SetInline(web, ruletest.Permission(https)) })
	deliverEdit()
	e.wantRules(web, https)
}

func TestEditInPlaceIsNoLongerBlamedOnceTheApplysEventArrives(t *testing.T) {
	e := newEstate(t, asInline)
	e.pause(stacktest.Group(web), 0, false)
	deliverApply := e.late(func() { e.SetInline(web, ruletest.Permission(altHTTPS)) })
	e.Clock.Advance(time.Second)
	e.edit(altHTTPS, extra) // https is the only declared rule that is missing, so this seems to have replaced it
	e.Wait(time.Minute)
	deliverApply()
	e.resume(stacktest.Group(web), engine.LiftHolds)
	e.audits(1)
	e.wantRules(web)
}

func TestEditDoesNotBringBackARuleThatAnUnsavedApplyChanged(t *testing.T) {
	e := newEstate(t, asResource)
	e.Must(e.SetResource("https", web, ruletest.Permission(altHTTPS)))
	e.audits(4) // the state never arrives, so on-call is paged
	e.edit(altHTTPS, extra)
	e.Wait(time.Minute)
	e.wantRules(web)
}
