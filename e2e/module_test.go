//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"holdfast/e2e/rig"
	"holdfast/internal/doctor"
	"holdfast/internal/drift"
)

const oneAccountExample = "infra/examples/single-account"

// packModule makes a release's module archive in a folder, and gives its path.
func packModule(ctx context.Context, dir string) (string, error) {
	if out, err := exec.CommandContext(ctx, "make", "-C", "..", "module", "VERSION=e2e", "DIST="+dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("make module: %w\n%s", err, out)
	}
	return filepath.Join(dir, "holdfast-module_e2e.tar.gz"), nil
}

// unpackModule puts the files of the module's archive into the site's folder.
func (s *site) unpackModule() {
	s.t.Helper()
	s.run(0, rig.Env(s.moto), "tar", "-xzf", try(moduleArchive()).must(s.t))
}

// variables is a function's environment.
type variables map[string]string

func (v variables) list() (list []string) {
	for name, value := range v {
		list = append(list, name+"="+value)
	}
	return list
}

// deployed gives the variables that the provider read back from a function.
func (tf tofu) deployed(function string) variables {
	tf.t.Helper()
	type instance struct {
		Attributes struct {
			Name        string `json:"function_name"`
			Environment []struct{ Variables variables }
		}
	}
	type resource struct{ Instances []instance }
	state := try(os.ReadFile(filepath.Join(tf.dir, tf.folder, "terraform.tfstate"))).must(tf.t)
	for _, r := range decode[struct{ Resources []resource }](tf.t, state).Resources {
		for _, i := range r.Instances {
			if i.Attributes.Name == function && len(i.Attributes.Environment) == 1 {
				return i.Attributes.Environment[0].Variables
			}
		}
	}
	tf.t.Fatalf("the state holds no function %s", function)
	return nil
}

// installExample applies the one-account example in a folder, and runs the binaries with the variables that it gives them.
// It leaves out the triggers, since moto cannot run a function and fails any call that would have it try.
func (s *site) installExample(folder string) tofu {
	s.t.Helper()
	inputs := []string{fmt.Sprintf("region = %q", rig.Region), "create_alarms = false", "s3_path_style = true"}
	s.write(folder+"/terraform.tfvars", strings.Join(inputs, "\n"))
	tf := s.initTofu(folder)
	tf.do(0, "apply", "-auto-approve",
		"-exclude=module.holdfast.aws_lambda_event_source_mapping.queue", "-exclude=module.holdfast.aws_cloudwatch_event_target.detect")

	detect := tf.deployed("holdfast-detect")
	s.work, s.repairs = s.queueAt(detect["HOLDFAST_WORK_QUEUE_URL"]), s.queueAt(detect["HOLDFAST_REPAIR_QUEUE_URL"])
	s.topic = detect["HOLDFAST_TOPIC_ARN"]
	s.page = s.subscribe(s.topic, "on-call", "", "")
	tf.startFunctions()
	tf.loadExports()
	return tf
}

// startFunctions runs the site's binaries, which are built for this machine where the archive's are for Lambda's
// processor. They get the deployed variables, but with a shorter wait for the second look.
func (tf tofu) startFunctions() {
	tf.t.Helper()
	start := func(binary, function string) *rig.Function {
		settings := tf.deployed(function)
		settings["HOLDFAST_SECOND_LOOK"] = fmt.Sprintf("%ds", secondLookSeconds)
		return tf.start(binary, settings.list())
	}
	tf.detect, tf.remediate = start(tf.bin.Detect, "holdfast-detect"), start(tf.bin.Remediate, "holdfast-remediate")
}

// loadExports points the command line at the installation, as the eval line of docs/install.md does.
func (tf tofu) loadExports() {
	tf.t.Helper()
	exports := string(tf.do(0, "output", "-raw", "shell_exports"))
	tf.settings = strings.Fields(strings.NewReplacer("export ", "", "'", "").Replace(exports))
}

// applyWithAudit applies the whole module, and gives detect's answers to the apply's own invocations. Moto can run no
// function, so they go to one on the Lambda emulator. That one has no work queue, and so audits by itself.
func (tf tofu) applyWithAudit() (reports []drift.Report) {
	tf.t.Helper()
	settings := tf.deployed("holdfast-detect")
	delete(settings, "HOLDFAST_WORK_QUEUE_URL")
	detect := tf.start(tf.bin.Detect, settings.list())

	var answers [][]byte
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(try(url.Parse(tf.moto)).must(tf.t)))
	routes.HandleFunc("POST /2015-03-31/functions/holdfast-detect/invocations", func(w http.ResponseWriter, r *http.Request) {
		event, readErr := io.ReadAll(r.Body)
		answer, invokeErr := detect.Invoke(r.Context(), event)
		_, writeErr := w.Write(answer)
		if err := errors.Join(readErr, invokeErr, writeErr); err != nil {
			tf.t.Errorf("the apply's invocation of detect: %v", err)
		}
		answers = append(answers, answer)
	})
	server := httptest.NewServer(routes)
	defer server.Close()
	tf.endpoint = server.URL
	tf.do(0, "apply", "-auto-approve", "-var", "audit_on_apply=true")

	server.Close() // waits for the handlers
	for _, answer := range answers {
		reports = append(reports, decode[drift.Report](tf.t, answer))
	}
	return reports
}

// ailing runs doctor, and names the checks that are not ok. The trail is always one, since the example makes none by default.
func (s *site) ailing() (names []string) {
	s.t.Helper()
	for _, check := range ask[struct{ Checks []doctor.Check }](s, 1, "doctor").Checks {
		if check.Status != doctor.OK {
			names = append(names, check.Name)
		}
	}
	return names
}

// tap gives a queue that gets what a rule matches.
func (s *site) tap(rule string) queue {
	s.t.Helper()
	q := s.newQueue("tap")
	in := &eventbridge.PutTargetsInput{Rule: &rule, Targets: []types.Target{{Id: new("tap"), Arn: &q.arn}}}
	try(eventbridge.NewFromConfig(s.config).PutTargets(s.t.Context(), in)).must(s.t)
	return q
}

// untap lets the rule be deleted, which one with a target cannot be.
func (s *site) untap(rule string) {
	s.t.Helper()
	try(eventbridge.NewFromConfig(s.config).RemoveTargets(s.t.Context(), &eventbridge.RemoveTargetsInput{Rule: &rule, Ids: []string{"tap"}})).must(s.t)
}

func (s *site) putOnBus(event []byte) {
	s.t.Helper()
	parts := decode[struct {
		Source     string
		DetailType string `json:"detail-type"`
		Detail     json.RawMessage
	}](s.t, event)
	entry := types.PutEventsRequestEntry{Source: &parts.Source, DetailType: &parts.DetailType, Detail: new(string(parts.Detail))}
	out := try(eventbridge.NewFromConfig(s.config).PutEvents(s.t.Context(), &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{entry}})).must(s.t)
	equal(s.t, "events that the bus refused", out.FailedEntryCount, 0)
}

func TestTheModuleInstallsAWorkingHoldfast(t *testing.T) {
	t.Parallel()
	s := emptySite(t)
	s.unpackModule()
	tf := s.installExample(oneAccountExample)
	matched := s.tap("holdfast-changes")
	web := s.newGroup("web", https, vpnSSH)
	edit := func(offender rule) drift.Report {
		web.add(offender)
		s.putOnBus(s.event(authorized, "AuthorizeSecurityGroupIngress", "DescribeSecurityGroups"))
		s.putOnBus(web.event(authorized))
		events := matched.takeAll()
		equal(t, "events that the rule matched", len(events), 1)
		return s.send([]byte(events[0].Body))
	}

	equal(t, "under the starter policy", edit(openSSH).Summary, drift.Summary{Drifted: 1})
	s.settle()
	s.page.expect("drift_opened")
	equal(t, "a new installation's writes", s.writes(), nil)

	version := s.publish(tf.deployed("holdfast-detect")["HOLDFAST_POLICIES"], webPolicy)
	edit(debugger)
	s.settle()
	web.holds(https, vpnSSH)
	s.page.expect("repair")

	equal(t, "doctor without the triggers", s.ailing(), []string{"audit rule", "policy rule", "receiving rule", "trail", "changes rule"})
	s.untap("holdfast-changes")
	audits := tf.applyWithAudit()
	equal(t, "audits that the apply started", len(audits), 1)
	equal(t, "groups that it found clean", audits[0].Summary.Clean, ask[drift.Report](s, 0, "check").Summary.Clean)
	equal(t, "the policy that it went by", audits[0].PolicyVersion, version)
	equal(t, "doctor on the whole module", s.ailing(), []string{"trail"})

	// Uninstalling, as docs/install.md gives it. The queues are let go too, since the provider waits minutes on deleting them.
	tf.do(0, "state", "rm", "module.holdfast.aws_s3_object.starter_policy",
		"module.holdfast.aws_sqs_queue.this", "module.holdfast.aws_sqs_queue.dead", "module.holdfast.aws_sqs_queue_policy.undelivered_events")
	tf.do(0, "destroy", "-auto-approve")
	web.holds(https, vpnSSH)
	equal(t, "repairs in the journal after the destroy", len(ask[journal](s, 0, "history").of(drift.Repair)), 1)
	equal(t, "the policy after the destroy", ask[drift.Report](s, 0, "check").PolicyVersion, version)
}
