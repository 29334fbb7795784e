//go:build e2e

package e2e

import "testing"

func TestARefreshIsNotADecision(t *testing.T) {
	t.Parallel()
	e, kinds, groups := kindsEstate(t)
	const rewritten, dropped = `aws_vpc_security_group_ingress_rule.standalone["ssh"]`, `aws_vpc_security_group_ingress_rule.standalone["https"]`

	// The refresh is quicker than the events.
	groups["inline"].add(debugger)
	groups["bare"].add(debugger)
	groups["standalone"].widen(vpnSSH, openSSH)
	groups["standalone"].remove(https)
	kinds.apply("-refresh-only")
	equal(t, "the refreshed group", kinds.savedRules("aws_security_group.bare"), []rule{debugger})
	equal(t, "the edited rule resource", kinds.savedRules(rewritten), []rule{openSSH})
	equal(t, "the deleted rule resource", kinds.savedRules(dropped), nil)
	e.follow()
	e.deliver(everyGroup)
	e.expectQuiet("the refresh")

	e.auditAfterGrace()
	e.expectWrites("the grace")
	const absorbed = "drift_stands absorbed"
	equal(t, "the pages after the grace", e.pages(), map[string]string{"inline": absorbed, "bare": absorbed, "standalone": absorbed})

	// One change is accepted, and the next apply undoes the others.
	e.holdfast(0, "accept", groups["bare"].id, "--reason", "the debugger may stay")
	e.holdfast(0, "check", groups["bare"].id)
	e.holdfast(2, "check")
	kinds.apply()
	e.deliver(everyGroup)
	e.follow()
	e.auditAfterGrace()
	e.expectWrites("the accept and the apply")
	equal(t, "the pages after them", e.pages(), map[string]string{
		"inline": "drift_closed", "bare": "accept drift_closed", "standalone": "drift_closed",
	})
	e.holdfast(0, "check")

	groups["bare"].remove(debugger)
	e.deliver(everyGroup)
	groups["bare"].holds(debugger)
	e.expectRepairs("the deletion of the accepted rule", "bare")
}

func TestAControllerKeepsItsRuleAfterARefresh(t *testing.T) {
	t.Parallel()
	e, kinds, groups := kindsEstate(t)
	const port = 8080
	nodes, balancer := groups["bare"], groups["inline"]
	binding := peerRule{port, balancer, "elbv2.k8s.aws/targetGroupBinding=shared"}
	nodes.addPeer(binding)
	e.deliver(everyGroup)
	kinds.apply("-refresh-only")
	equal(t, "the refreshed group", kinds.savedRules("aws_security_group.bare"), []rule{{port, balancer.id}})
	e.follow()
	e.auditAfterGrace()
	e.expectQuiet("the controller's rule")

	nodes.removePeer(binding)
	e.deliver(everyGroup)
	e.auditAfterGrace()
	nodes.holds()
	e.expectQuiet("the controller's removal of its rule")
}
