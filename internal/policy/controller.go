package policy

import "holdfast/internal/ruleset"

// The controllers that put rules on other people's groups, and the name of the groups of classic load balancers.
const (
	BalancerController  = "the AWS Load Balancer Controller"
	CloudProvider       = "the Kubernetes cloud provider"
	ClassicBalancerName = "k8s-elb-*"
)

// ruleMarks are the descriptions that controllers give their rules on other people's groups.
var ruleMarks = []struct{ owner, pattern string }{
	{BalancerController, "elbv2.k8s.aws/targetGroupBinding=shared"},
	{CloudProvider, "kubernetes.io/rule/nlb/client*"},
	{CloudProvider, "kubernetes.io/rule/nlb/health*"},
	{CloudProvider, "kubernetes.io/rule/nlb/mtu*"},
}

// ControllerRule names the controller whose rule this seems to be, and gives what to tolerate for it.
// Anyone who can edit the group can copy a description, so the peer and the ports are bounded too.
func ControllerRule(rule ruleset.Permission) (owner string, bound ruleset.Permission, bounded bool) {
	for _, mark := range ruleMarks {
		if rule.Direction == ruleset.Ingress && Glob(mark.pattern, rule.Description) {
			rule.Description = mark.pattern
			rule.Service, bounded = boundService(rule.Rule)
			return mark.owner, rule, bounded
		}
	}
	return "", rule, false
}

const (
	firstNodePort, lastNodePort = 30000, 32767
	firstUnprivilegedPort       = 1024
)

// boundService leaves a controller room to move its ports as services come and go, but none towards the internet.
func boundService(rule ruleset.Rule) (service ruleset.Service, bounded bool) {
	service = rule.Service
	hasPorts := service.Protocol.HasPorts()
	nodePorts := hasPorts && service.From >= firstNodePort && service.To <= lastNodePort
	switch {
	case rule.Peer.Kind() == ruleset.PrefixList || ruleset.Internet.Overlaps(rule.Peer):
		oneICMPType := service.Protocol.IsICMP() && service.From != ruleset.AnyICMP
		return service, nodePorts || hasPorts && service.From == service.To || oneICMPType
	case nodePorts:
		service.From, service.To = firstNodePort, lastNodePort
	case hasPorts && service.To >= firstUnprivilegedPort && rule.Peer.Kind() == ruleset.Group:
		service.From, service.To = min(service.From, firstUnprivilegedPort), ruleset.MaxPort
	}
	return service, true
}
