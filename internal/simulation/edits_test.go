package simulation

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"holdfast/internal/ruleset"
	"holdfast/internal/sandbox"
)

// These are the changes that people, pipelines and controllers make. EC2 may refuse one, as a duplicate or
// because its group is gone, and it is then no change.

var (
	person     = sandbox.Caller{Role: "admin", Session: "person", Console: true, Direct: true}
	pipeline   = sandbox.Caller{Role: "deploy", Session: "pipeline", Direct: true}
	controller = sandbox.Caller{Role: "controller", Session: "controller", Direct: true}
)

func (s *simulation) someone() sandbox.Caller { return pick(s.random, person, person, pipeline) }

func (s *simulation) someRule() ruleset.Permission {
	return pick(s.random, slices.Concat(harmless, opensSSH, []ruleset.Permission{sshFromList, fromPeer(s.peer)})...)
}

func (s *simulation) someGroup() string { return pick(s.random, s.groups()...) }

// liveRules is empty for a group that is gone.
func (s *simulation) liveRules(id string) []ruleset.Permission {
	if group := s.EC2.Group(id); group != nil {
		return group.Rules
	}
	return nil
}

func (s *simulation) edit() {
	who, id, rule := s.someone(), s.nearby(), s.someRule()
	if id == profile {
		_ = s.IAM.As(who).SetRole(profile, pick(s.random, roles...))
		return
	}
	switch live := s.liveRules(id); {
	case len(live) == 0 || s.chance(0.45):
		_ = s.EC2.As(who).Add(id, rule)
	case s.chance(0.5):
		_ = s.EC2.As(who).Remove(id, pick(s.random, live...).Rule)
	default:
		_ = s.EC2.As(who).Change(id, pick(s.random, live...).Rule, rule)
	}
}

func (s *simulation) fight() {
	id, rule := s.someGroup(), s.someRule()
	for range breaker + 2 {
		_ = s.EC2.As(controller).Add(id, rule)
		s.pass(10 * time.Second)
	}
}

// widen swaps a rule for a violation that carries its traffic, which is how a repair comes to risk a cut.
func (s *simulation) widen() {
	id := s.someGroup()
	carried := slices.DeleteFunc(slices.Clone(s.liveRules(id)), func(p ruleset.Permission) bool {
		return p.Peer.ID != "" || !s.carries(everyPort.Rule, p.Rule)
	})
	if len(carried) > 0 {
		_ = s.EC2.As(person).Change(id, pick(s.random, carried...).Rule, everyPort)
	}
	if s.chance(0.7) {
		s.beginOutage()
	}
	s.pass(time.Second)
}

// editSurroundings changes something other than a rule.
func (s *simulation) editSurroundings() {
	pick(s.random, s.tag, s.tag, s.tag, s.openList, s.replacePeer, s.replacePeer, s.deleteGroup, s.replaceJump)()
}

func (s *simulation) tag() {
	if s.chance(0.5) {
		_ = s.EC2.As(s.someone()).Tag(s.someGroup(), exemptTag, pick(s.random, exemptValue, ""))
	} else {
		_ = s.EC2.As(s.someone()).Tag(s.someGroup(), wantedTag, pick(s.random, "test", ""))
	}
}

func (s *simulation) openList() {
	if !s.listIsOpen {
		s.tell("%s gets the whole internet", prefixList)
		s.listIsOpen, s.verdictsChanged, s.cuts = true, s.now(), nil
		_ = s.EC2.As(s.someone()).AddToList(prefixList, ruleset.AllIPv4)
	}
}

func (s *simulation) create(who sandbox.Caller, name string) (id string) {
	in := &ec2.CreateSecurityGroupInput{GroupName: &name, Description: &name, VpcId: new(sandbox.OtherVPC)}
	if out, err := s.EC2.As(who).CreateSecurityGroup(s.ctx, in); err == nil {
		id = *out.GroupId
	}
	return id
}

// replacePeer goes as Terraform does: it makes the new group, points the rules at it, and deletes the old one.
// The policy names the old one until the next is published.
func (s *simulation) replacePeer() {
	who, old := s.someone(), s.peer
	s.peer = s.create(who, "after-"+old)
	for _, id := range s.groups() {
		_ = s.EC2.As(who).Change(id, fromPeer(old).Rule, fromPeer(s.peer))
	}
	_ = s.EC2.As(who).Delete(old)
}

func (s *simulation) deleteGroup() {
	_ = s.EC2.As(s.someone()).Delete(pick(s.random, s.jumpID, s.jumpID, s.someGroup()))
}

func (s *simulation) replaceJump() {
	who, rules := s.someone(), s.liveRules(s.jumpID)
	_ = s.EC2.As(who).Delete(s.jumpID)
	id := s.create(who, jump)
	for _, rule := range rules {
		_ = s.EC2.As(who).Add(id, rule)
	}
}
