//go:build e2e

package e2e

import (
	"testing"

	"holdfast/e2e/rig"
)

// The configuration makes each change on three groups: one whose events come early, before the state, one whose
// events come late, and one whose events are lost.
func TestAppliesAreNeverUndone(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	applies := e.newStack("applies")
	first := applies.apply()
	e.begin()

	second := applies.apply("-var=second=true")
	if first["early/replaced"].id == second["early/replaced"].id {
		t.Fatal("the apply did not replace the group")
	}
	equal(t, "the inline list of a group whose last rule resource is destroyed",
		applies.savedRules(`aws_security_group.emptied["early"]`), []rule{vpnSSH})
	e.deliver("early/")
	e.audit()
	e.expectQuiet("the events, before the state")
	e.follow()
	e.expectQuiet("the state")
	e.deliver("late/")
	e.takeEvents("lost/")
	e.auditAfterGrace()
	e.expectQuiet("the events, after the state")
	e.holdfast(0, "check")

	// A rule that lingers in an inline list is not one that anyone may put back.
	second["late/emptied"].add(vpnSSH)
	e.deliver("late/")
	second["late/emptied"].holds()
	e.expectRepairs("the destroyed rule's return", "late/emptied")

	// Holdfast never gets the state of this apply. That pages in the end, but is not undone.
	applies.apply()
	e.deliver("early/")
	e.expectQuiet("the events, without the state")
	e.auditAfterGrace()
	e.expectWrites("the grace")
	// The apply brings back the rule that was made by hand. That edit's event is spent, so it allows no repair.
	want := map[string]string{"late/emptied": "digest terraform"}
	for _, timing := range []string{"early/", "late/", "lost/"} {
		// The other emptied groups do not page: their inline lists still have the rule that is back.
		for _, name := range []string{"inline", "classic", "standalone"} {
			want[timing+name] = "digest terraform"
		}
		want[timing+"replaced"] = "digest"
	}
	equal(t, "the pages after the grace", e.pages(), want)
}

func TestAStateThatDiffersFromAWSCausesNoWrite(t *testing.T) {
	t.Parallel()
	e, kinds, groups := kindsEstate(t)

	// A saved plan brings into the state a hand-made rule that Holdfast has removed since.
	groups["bare"].add(debugger)
	kinds.do(0, "plan", "-var=release=2", "-out=saved.plan")
	e.deliver(everyGroup)
	e.expectRepairs("a hand-made rule", "bare")
	kinds.do(0, "apply", "saved.plan")
	equal(t, "the state after the saved plan", kinds.savedRules("aws_security_group.bare"), []rule{debugger})
	e.follow()
	e.auditAfterGrace()
	e.expectQuiet("the saved plan")

	// The update revokes the old rule, fails to add the new one, and saves the rules that it planned.
	e.people.proxy.Deny(func(call rig.Call) bool { return call.Action == "AuthorizeSecurityGroupIngress" })
	kinds.do(1, "apply", "-auto-approve", "-var=inline_port=8443")
	equal(t, "the state after the failed update", kinds.savedRules("aws_security_group.inline"), []rule{vpnSSH, {8443, https.From}})
	kinds.do(0, "state", "rm", `aws_vpc_security_group_ingress_rule.standalone["https"]`)
	e.deliver(everyGroup)
	e.follow()
	e.expectQuiet("the failed update and state rm")

	e.auditAfterGrace()
	e.expectWrites("the grace")
	equal(t, "the pages after the grace", e.pages(), map[string]string{
		"inline": "drift_stands terraform", "standalone": "drift_stands terraform",
	})
	groups["inline"].holds(vpnSSH)
	groups["standalone"].holds(https, vpnSSH)
	groups["bare"].holds()
}

func TestLayoutsOfCommonModules(t *testing.T) {
	t.Parallel()
	e := newEstate(t)
	layouts := e.newStack("layouts")
	groups := layouts.apply()
	e.begin()

	office := rule{443, "10.2.0.0/16"}
	groups["web"].remove(office) // one of a rule resource's several ranges
	groups["cluster"].add(debugger)
	groups["node"].removePeer(peerRule{10250, groups["cluster"], "ingress_cluster_kubelet"})
	e.deliver(everyGroup)
	e.expectRepairs("the edits", "web", "cluster", "node")
	equal(t, "the plan after the repairs", layouts.planned(), nil)

	// The first of the counted rules goes, so that the others move up. The nodes' group is replaced, with every
	// rule that refers to it.
	replaced := layouts.apply("-var=second=true")
	if replaced["node"].id == groups["node"].id {
		t.Fatal("the apply did not replace the nodes' group")
	}
	e.deliver(everyGroup)
	e.follow()
	e.auditAfterGrace()
	e.expectQuiet("the second apply")
	e.holdfast(0, "check")

	replaced["node"].add(debugger)
	e.deliver(everyGroup)
	e.expectRepairs("an edit of the new group", "node")
}
