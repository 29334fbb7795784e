package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/engine"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/secgroup"
)

// instanceExplanation is whether the groups of all an instance's interfaces, taken together, allow some traffic.
type instanceExplanation struct {
	ID      string          `json:"id"`
	Name    string          `json:"name"`
	Allowed secgroup.Answer `json:"allowed"`
	Groups  []carriedGroup  `json:"groups"`
	// Findings is how the instance differs from its own entry, and Error says why that cannot be told.
	Findings []drift.Finding `json:"findings"`
	Error    string          `json:"error,omitempty"`
}

type carriedGroup struct {
	secgroup.Explanation
	Interfaces []string `json:"interfaces"`
}

func (c *explainCommand) explainInstance(ctx context.Context, reader resourceReader, current *policy.Policy, id string) error {
	if _, peers := c.traffic.peers(); slices.Contains(peers, "self") {
		return errors.New("self is ambiguous for an instance, which can have several groups: give a group's ID instead")
	}
	asked, err := c.traffic.rules(current, "", ruleset.Internet.Prefixes())
	if err != nil {
		return err
	}
	instance, err := findInstance(ctx, reader, current, id)
	if err != nil {
		return err
	}
	var inquiries []drift.Inquiry
	interfaces, names := map[string][]string{}, map[string]string{}
	for _, group := range instance.Live.Groups {
		if interfaces[group.ID] == nil {
			target := drift.Target{Account: instance.Account, Region: instance.Region, Kind: drift.SecurityGroup, Key: group.ID}
			inquiry, err := reader.inquiryAbout(ctx, current, target, c.clock.Now())
			if err != nil {
				return err
			}
			inquiries = append(inquiries, inquiry)
		}
		interfaces[group.ID], names[group.ID] = append(interfaces[group.ID], group.Interface), group.Name
	}
	answer, each := reader.groups(instance.Account, instance.Region).ExplainTogether(ctx, inquiries, asked)
	e := instanceExplanation{
		ID: id, Name: instance.Name, Allowed: answer, Groups: []carriedGroup{},
		Findings: append([]drift.Finding{}, instance.Findings...), Error: instance.Error,
	}
	isInDoubt := e.Error != ""
	for _, group := range each {
		group.Name, isInDoubt = names[group.ID], isInDoubt || group.Error != ""
		e.Groups = append(e.Groups, carriedGroup{group, interfaces[group.ID]})
	}
	return failIf(isInDoubt, writeResult(c.out, e, func() { c.writeInstanceExplanation(e, c.traffic.describe()) }))
}

func findInstance(ctx context.Context, reader resourceReader, current *policy.Policy, id string) (drift.Resource, error) {
	resources, err := reader.checkIDs(ctx, engine.Request{Policy: current, Cause: byCommand}, []string{id})
	if at := slices.IndexFunc(resources, func(r drift.Resource) bool { return r.Live.Exists }); at >= 0 {
		return resources[at], err
	}
	if err == nil { // checkIDs gives a resource that says why, where it finds none
		err = fmt.Errorf("%s: %s", id, resources[0].Error)
	}
	return drift.Resource{}, err
}

func (c *explainCommand) writeInstanceExplanation(e instanceExplanation, traffic string) {
	label := e.ID
	if e.Name != "" {
		label = e.Name + " (" + e.ID + ")"
	}
	c.out.say(map[secgroup.Answer]string{
		secgroup.Allowed:       "Yes: the groups of %s allow %s.",
		secgroup.PartlyAllowed: "Partly: the groups of %s allow some of %s.",
		secgroup.NotAllowed:    "No: the groups of %s do not allow %s.",
		secgroup.MayBeAllowed:  "Unknown: the groups of %s may allow %s.",
	}[e.Allowed], label, traffic)
	for _, f := range e.Findings {
		if f.Group != nil {
			c.out.say("%s: %s (%s).", phrase.Capital(phrase.Subject(drift.Instance, f)), phrase.Fault(f), phrase.Where(f))
		}
	}
	if e.Error != "" {
		c.out.say("It could not be compared with its entry: %s", e.Error)
	}
	for _, group := range e.Groups {
		c.out.say("")
		c.out.say("== %s, on %s", cmp.Or(group.Name, group.ID), strings.Join(group.Interfaces, ", "))
		c.writeExplanation(group.Explanation, traffic)
	}
}
