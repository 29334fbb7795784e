package codify

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"holdfast/internal/phrase"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
)

type argument struct {
	name  string
	value hclwrite.Tokens
}

type arguments []argument

func literal(name string, value cty.Value) argument {
	return argument{name, hclwrite.TokensForValue(value)}
}

func text(name, value string) argument { return literal(name, cty.StringVal(value)) }

func ports(from, to int32) arguments {
	return arguments{literal("from_port", cty.NumberIntVal(int64(from))), literal("to_port", cty.NumberIntVal(int64(to)))}
}

func (all arguments) setIn(body *hclwrite.Body) {
	for _, one := range all {
		body.SetAttributeRaw(one.name, one.value)
	}
}

func (all arguments) text() string {
	file := hclwrite.NewEmptyFile()
	all.setIn(file.Body())
	return string(file.Bytes())
}

func (all arguments) differingFrom(others arguments) arguments {
	return slices.DeleteFunc(slices.Clone(all), func(one argument) bool {
		return slices.ContainsFunc(others, func(other argument) bool {
			return other.name == one.name && bytes.Equal(other.value.Bytes(), one.value.Bytes())
		})
	})
}

func (all arguments) namesNotIn(others arguments) (names []string) {
	for _, one := range all {
		if !slices.ContainsFunc(others, func(other argument) bool { return other.name == one.name }) {
			names = append(names, one.name)
		}
	}
	return names
}

// protocolName is the protocol as EC2 gives it back, so that a plan shows no change.
func protocolName(protocol ruleset.Protocol) string {
	if protocol.HasPorts() || protocol.IsICMP() {
		return protocol.String()
	}
	return strconv.Itoa(int(protocol))
}

// ruleResource gives a rule resource and, for a live rule, its import block.
func (t terraformDrift) ruleResource(rule ruleset.Permission) string {
	resourceType := "aws_vpc_security_group_" + rule.Direction.String() + "_rule"
	name, file := t.freeName(rule), hclwrite.NewEmptyFile()
	all := slices.Concat(arguments{t.group("security_group_id")}, t.ruleArguments(rule), tagsOf(rule))
	resource := file.Body().AppendNewBlock("resource", []string{resourceType, name}).Body()
	all.setIn(resource)
	if !t.Undone {
		ignoreAnyICMP(resource, rule.Service)
		file.Body().AppendNewline()
		to := hclwrite.TokensForTraversal(hcl.Traversal{hcl.TraverseRoot{Name: resourceType}, hcl.TraverseAttr{Name: name}})
		arguments{{"to", to}, text("id", rule.AsStored().ID)}.setIn(file.Body().AppendNewBlock("import", nil).Body())
	}
	return string(file.Bytes())
}

// ignoreAnyICMP keeps the plan to the import. Leaving the -1 out would too, but EC2 needs it to make the rule again.
func ignoreAnyICMP(resource *hclwrite.Body, service ruleset.Service) {
	if !service.Protocol.IsICMP() || service.To != ruleset.AnyICMP {
		return
	}
	ignored := []hclwrite.Tokens{hclwrite.TokensForIdentifier("to_port")}
	if service.From == ruleset.AnyICMP {
		ignored = slices.Insert(ignored, 0, hclwrite.TokensForIdentifier("from_port"))
	}
	const why = "# The provider imports -1 as null, and would plan a change. Take this block out before you change the rule.\n"
	resource.AppendNewline()
	resource.AppendUnstructuredTokens(hclwrite.Tokens{{Type: hclsyntax.TokenComment, Bytes: []byte(why)}})
	resource.AppendNewBlock("lifecycle", nil).Body().SetAttributeRaw("ignore_changes", hclwrite.TokensForTuple(ignored))
}

// freeName holds a hash of the group and the rule, so only this group's own rule resources can have taken it:
// one that was written here earlier, and has since been given another rule.
func (t terraformDrift) freeName(rule ruleset.Permission) string {
	held := slices.Collect(maps.Values(t.declared.Items))
	service := strings.NewReplacer(" ", "_", "-", "_", "/", "_").Replace(rule.Service.String())
	if !hclsyntax.ValidIdentifier(service) {
		service = "rule"
	}
	for try := 0; ; try++ {
		hash := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", t.ID, rule.String(), try))
		name := fmt.Sprintf("%s_%x", service, hash[:4])
		if !slices.ContainsFunc(held, func(item policy.Declared) bool { return strings.Contains(item.Address, "."+name) }) {
			return name
		}
	}
}

// group refers to the group by its address only in the root module, since a module's resources cannot be reached
// from outside it.
func (t terraformDrift) group(name string) argument {
	address, problems := hclsyntax.ParseTraversalAbs([]byte(t.declared.Address+".id"), "", hcl.InitialPos)
	if problems.HasErrors() || address.RootName() == "module" {
		return text(name, t.ID)
	}
	return argument{name, hclwrite.TokensForTraversal(address)}
}

// ruleArguments is what an aws_vpc_security_group_*_rule says of the rule itself.
func (t terraformDrift) ruleArguments(rule ruleset.Permission) arguments {
	all := arguments{text("ip_protocol", protocolName(rule.Protocol))}
	if rule.Protocol.HasPorts() || rule.Protocol.IsICMP() {
		all = append(all, ports(rule.From, rule.To)...)
	}
	name := map[ruleset.PeerKind]string{
		ruleset.IPv4: "cidr_ipv4", ruleset.IPv6: "cidr_ipv6", ruleset.PrefixList: "prefix_list_id",
		ruleset.Group: "referenced_security_group_id",
	}[rule.Peer.Kind()]
	return slices.Concat(all, arguments{text(name, phrase.Peer(rule))}, descriptionOf(rule))
}

func descriptionOf(rule ruleset.Permission) arguments {
	if rule.Description == "" {
		return nil
	}
	return arguments{text("description", rule.Description)}
}

// tagsOf leaves out AWS's own tags, which the provider ignores and nobody may set.
func tagsOf(rule ruleset.Permission) arguments {
	tags := map[string]cty.Value{}
	for key, value := range rule.AsStored().Tags {
		if !strings.HasPrefix(key, "aws:") {
			tags[key] = cty.StringVal(value)
		}
	}
	if len(tags) == 0 {
		return nil
	}
	return arguments{literal("tags", cty.MapVal(tags))}
}

func (t terraformDrift) inlineBlock(rule ruleset.Permission) string {
	portRange := ports(0, 0) // which an inline block needs even for a protocol that has no ports
	if rule.Protocol.HasPorts() || rule.Protocol.IsICMP() {
		portRange = ports(rule.From, rule.To)
	}
	name := map[ruleset.PeerKind]string{
		ruleset.IPv4: "cidr_blocks", ruleset.IPv6: "ipv6_cidr_blocks", ruleset.PrefixList: "prefix_list_ids",
		ruleset.Group: "security_groups",
	}[rule.Peer.Kind()]
	peer := literal(name, cty.ListVal([]cty.Value{cty.StringVal(phrase.Peer(rule))}))
	if rule.Peer.ID == t.ID {
		peer = literal("self", cty.True)
	}
	file := hclwrite.NewEmptyFile()
	all := slices.Concat(arguments{text("protocol", protocolName(rule.Protocol))}, portRange, arguments{peer}, descriptionOf(rule))
	all.setIn(file.Body().AppendNewBlock(rule.Direction.String(), nil).Body())
	return string(file.Bytes())
}
