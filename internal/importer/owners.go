package importer

import (
	"slices"
	"strings"

	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

// groupOwners marks the groups that a service makes and rewrites, by name or by tag key.
// The kubernetes.io/cluster/ tags are no mark, because users put them on groups of their own.
var groupOwners = []struct {
	owner       string
	names, tags []string
}{
	{"EKS", []string{"eks-cluster-sg-*"}, []string{"aws:eks:cluster-name", "eks:nodegroup-name"}},
	{policy.BalancerController, []string{"k8s-traffic-*"}, []string{"elbv2.k8s.aws/cluster", "elbv2.k8s.aws/resource", "ingress.k8s.aws/stack", "service.k8s.aws/stack"}},
	{policy.CloudProvider, []string{policy.ClassicBalancerName}, nil},
	{"EMR", []string{"ElasticMapReduce-*"}, nil},
	{"Firewall Manager", []string{"FMManagedSecurityGroup*"}, []string{"FMManaged"}},
	{"GuardDuty", []string{"GuardDutyManagedSecurityGroup-*"}, []string{"GuardDutyManaged"}},
	{"Directory Service", []string{"d-*_controllers"}, nil},
	{"WorkSpaces", []string{"d-*_workspacesMembers"}, nil},
	{"Elastic Beanstalk", []string{"awseb-e-*"}, []string{"elasticbeanstalk:environment-id"}},
	{"Application Migration Service", nil, []string{"AWSApplicationMigrationServiceManaged"}},
	{"Elastic Disaster Recovery", nil, []string{"AWSElasticDisasterRecoveryManaged"}},
	{"SageMaker", nil, []string{"ManagedByAmazonSageMakerResource"}},
}

// groupOwner is empty for a group that no service is known to own.
func groupOwner(group policy.Subject) string {
	named := func(pattern string) bool { return policy.Glob(pattern, group.Name) }
	tagged := func(key string) bool { _, ok := group.Tags[key]; return ok }
	for _, known := range groupOwners {
		if slices.ContainsFunc(known.names, named) || slices.ContainsFunc(known.tags, tagged) {
			return known.owner
		}
	}
	return ""
}

func profileOwner(profile Profile) string {
	if strings.HasPrefix(profile.Path, "/karpenter/") {
		return "Karpenter"
	}
	return ""
}

// classicBalancers gives the IDs of the groups to which the cloud provider opens nodes, with no description.
func classicBalancers(groups []Group) map[string]bool {
	ids := map[string]bool{}
	for _, group := range groups {
		if policy.Glob(policy.ClassicBalancerName, group.Name) {
			ids[group.ID] = true
		}
	}
	return ids
}

// controllerRule is policy.ControllerRule, which also knows the rules for classic load balancers.
func controllerRule(rule ruleset.Permission, balancers map[string]bool) (owner string, bound ruleset.Permission, bounded bool) {
	if rule.Direction == ruleset.Ingress && balancers[rule.Peer.ID] && rule.Description == "" {
		return policy.CloudProvider, rule, true
	}
	return policy.ControllerRule(rule)
}
