//go:build bench

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/e2e/rig"
)

const stateBucket = "tfstate"

// inState is the group as the AWS provider saves it, with an inline block for each rule.
func (g group) inState() object {
	block := func(protocol string, r rule) object {
		return object{
			"protocol": protocol, "from_port": r.Port, "to_port": r.Port, "cidr_blocks": []string{r.CIDR}, "description": r.Description,
			"ipv6_cidr_blocks": []string{}, "prefix_list_ids": []string{}, "security_groups": []string{}, "self": false,
		}
	}
	var ingress []object
	for _, r := range g.Rules {
		ingress = append(ingress, block("tcp", r))
	}
	return stateResource("aws_security_group", g.Name, object{
		"id": g.ID, "arn": fmt.Sprintf("arn:aws:ec2:%s:%s:security-group/%s", rig.Region, rig.Account, g.ID),
		"name": g.Name, "description": g.Name, "owner_id": rig.Account, "region": rig.Region, "vpc_id": vpc,
		"ingress": ingress, "egress": []object{block("-1", rule{CIDR: "0.0.0.0/0"})},
	})
}

func stateResource(resourceType, name string, attributes object) object {
	return object{
		"mode": "managed", "type": resourceType, "name": name, "provider": `provider["registry.opentofu.org/hashicorp/aws"]`,
		"instances": []object{{"schema_version": 1, "attributes": attributes}},
	}
}

// stateOf has no white space, as OpenTofu writes it.
func stateOf(resources []object) []byte {
	type state struct {
		Version   int      `json:"version"`
		Writer    string   `json:"terraform_version"`
		Serial    int      `json:"serial"`
		Lineage   string   `json:"lineage"`
		Resources []object `json:"resources"`
	}
	text, _ := json.Marshal(state{4, "1.11.5", 1, "made-up", resources}) // only plain values
	return text
}

// stateOfSize holds the groups, and enough other resources to have at least the size.
func stateOfSize(size int, groups []group) []byte {
	var resources []object
	for _, g := range groups {
		resources = append(resources, g.inState())
	}
	for missing := size - len(stateOf(resources)); missing > 0; {
		name := fmt.Sprint("value_", len(resources))
		resource := stateResource("aws_ssm_parameter", name, object{"id": name, "value": strings.Repeat("x", 2000)})
		text, _ := json.Marshal(resource) // only plain values
		resources, missing = append(resources, resource), missing-len(text)
	}
	return stateOf(resources)
}

// publishStates uploads the states, and a root with the starter guardrails that follows them. It gives the root's key.
func (b *bench) publishStates(ctx context.Context, in *installation, name string, states ...[]byte) (string, error) {
	if _, err := in.s3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(stateBucket)}); err != nil {
		return "", err
	}
	for i, state := range states {
		upload := &s3.PutObjectInput{Bucket: new(stateBucket), Key: new(fmt.Sprintf("%s/%d.tfstate", name, i)), Body: bytes.NewReader(state)}
		if _, err := in.s3.PutObject(ctx, upload); err != nil {
			return "", err
		}
	}
	const source = "sources: [{name: %[1]s, terraform: ['s3://%[2]s/%[1]s/*.tfstate'], scope: {account: %[3]q}, mode: enforce}]\n"
	folder := b.path(name)
	guardrails, err := os.ReadFile("policies/guardrails.yaml")
	if err = errors.Join(err, os.Mkdir(folder, 0o755),
		os.WriteFile(filepath.Join(folder, "guardrails.yaml"), guardrails, 0o644),
		os.WriteFile(filepath.Join(folder, "sources.yaml"), fmt.Appendf(nil, source, name, stateBucket, rig.Account), 0o644),
	); err != nil {
		return "", err
	}
	return in.publish(ctx, folder)
}

func readsState(call rig.Call) bool {
	return strings.HasPrefix(call.Path, "/"+stateBucket+"/") && strings.HasSuffix(call.Path, ".tfstate")
}
