//go:build e2e

package e2e

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"holdfast/e2e/rig"
	"holdfast/internal/drift"
	"holdfast/internal/status"
)

const (
	firstRelease = "989981cba4447f935eaf8b4a8dfad02420df2510"
	oldCheckout  = "old"

	firstReleasesPolicy = `
version: 1
security_groups:
  - match: {name: app-*}
    mode: enforce
    ingress: [{protocol: tcp, ports: 443, from: 0.0.0.0/0}]
  - match: {name: watched}
    ingress: [{protocol: tcp, ports: 443, from: 0.0.0.0/0}]
`

	// Moto forgets a function's logging settings and reformats a queue's redrive policy. Without this override, every
	// plan would update both, and every apply would wait 25 seconds on the queues.
	motoOverride = `
resource "aws_lambda_function" "this" {
  lifecycle { ignore_changes = [logging_config] }
}
resource "aws_sqs_queue" "this" {
  lifecycle { ignore_changes = [redrive_policy] }
}
`
)

// checkOutFirstRelease puts that release's files into oldCheckout, and builds its programs.
func (s *site) checkOutFirstRelease() rig.Binaries {
	s.t.Helper()
	if exec.CommandContext(s.t.Context(), "git", "cat-file", "-e", firstRelease).Run() != nil {
		s.t.Skipf("this test needs git and the commit %s: in a shallow clone, run `git fetch --unshallow`", firstRelease)
	}
	archive := filepath.Join(s.dir, "old.tar")
	export := exec.CommandContext(s.t.Context(), "git", "-C", "..", "archive", "--prefix", oldCheckout+"/", "-o", archive, firstRelease)
	noError(s.t, export.Run())
	s.run(0, rig.Env(s.moto), "tar", "-xf", archive)

	// These stand in for what `make dist` builds. Moto stores a function's code, and never runs it.
	var code bytes.Buffer
	packer := zip.NewWriter(&code)
	try(packer.Create("bootstrap")).must(s.t)
	noError(s.t, packer.Close())
	noError(s.t, os.Mkdir(filepath.Join(s.dir, oldCheckout, "dist"), 0o700))
	s.write(oldCheckout+"/dist/detect.zip", code.String())
	s.write(oldCheckout+"/dist/remediate.zip", code.String())

	return try(rig.BuildFrom(s.t.Context(), filepath.Join(s.dir, oldCheckout), s.t.TempDir())).must(s.t)
}

// legacy is what the first release was in the middle of. Each group has had the debugger's rule added.
type legacy struct {
	repaired, paused, leased, alerted, queued group
	// repair is the alert that told of the first group's repair.
	repair alert
}

func (s *site) leaveLegacy() legacy {
	s.t.Helper()
	l := legacy{
		repaired: s.newGroup("app-repaired", https), paused: s.newGroup("app-paused", https), leased: s.newGroup("app-leased", https),
		alerted: s.newGroup("watched", https), queued: s.newGroup("app-queued", https),
	}
	s.publish("s3://"+s.ownBucket()+"/"+policyKey, firstReleasesPolicy)
	s.handle(s.event(scheduled))
	s.holdfast(0, "pause", l.paused.id, "--reason", "migration")
	s.holdfast(0, "allow", l.leased.id, "--protocol", "tcp", "--ports", "5005", "--from", debugger.From, "--for", "1h", "--reason", "debugging")
	for _, g := range []group{l.repaired, l.paused, l.leased, l.alerted} {
		s.handle(g.addWithEvent(debugger))
	}
	l.repair = s.page.expect("pause", "lease", "repair", "drift_opened", "drift_opened")[2]
	s.send(l.queued.addWithEvent(debugger))
	return l
}

// addWithEvent adds a rule, and gives the event that tells of it.
func (g group) addWithEvent(r rule) []byte {
	g.t.Helper()
	g.add(r)
	return g.eventOn(authorized, r)
}

// stillHolds ends the test unless an audit leaves the paused, the leased and the alerted group alone, and pages no one.
func (l legacy) stillHolds(s *site) {
	s.t.Helper()
	s.handle(s.event(scheduled))
	for _, g := range []group{l.paused, l.leased, l.alerted} {
		g.holds(https, debugger)
	}
	s.page.expect()
	now := ask[status.Status](s, 0, "status")
	equal(s.t, "pauses, leases and unsent alerts", []int{len(now.Pauses), len(now.Leases), now.UnsentAlerts}, []int{1, 1, 0})
	equal(s.t, "the paused and the leased group", []string{now.Pauses[0].Key, now.Leases[0].Key}, []string{l.paused.id, l.leased.id})
	equal(s.t, "the last audit", now.Audits[0].Status, "ok")
}

var (
	documentedCommand = regexp.MustCompile(`(?m)^ *terraform ([^#\n]+)`)
	plannedChange     = regexp.MustCompile(`(?m)^  # module\.holdfast\.(\S+) (?:will|must) be (\w+)`)
)

// switchTo moves the state and the inputs to another release's example, and runs the Terraform commands that
// docs/install.md gives for an upgrade. It also gives the resources that the plan names, by what happens to them.
func (tf tofu) switchTo(folder string) (next tofu, planned map[string][]string) {
	tf.t.Helper()
	next, planned = tofu{tf.site, folder, tf.endpoint}, map[string][]string{}
	for _, name := range []string{"terraform.tfstate", "terraform.tfvars"} {
		noError(tf.t, os.Rename(filepath.Join(tf.dir, tf.folder, name), filepath.Join(tf.dir, folder, name)))
	}
	_, section, _ := strings.Cut(string(try(os.ReadFile("../docs/install.md")).must(tf.t)), "\n## Upgrading\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, command := range documentedCommand.FindAllStringSubmatch(section, -1) {
		for _, change := range plannedChange.FindAllStringSubmatch(string(next.do(0, strings.Fields(command[1])...)), -1) {
			planned[change[2]] = append(planned[change[2]], change[1])
		}
	}
	tf.t.Logf("planned: %v", planned)
	for _, function := range []string{`aws_lambda_function.this["detect"]`, `aws_lambda_function.this["remediate"]`} {
		equal(tf.t, "the plan updates "+function, slices.Contains(planned["updated"], function), true)
	}
	next.loadExports()
	return next, planned
}

// exampleOutputs is what the first release's example gave, as far as it names something that must stay.
type exampleOutputs struct {
	Bucket    struct{ Value string }
	Topic     struct{ Value string } `json:"topic_arn"`
	Functions struct {
		Value map[string]struct {
			Name string
			Role string `json:"role_arn"`
		}
	}
}

// keeps ends the test unless the outputs and the command line's variables are what they were. There may be more of each.
func (tf tofu) keeps(outputs []byte, settings []string) {
	tf.t.Helper()
	now := tf.do(0, "output", "-json")
	equal(tf.t, "the outputs", decode[exampleOutputs](tf.t, now), decode[exampleOutputs](tf.t, outputs))
	lost := decode[map[string]struct{}](tf.t, outputs)
	for name := range decode[map[string]struct{}](tf.t, now) {
		delete(lost, name)
	}
	equal(tf.t, "outputs that are gone", lost, nil)
	isKept := func(setting string) bool { return slices.Contains(tf.settings, setting) }
	equal(tf.t, "variables that have changed", slices.DeleteFunc(settings, isKept), nil)
}

// takeAllAndDropTrigger empties a queue, and then makes it anew. Moto tries to run the trigger's function for each
// message that is sent, and goes on doing so after the trigger is deleted.
func (q queue) takeAllAndDropTrigger() []events.SQSMessage {
	q.t.Helper()
	messages, attributes := q.takeAll(), map[string]string{}
	for _, name := range []types.QueueAttributeName{"FifoQueue", "RedrivePolicy", "SqsManagedSseEnabled", "VisibilityTimeout"} {
		if value := q.attribute(name); value != "" {
			attributes[string(name)] = value
		}
	}
	try(q.api.DeleteQueue(q.t.Context(), &sqs.DeleteQueueInput{QueueUrl: &q.url})).must(q.t)
	try(q.api.CreateQueue(q.t.Context(), &sqs.CreateQueueInput{QueueName: new(path.Base(q.url)), Attributes: attributes})).must(q.t)
	return messages
}

func TestAnUpgradeFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	oldPrograms, newPrograms := s.checkOutFirstRelease(), s.bin
	s.bin = oldPrograms
	s.write(oldCheckout+"/infra/moto_override.tf", motoOverride)
	old := s.installExample(oldCheckout + "/" + oneAccountExample)
	left := s.leaveLegacy()
	old.do(0, "apply", "-auto-approve") // adds the triggers, so that the upgrade meets the whole module
	outputs, settings, records := old.do(0, "output", "-json"), s.settings, ask[journal](s, 0, "history").Records
	policyVersion := ask[drift.Report](s, 2, "check").PolicyVersion

	s.bin = newPrograms
	equal(t, "the new check", ask[drift.Report](s, 2, "check").Summary.Drifted, 3)
	s.unpackModule()
	s.write("infra/moto_override.tf", motoOverride)
	upgraded, planned := old.switchTo(oneAccountExample)
	equal(t, "what the upgrade does", slices.Sorted(maps.Keys(planned)), []string{"created", "updated"})
	upgraded.do(noChange, "plan", "-detailed-exitcode")
	upgraded.keeps(outputs, settings)
	equal(t, "doctor", s.ailing(), []string{"trail"})
	equal(t, "the policy", ask[drift.Report](s, 2, "check").PolicyVersion, policyVersion)
	equal(t, "the journal", idsOf(ask[journal](s, 0, "history").Records), idsOf(records))

	repairs, looks := s.repairs.takeAllAndDropTrigger(), s.work.takeAllAndDropTrigger()
	equal(t, "the repairs and the second looks that were waiting", []int{len(repairs), len(looks)}, []int{1, 1})
	upgraded.startFunctions()
	left.queued.holds(https, debugger)
	equal(t, "failed messages", slices.Concat(deliver(t, s.remediate, repairs...), deliver(t, s.detect, looks...)), nil)
	left.queued.holds(https)
	s.page.expect("repair")
	left.stillHolds(s)
	left.isInEvidence(s)

	// With alarms on, the upgrade's own apply starts this audit. Here it would have taken the waiting messages' work.
	audits := upgraded.applyWithAudit()
	equal(t, "audits that the apply started", len(audits), 1)
	equal(t, "the paused and the alerted group, which it finds drifted", audits[0].Summary.Drifted, 2)
	left.stillHolds(s)

	s.holdfast(0, append(left.repair.undoCommand(t), "--yes")...)
	left.repaired.holds(https, debugger)
	fresh := s.newGroup("app-fresh", https)
	s.handle(fresh.addWithEvent(openSSH))
	fresh.holds(https)
	newRepair := s.page.expect("undo", "repair")[1]

	s.send(left.queued.addWithEvent(openSSH))
	s.bin = oldPrograms
	downgraded, planned := upgraded.switchTo(old.folder)
	equal(t, "what going back destroys", slices.Concat(planned["destroyed"], planned["replaced"]),
		[]string{"aws_lambda_invocation.first_audit[0]", "terraform_data.covered_since"})
	downgraded.startFunctions()
	s.settle()
	left.queued.holds(https)
	s.page.expect("repair")
	left.stillHolds(s)
	s.holdfast(0, append(newRepair.undoCommand(t), "--yes")...)
	fresh.holds(https, openSSH)
	equal(t, "repairs that the old history lists", len(ask[journal](s, 0, "history").of(drift.Repair)), 4)
}

func idsOf(records []drift.Record) (ids []string) {
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids
}

func (l legacy) isInEvidence(s *site) {
	s.t.Helper()
	type exposure struct {
		drift.Target
		Ending, Repair string
	}
	endings := map[string]string{}
	for _, e := range ask[struct{ Exposures []exposure }](s, 0, "evidence", "--since", "1d").Exposures {
		if endings[e.Key] += e.Ending; e.Key == l.repaired.id {
			equal(s.t, "the repair that ended the exposure", e.Repair, l.repair.Alert.Record)
		}
	}
	equal(s.t, "how the exposures ended", endings, map[string]string{
		l.repaired.id: "repaired", l.queued.id: "repaired", l.paused.id: "open", l.leased.id: "open", l.alerted.id: "open",
	})
}
