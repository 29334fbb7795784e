package cli_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"holdfast/internal/cli"
	"holdfast/internal/manual"
	"holdfast/internal/sandbox/stack"
)

// exampleWords and exampleValues say what a reader would type for the docs' placeholders and sample values: the
// first by the word, and the second by the flag before a placeholder. testdata/manual.txtar sets the variables.
var (
	exampleWords = map[string]string{
		"ID": "sg-0a1b2c3d4e5f60718", "sg-33728a250394caa1d": "sg-0a1b2c3d4e5f60718", "COMMAND": "check", "SHELL": "bash",
		"RECORD": "$RECORD", "r-2": "$RECORD", "3f9a1c0d": "$VERSION",
		"2026-10-01":           "2026-01-01", // the sandbox's clock starts in January
		"s3://holdfast/state/": installedState, "s3://BUCKET/state/": installedState,
	}
	exampleValues = map[string]string{
		"--account": stack.Account, "--region": stack.Region, "--for": "1h", "--since": "7d", "--reason": "why",
		"--policy-version": "$VERSION",
	}
	placeholder = regexp.MustCompile(`\b[A-Z]+\b`)
)

func documentedCommands(t *testing.T) (all []manual.Command) {
	t.Helper()
	pages, err := manual.Pages(os.DirFS("../.."))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		commands, err := page.Commands("HOLDFAST_POLICIES="+installedPolicy, "HOLDFAST_STATE="+installedState)
		if err != nil {
			t.Error(err)
		}
		all = append(all, commands...)
	}
	for _, command := range all {
		for i, word := range command.Args {
			if i > 0 && placeholder.MatchString(word) && exampleValues[command.Args[i-1]] != "" {
				command.Args[i] = exampleValues[command.Args[i-1]]
			} else if example, known := exampleWords[word]; known {
				command.Args[i] = example
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("no command was found in the docs")
	}
	return all
}

func parse(command manual.Command) error {
	cmd, rest, err := cli.Tree().Find(command.Args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	if command.InSentence && cmd.Flags().NArg() == 0 {
		return nil
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestDocumentedCommandsParse(t *testing.T) {
	for _, command := range documentedCommands(t) {
		if err := parse(command); err != nil {
			t.Errorf("%s: holdfast %s: %v", command.Place, strings.Join(command.Args, " "), err)
		}
	}
	for _, wrong := range []string{"chekc", "check --polices a", "status now", "allow", "history --limit many"} {
		if parse(manual.Command{Args: strings.Fields(wrong)}) == nil {
			t.Errorf("holdfast %s was accepted", wrong)
		}
	}
}

// runnable leaves out doctor, which needs the module (e2e runs it), and sentences that give only a command's name or form.
func runnable(command manual.Command) bool {
	isUnfilled := func(word string) bool { return placeholder.MatchString(word) && !strings.HasPrefix(word, "$") }
	isWhole := len(command.Args) > 1 && !slices.ContainsFunc(command.Args, isUnfilled)
	return !slices.Contains(command.Args, "doctor") && (isWhole || !command.InSentence)
}

// TestDocumentedCommandsRun gives each command a fresh copy of the installation and the files in testdata/manual.txtar.
func TestDocumentedCommandsRun(t *testing.T) {
	example, err := txtar.ParseFile("testdata/manual.txtar")
	if err != nil {
		t.Fatal(err)
	}
	script := filepath.Join(t.TempDir(), "example.txtar")
	example.Comment = slices.Concat(example.Comment, []byte("documented-command\n"))
	if err := os.WriteFile(script, txtar.Format(example), 0o600); err != nil {
		t.Fatal(err)
	}
	repository, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	setup := func(env *testscript.Env) error {
		copyIn := func(folder string) error {
			return os.CopyFS(filepath.Join(env.WorkDir, folder), os.DirFS(filepath.Join(repository, folder)))
		}
		return errors.Join(install(env), copyIn("policies"), copyIn("events"))
	}
	for _, command := range documentedCommands(t) {
		if !runnable(command) {
			continue
		}
		t.Run(command.Place, func(t *testing.T) {
			commands := sandboxCommands()
			commands["documented-command"] = func(ts *testscript.TestScript, _ bool, _ []string) { runDocumented(t, ts, command) }
			testscript.RunT(oneAtATime{t}, testscript.Params{Files: []string{script}, Cmds: commands, Setup: setup})
		})
	}
}

// runDocumented fails on an error, unless the page shows that very error.
func runDocumented(t *testing.T, ts *testscript.TestScript, command manual.Command) {
	args := slices.Clone(command.Args)
	for i, word := range args {
		args[i] = os.Expand(word, ts.Getenv)
	}
	in := ts.Value(installationKey{}).(*installation)
	in.stdin = strings.NewReader("y\n")
	// "-" reads the process's own standard input, so the file that would be piped takes its place.
	if piped := slices.Index(args, "-"); piped > 0 {
		args[piped] = ts.MkAbs(map[string]string{"--terraform-plan": "plan.json", "--terraform": "terraform.tfstate"}[args[piped-1]])
	}
	folder := "."
	if slices.Contains(args, "storefront") { // the team's ./policies is not the root's
		folder = "storefront"
	}
	t.Chdir(ts.MkAbs(folder))
	var output strings.Builder
	host := in.host(ts)
	host.Stdout, host.Stderr = &output, &output
	if cli.Run(t.Context(), host, args) == 1 && !command.Step.Shows(output.String()) {
		ts.Fatalf("holdfast %s failed:\n%s", strings.Join(args, " "), &output)
	}
}

// oneAtATime keeps scripts from running in parallel, since each changes the process's working directory.
type oneAtATime struct{ *testing.T }

func (oneAtATime) Parallel()                              {}
func (oneAtATime) Verbose() bool                          { return false }
func (o oneAtATime) Run(_ string, run func(testscript.T)) { run(o) }
