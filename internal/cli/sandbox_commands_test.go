package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/shell"

	"holdfast/internal/policy"
	"holdfast/internal/ruleset"
	"holdfast/internal/ruleset/ruletest"
	"holdfast/internal/sandbox"
	"holdfast/internal/sandbox/stack"
)

type script = *testscript.TestScript

// Rules are written as ruletest reads them, such as 'tcp/22 < 0.0.0.0/0'.
var scriptCommands = map[string]func(*installation, script, []string){
	// exits STATUS holdfast ARGS runs the command on the sandbox.
	"exits":   func(in *installation, ts script, args []string) { in.run(ts, number(ts, args[0]), args[2:]) },
	"answer":  (*installation).answer,
	"json":    (*installation).json,
	"capture": (*installation).capture,
	"sarif":   (*installation).sarif,

	// group ID NAME RULES and profile NAME ROLE [OTHER-ROLE...] make what has always been there.
	"group": func(in *installation, _ script, args []string) {
		in.EC2.Seed(sandbox.Group{ID: args[0], Name: args[1], Rules: ruletest.Permissions(args[2])})
	},
	"profile": func(in *installation, _ script, args []string) {
		in.IAM.Roles = append(in.IAM.Roles, args[1:]...)
		in.IAM.Seed(sandbox.Profile{Name: args[0], Role: args[1]})
	},
	"instance": (*installation).instance,
	// policy FILE puts the policy in S3 with no event, and policy-event sends the event for what is there.
	"policy": func(in *installation, ts script, args []string) { in.SetPolicy(ts.ReadFile(args[0])) },
	"policy-event": func(in *installation, _ script, _ []string) {
		in.Publish(string(in.Bucket.Under("policies/")[0]))
	},
	// tfstate ADDRESS FILE puts a Terraform state in S3.
	"tfstate": (*installation).tfstate,
	// absent TEXT checks that no policy, source or record in the bucket holds the text, packed or not.
	"replace": (*installation).replace,
	"absent":  (*installation).absent,
	"console": (*installation).console,
	// edit ID FROM TO changes a rule in place, so that it keeps its ID.
	"edit": func(in *installation, ts script, args []string) {
		ts.Check(in.EC2.As(sandbox.Caller{Role: "admin"}).Change(args[0], ruletest.Rule(args[1]), ruletest.Permission(args[2])))
	},
	"fail": (*installation).fail,
	"run": func(in *installation, ts script, args []string) {
		length, err := time.ParseDuration(args[0])
		ts.Check(err)
		in.Run(context.Background(), length)
	},
	"audit": func(in *installation, _ script, _ []string) {
		in.Schedule()
		in.Run(context.Background(), 2*time.Minute)
	},

	"rules": (*installation).rules,
	// calls NAME N checks the count, as sandbox.World.Calls has it, since the last reset-calls.
	"calls": func(in *installation, ts script, args []string) {
		got := in.Calls(args[0])
		if args[0] == "connect" {
			got = in.connects
		}
		if got != number(ts, args[1]) {
			ts.Fatalf("%d calls of %s", got, args[0])
		}
	},
	"reset-calls": func(in *installation, _ script, _ []string) { in.ResetCalls() },
	"alerts":      (*installation).alerts,
	"open-alert":  (*installation).openAlert,
	"plain":       (*installation).plain,
	"suggested":   (*installation).suggested,
}

// console [ROLE] add|remove ID RULE is an edit, with its event.
func (in *installation) console(ts script, args []string) {
	caller := sandbox.Caller{Role: "admin", Session: "bob", Console: true, Direct: true}
	if len(args) == 4 {
		caller, args = sandbox.Caller{Role: args[0], Session: "ci", Direct: true}, args[1:]
	}
	if rule := ruletest.Permission(args[2]); args[0] == "add" {
		ts.Check(in.EC2.As(caller).Add(args[1], rule))
	} else {
		ts.Check(in.EC2.As(caller).Remove(args[1], rule.Rule))
	}
}

func (in *installation) tfstate(ts script, args []string) {
	in.SetState(args[0], []byte(ts.ReadFile(args[1])))
}

func (in *installation) absent(ts script, args []string) {
	for _, data := range slices.Concat(in.Bucket.Under("policies/"), in.Bucket.Under(stack.StatePrefix)) {
		object, err := policy.ReadObject("object", int64(len(data)), bytes.NewReader(data))
		ts.Check(err)
		for _, file := range object.Files {
			if bytes.Contains(file.Data, []byte(args[0])) {
				ts.Fatalf("the bucket holds %s", file.Data)
			}
		}
	}
}

// fail NAME CODE [KEY] refuses every call of that name or service, or those for one object.
// With no arguments, all calls work again.
func (in *installation) fail(_ script, args []string) {
	in.Before = func(call sandbox.Call) error {
		if len(args) > 0 && (args[0] == call.Name || args[0] == call.Service) && (len(args) == 2 || args[2] == call.Resource) {
			return sandbox.Error(args[1])
		}
		return nil
	}
}

// answer TEXT [COMMAND...] types the next command's answer, after a script command that runs while it asks.
func (in *installation) answer(ts script, args []string) {
	in.stdin = strings.NewReader(args[0] + "\n")
	if len(args) > 1 {
		meanwhile := map[string]func(script, []string){
			"console": in.console, "tfstate": in.tfstate, "policy": func(ts script, args []string) { in.SetPolicy(ts.ReadFile(args[0])) },
		}
		in.stdin = io.MultiReader(onRead(func() { meanwhile[args[1]](ts, args[2:]) }), in.stdin)
	}
}

type onRead func()

func (f onRead) Read([]byte) (int, error) { f(); return 0, io.EOF }

// rules ID RULES checks a group's true rules, in any order.
func (in *installation) rules(ts script, args []string) {
	text := func(rules []ruleset.Permission) string {
		return ruletest.Text(slices.SortedFunc(slices.Values(rules), ruleset.ComparePermissions)...)
	}
	if got := text(in.EC2.Group(args[0]).Rules); got != text(ruletest.Permissions(args[1])) {
		ts.Fatalf("%s has %q", args[0], got)
	}
}

// json PATH VALUE... checks that stdout is one JSON document with those values. In a path, # is a list's length.
func (*installation) json(ts script, args []string) {
	var document any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	for pair := range slices.Chunk(args, 2) {
		value := document
		for step := range strings.SplitSeq(pair[0], ".") {
			list, isList := value.([]any)
			switch object, _ := value.(map[string]any); {
			case isList && step == "#":
				value = len(list)
			case isList && number(ts, step) < len(list):
				value = list[number(ts, step)]
			default:
				value = object[step]
			}
		}
		if fmt.Sprint(value) != pair[1] {
			ts.Fatalf("%s is %v, want %s", pair[0], value, pair[1])
		}
	}
}

func submatch(ts script, pattern, text string) string {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		ts.Fatalf("no match for %s in:\n%s", pattern, text)
	}
	return match[1]
}

// replace GLOB OLD NEW edits files whose names or values only the run can tell.
func (*installation) replace(ts script, args []string) {
	paths, err := filepath.Glob(ts.MkAbs(args[0]))
	if err != nil || len(paths) == 0 {
		ts.Fatalf("no file matches %s: %v", args[0], err)
	}
	for _, path := range paths {
		ts.Check(os.WriteFile(path, []byte(strings.ReplaceAll(ts.ReadFile(path), args[1], args[2])), 0o600))
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in stdout.
func (*installation) capture(ts script, args []string) {
	ts.Setenv(args[0], submatch(ts, args[1], ts.ReadFile("stdout")))
}

func (in *installation) emails(ts script) (emails []string) {
	for _, message := range in.Topic.Published() {
		var bodies struct{ Email string }
		ts.Check(json.Unmarshal([]byte(*message.Message), &bodies))
		emails = append(emails, bodies.Email)
	}
	return emails
}

// alerts N checks how many alerts are new, and prints them as e-mail has them.
func (in *installation) alerts(ts script, args []string) {
	fresh := in.emails(ts)[in.seenAlerts:]
	in.seenAlerts += len(fresh)
	_, err := io.WriteString(ts.Stdout(), strings.Join(fresh, "\n"))
	if ts.Check(err); len(fresh) != number(ts, args[0]) {
		ts.Fatalf("%d new alerts", len(fresh))
	}
}

// open-alert TEXT chooses, for suggested, the latest alert that holds the text.
func (in *installation) openAlert(ts script, args []string) {
	for _, email := range slices.Backward(in.emails(ts)) {
		if strings.Contains(email, args[0]) {
			in.openedAlert = email
			return
		}
	}
	ts.Fatalf("no such alert among:\n%s", strings.Join(in.emails(ts), "\n"))
}

// plain checks that $HOSTILE has not acted on stdout or stderr.
func (*installation) plain(ts script, _ []string) {
	if output := ts.ReadFile("stdout") + ts.ReadFile("stderr"); strings.ContainsAny(output, "\x1b\u202e") || strings.Contains(output, "\nforged") {
		ts.Fatalf("users' text is not escaped in %q", output)
	}
}

// suggested STATUS PURPOSE runs the command that the open alert gives for the purpose, as a shell splits it,
// on a machine where no HOLDFAST_ variable is set. It answers yes.
func (in *installation) suggested(ts script, args []string) {
	line := submatch(ts, regexp.QuoteMeta(args[1])+`.*:\n\s*(holdfast .*)`, in.openedAlert)
	words, err := shell.Fields(line, ts.Getenv)
	ts.Check(err)
	for _, name := range []string{"HOLDFAST_STATE", "HOLDFAST_POLICIES", "HOLDFAST_TOPIC_ARN"} {
		defer ts.Setenv(name, ts.Getenv(name))
		ts.Setenv(name, "")
	}
	ts.Logf("%s", line)
	in.stdin = strings.NewReader("y\n")
	in.run(ts, number(ts, args[0]), words[1:])
}
