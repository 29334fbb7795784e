package engine_test

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/sandbox"
)

func isAdd(call sandbox.Call) bool {
	return call.Name == "ModifySecurityGroupRules" || call.Name == "AuthorizeSecurityGroupIngress"
}

func TestCutThatCannotBeReadBackIsToldAndMended(t *testing.T) {
	for name, c := range map[string]struct {
		revokeReply error
		want        string
	}{
		"the revoke is accepted":     {nil, "WANTED TRAFFIC CUT"},
		"the revoke's reply is lost": {sandbox.Throttled(), "WANTED TRAFFIC MAY BE CUT"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, noSSH+strings.Replace(everyGroup, "enforce", "revoke", 1))
			s.unheard(func() { s.remove(person, web, https) })
			s.add(person, web, everything)
			revoked := false
			s.Before = func(call sandbox.Call) error {
				if isAdd(call) || revoked && call.Service == "ec2" {
					return sandbox.Throttled()
				}
				return nil
			}
			s.After = func(call sandbox.Call) error {
				if call.Name != "RevokeSecurityGroupIngress" {
					return nil
				}
				revoked = true
				return c.revokeReply
			}
			s.wait(time.Second)
			s.wantRules(web)
			s.wantText(s.wantAlerts("repair"), c.want)

			s.Before, s.After = nil, nil
			s.wait(time.Minute)
			s.wantRules(web, https)
		})
	}
}

func TestCutIsToldAfterAFailureThatOnCallHasHeardOf(t *testing.T) {
	s := newCarriedSite(t)
	s.failing(func(call sandbox.Call) bool { return call.Service == "ec2" && call.Write })
	s.wait(time.Second)
	s.wantAlerts("repair")

	s.Before = refuseAdds
	s.After = func(call sandbox.Call) error {
		if call.Name == "RevokeSecurityGroupIngress" {
			s.Lag = func(sandbox.Call) int { return 1 }
		}
		return nil
	}
	s.wait(time.Minute / 2)
	_, text := s.Publisher.Text(s.news()[0]...)
	s.wantText(text, "WANTED TRAFFIC CUT")
}
