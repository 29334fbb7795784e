package infra_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
)

// follow shares its engine with detect, but not its access to the bucket, and no Go interface shows which keys it
// uses. The run "follow" in tests/module.tftest.hcl holds its role to the same places.
func TestFollowKeepsToItsKeys(t *testing.T) {
	const state = `{"version": 4, "resources": [{"mode": "managed", "type": "aws_security_group", "name": "web",
		"instances": [{"attributes": {"id": "sg-0123456789abcdef0", "ingress": [], "egress": []}}]}]}`
	allowed := []string{
		"ListObjectsV2 pay/", "ListObjectsV2 env:/", "GetObject pay/",
		"GetObject " + stack.PolicyKey, "ListObjectsV2 policies/sources/", "GetObject policies/sources/",
		"PutObject policies/sources/followed/",
		"GetObject state/records/sources/", "PutObject state/records/sources/", "PutObject state/journal/",
	}

	s := stack.New()
	s.SetPolicy(fmt.Sprintf(`sources: [{name: pay, terraform: "s3://tf/pay/*", scope: {account: %q}}]`, stack.Account))
	used := map[string]bool{}
	s.Before = func(call sandbox.Call) error {
		request := call.Name + " " + call.Resource
		if i := slices.IndexFunc(allowed, func(prefix string) bool { return strings.HasPrefix(request, prefix) }); i >= 0 {
			used[allowed[i]] = true
		} else if call.Service != "sns" && call.Service != "sqs" {
			t.Errorf("follow's role does not allow %s", request)
		}
		return nil
	}
	for _, content := range [][]byte{[]byte(state), []byte("{"), []byte(state), nil} {
		s.SetState("s3://tf/pay/prod.tfstate", content)
		if err := s.FollowOnce(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(allowed)), slices.Sorted(maps.Keys(used))); diff != "" {
		t.Errorf("(-allowed +used):\n%s", diff)
	}
}
