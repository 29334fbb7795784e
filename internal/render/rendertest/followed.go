package rendertest

import (
	"testing"

	"holdfast/internal/drift"
)

// Followed is Repaired for a group that a Terraform state holds, where a rule resource declares the missing rule.
func Followed(t *testing.T) *drift.Resource {
	t.Helper()
	const state = "s3://tfstate/payments/app.tfstate"
	resource := Repaired(t)
	for i := range resource.Findings {
		f := &resource.Findings[i]
		f.Source, f.State, f.Address = "payments", state, "module.web.aws_security_group.this"
		if f.Type == drift.MissingRule {
			f.Policy, f.Address = state, `module.web.aws_vpc_security_group_ingress_rule.https["v6"]`
		}
	}
	return resource
}
