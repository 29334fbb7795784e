package codify_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"holdfast/internal/codify"
	"holdfast/internal/drift"
	"holdfast/internal/extract"
	"holdfast/internal/instanceprofile"
	"holdfast/internal/policy"
	"holdfast/internal/render/rendertest"
	"holdfast/internal/ruleset"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
	"holdfast/internal/secgroup"
)

var golden = rendertest.NewGolden()

const (
	web     = "sg-0a"
	address = "aws_security_group.web"
	https   = "tcp/443 < 10.0.0.0/8"
)

func following(t *testing.T, state extract.State) *policy.Policy {
	t.Helper()
	text := "sources: [{name: app, scope: {account: '" + stack.Account + "'}, mode: enforce}]"
	root, err := policy.Load(policy.Source{Files: []policy.File{{Name: "root.yaml", Data: []byte(text)}}})
	if err != nil {
		t.Fatal(err)
	}
	state.Address = "s3://states/app.tfstate"
	files, err := policy.ExtractFiles("app", &extract.Extract{States: []extract.State{state}})
	if err != nil {
		t.Fatal(err)
	}
	return root.With([]*policy.LoadedSource{root.LoadSource(root.Sources[0], files)})
}

// driftOf compares the live rules, which get the IDs sgr-1 and so on, with a group that a state holds.
func driftOf(t *testing.T, declared extract.Resource, live string) codify.Drift {
	t.Helper()
	s := stack.New()
	s.EC2.Seed(sandbox.Group{ID: "sg-0b", Name: "peer"})
	s.EC2.Seed(sandbox.Group{ID: web, Name: "web", Rules: ruletest.Permissions(live)})
	declared.ID = web
	target := drift.Target{Account: stack.Account, Region: stack.Region, Kind: drift.SecurityGroup, Key: web}
	kind := secgroup.Kind{Source: secgroup.EC2{API: s.EC2.As(stack.Operator), Region: stack.Region}}
	current := following(t, extract.State{Groups: []extract.Resource{declared}})
	d := codify.Drift{Resource: kind.Inspect(t.Context(), drift.Inquiry{Target: target, Policy: current})[0]}
	for i := range d.Live.Rules {
		d.Live.Rules[i].Stored = &ruleset.Stored{ID: "sgr-" + string(rune('1'+i))}
	}
	return d
}

func item(rule, address, id string) extract.Item {
	return extract.Item{Rule: new(ruletest.Permission(rule)), Address: address, RuleID: id}
}

func group(address string, items ...extract.Item) extract.Resource {
	return extract.Resource{Address: address, Items: items}
}

func parse(t *testing.T, text string) hclsyntax.Blocks {
	t.Helper()
	file, problems := hclsyntax.ParseConfig([]byte(text), "kept.tf", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatalf("%v in:\n%s", problems, text)
	}
	body, _ := file.Body.(*hclsyntax.Body)
	return body.Blocks
}

func TestTerraform(t *testing.T) {
	const byID, legacy = "aws_vpc_security_group_ingress_rule.https", "aws_security_group_rule.office"
	const everyShape = "tcp/8080 < 10.1.0.0/16 kept, icmp/8 < 10.1.0.0/16, all < sg-0a, 50 < 111111111111/sg-0c, udp/53-54 > fd00::/8"
	edited := group(address, item(https, byID, "sgr-1"))
	refreshed := group(address, item("tcp/443 < fd00::/8", byID, "sgr-1"))
	refreshed.Former = edited.Items
	for name, c := range map[string]struct {
		declared extract.Resource
		live     string
		change   func(*codify.Drift)
		blocks   int
	}{
		"added":                   {declared: group(address), live: everyShape, blocks: 10},
		"in-module":               {declared: group(`module.net["a"].`+address, item(https, "module.net."+byID, "sgr-1")), live: https + ", tcp/8080 < sg-0b", blocks: 2},
		"inline":                  {declared: group(address, item(https, "", "")), live: https + ", " + everyShape, blocks: 2},
		"edited":                  {declared: edited, live: "tcp/444 < fd00::/8"},
		"edited-in-foreign-group": {declared: group("", edited.Items...), live: "tcp/443 < 10.0.0.0/7"},
		"missing": {declared: group(address, item(https, byID, "sgr-9"), item("all > 10.0.0.0/8", "", ""),
			item("tcp/22 < 10.1.0.0/16", legacy, ""), item("tcp/22 < 10.2.0.0/16", legacy, "")), live: "tcp/22 < 10.1.0.0/16"},
		"undone": {declared: group(address), live: https, blocks: 1, change: func(d *codify.Drift) { d.Undone = true }},
		"denied": {declared: edited, live: "tcp/22 < 0.0.0.0/0, tcp/23 < 0.0.0.0/0", change: func(d *codify.Drift) {
			d.DeniedBy = map[ruleset.Rule][]string{d.Live.Rules[0].Rule: {"no-admin"}, d.Live.Rules[1].Rule: {"no-admin"}}
		}},
		// A refresh has copied the drift into the state, so the entry is swapped for one that has it.
		"absorbed": {declared: group(address), live: https, blocks: 2, change: func(d *codify.Drift) {
			d.Entry = driftOf(t, group(address, item(https, "", "")), https).Entry
		}},
		"absorbed-edit": {declared: edited, live: "tcp/443 < fd00::/8", change: func(d *codify.Drift) {
			d.Entry = driftOf(t, refreshed, "").Entry
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := driftOf(t, c.declared, c.live)
			if c.change != nil {
				c.change(&d)
			}
			if blocks := parse(t, d.Text()); len(blocks) != c.blocks {
				t.Errorf("%d blocks, want %d", len(blocks), c.blocks)
			}
			golden.Check(t, name+".txt", d.Text())
		})
	}
}

func TestRole(t *testing.T) {
	s := stack.New()
	s.IAM.Roles = []string{"reader", "writer"}
	s.IAM.Seed(sandbox.Profile{Name: "app", Role: "writer"})
	profile := extract.Resource{ID: "app", Address: "aws_iam_instance_profile.app", Items: []extract.Item{{Role: "reader"}}}
	inquiry := drift.Inquiry{
		Target: drift.Target{Account: stack.Account, Key: "app"}, Policy: following(t, extract.State{Profiles: []extract.Resource{profile}}),
	}
	resources := instanceprofile.Kind{Reader: s.IAM.As(stack.Operator)}.Inspect(t.Context(), inquiry)
	golden.Check(t, "role.txt", codify.Drift{Resource: resources[0]}.Text())
}

func TestTextStaysText(t *testing.T) {
	const text = "${var.x} %{if} \"\\\n}\x1b"
	d := driftOf(t, group(address), https)
	d.Name, d.Findings[0].Rule.Description = text, text
	d.Live.Rules[0].Stored.Tags = map[string]string{text: text, "for": "x", "aws:own": "x"}
	attributes := parse(t, d.Text())[0].Body.Attributes
	description, _ := attributes["description"].Expr.Value(nil)
	tags, _ := attributes["tags"].Expr.Value(nil)
	if description.AsString() != text || tags.LengthInt() != 2 || tags.GetAttr(text).AsString() != text || strings.Contains(d.Text(), "\x1b") {
		t.Errorf("the text has changed in:\n%s", d.Text())
	}
}

func TestNameIsFree(t *testing.T) {
	name := func(d codify.Drift) string { return strings.Join(parse(t, d.Text())[0].Labels, ".") }
	first := name(driftOf(t, group(address), https))
	const other = "tcp/80 < 10.0.0.0/8"
	if second := name(driftOf(t, group(address, item(other, first, "sgr-1")), other+", "+https)); second == first {
		t.Errorf("%s is taken", second)
	}
}

func TestFunctionsLeaveOutHCL(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../functions/...").Output()
	if found := regexp.MustCompile(`.*(hashicorp/hcl|go-cty).*`).Find(imports); err != nil || found != nil {
		t.Errorf("the functions import %q, with error %v", found, err)
	}
}
