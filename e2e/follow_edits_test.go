//go:build e2e

package e2e

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"holdfast/e2e/rig"
	"holdfast/internal/drift"
)

// kindsEstate has a group of each kind: inline, classic and standalone hold https and vpnSSH, and bare holds nothing.
func kindsEstate(t *testing.T) (*estate, stack, map[string]group) {
	t.Helper()
	e := newEstate(t)
	kinds := e.newStack("kinds")
	groups := kinds.apply()
	e.begin()
	return e, kinds, groups
}

func TestEditsOfFollowedGroupsAreUndone(t *testing.T) {
	t.Parallel()
	e, kinds, groups := kindsEstate(t)
	withRules := []string{"inline", "classic", "standalone"}
	expectDeclared := func() {
		t.Helper()
		groups["bare"].holds()
		for _, name := range withRules {
			groups[name].holds(https, vpnSSH)
		}
	}

	for _, g := range groups {
		g.add(debugger)
	}
	e.deliver(everyGroup)
	expectDeclared()
	e.expectRepairs("a hand-made rule", slices.Collect(maps.Keys(groups))...)

	for _, name := range withRules {
		groups[name].widen(vpnSSH, openSSH)
	}
	e.deliver(everyGroup)
	expectDeclared()
	e.expectRepairs("an edit in place", withRules...)
	equal(t, "the plan after the repairs", kinds.planned(), nil)

	for _, name := range withRules {
		groups[name].remove(https)
	}
	e.deliver(everyGroup)
	expectDeclared()
	e.expectRepairs("a deletion", withRules...)

	// The rule resource still has the old ID. So the apply drops it, fails to make it again, and saves that.
	const address = `aws_vpc_security_group_ingress_rule.standalone["https"]`
	block := importBlock.FindString(e.lastEmailOn(groups["standalone"]))
	kinds.do(1, "apply", "-auto-approve")
	equal(t, "the rule resource after the failed apply", kinds.savedRules(address), nil)
	e.follow()
	e.expectQuiet("the failed apply")
	e.write("kinds/restored.tf", block)
	equal(t, "the plan with the alert's block", kinds.planned(), map[string]string{address: "import"})
	kinds.do(0, "apply", "saved.plan")
	e.follow()

	// A team that follows the alert at once has no failed apply.
	groups["standalone"].remove(https)
	e.deliver(everyGroup)
	e.expectRepairs("a second deletion", "standalone")
	email := e.lastEmailOn(groups["standalone"])
	equal(t, "the alert's command", stateRemoval.FindString(email), "state rm '"+address+"'")
	kinds.do(0, "state", "rm", address)
	e.write("kinds/restored.tf", importBlock.FindString(email))
	kinds.apply()
	equal(t, "the imported rule resource", kinds.savedRules(address), []rule{https})
	e.follow()
	e.auditAfterGrace()
	e.expectQuiet("the imports")
	e.holdfast(0, "check")
}

var (
	importBlock  = regexp.MustCompile(`(?s)import \{.*?\}`)
	stateRemoval = regexp.MustCompile(`state rm \S+`)
)

func TestCheckAndCodifyFindWhatAPlanMisses(t *testing.T) {
	t.Parallel()
	e, kinds, groups := kindsEstate(t)
	check := func(status int) drift.Report { // with no policy and no installation
		t.Helper()
		args := []string{"check", "--terraform", statePattern, "--output", "json"}
		return decode[drift.Report](t, e.run(status, rig.Env(e.proxy.URL), e.bin.Holdfast, args...))
	}
	equal(t, "clean groups", check(0).Summary.Clean, len(groups))

	want, got := map[string][]string{}, map[string][]string{}
	for name, g := range groups {
		g.add(debugger)
		want[name] = []string{"unexpected_rule", debugger.From, "aws_security_group." + name}
	}
	for _, resource := range check(2).Resources {
		for _, f := range resource.Findings {
			got[resource.Name] = append(got[resource.Name], string(f.Type), f.Rule.Peer.String(), f.Address)
		}
	}
	equal(t, "the findings", got, want)
	equal(t, "the plan", kinds.planned(), map[string]string{"aws_security_group.inline": "update"})

	groups["inline"].remove(debugger)
	for _, name := range []string{"classic", "standalone", "bare"} {
		e.write("kinds/codified_"+name+".tf", string(e.holdfast(0, "codify", groups[name].id)))
	}
	equal(t, "the plan with the HCL", slices.Collect(maps.Values(kinds.planned())), []string{"import", "import", "import"})
	kinds.do(0, "apply", "saved.plan")
	equal(t, "clean groups after the import", check(0).Summary.Clean, len(groups))

	// A new rule resource is a decision, even if the event of the edit comes after it.
	e.follow()
	e.deliver(everyGroup)
	e.auditAfterGrace()
	e.expectQuiet("the import")
	e.holdfast(0, "check")
}

func TestAGroupInAWorkspaceHasARuleInAnotherState(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	network, client := e.newStack("network").inNewWorkspace("staging"), e.newStack("client")
	shared := network.apply()["shared"]
	client.apply()
	e.begin()

	shared.add(debugger)
	shared.remove(https)
	got := map[drift.FindingType]string{}
	for _, f := range ask[drift.Report](e.site, 2, "check", shared.id).Resources[0].Findings {
		got[f.Type] = f.State + " " + f.Address
	}
	equal(t, "where the findings point", got, map[drift.FindingType]string{
		drift.UnexpectedRule: "s3://tfstate/env:/staging/team/network.tfstate aws_security_group.shared",
		drift.MissingRule:    "s3://tfstate/team/client.tfstate aws_security_group_rule.https",
	})
	e.deliver(everyGroup)
	shared.holds(https)
	e.expectRepairs("the edits", "shared")

	// The group's own state copies the rule in, and still has it after the other state has destroyed it.
	network.apply("-refresh-only")
	e.follow()
	client.do(0, "destroy", "-auto-approve")
	equal(t, "the group's inline list", network.savedRules("aws_security_group.shared"), []rule{https})
	e.deliver(everyGroup)
	e.follow()
	e.auditAfterGrace()
	shared.holds()
	e.expectQuiet("the rule's destruction")
}
