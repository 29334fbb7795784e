package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"holdfast/internal/alert"
	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/render"
)

// terminal talks to the person who runs the command: hints, questions and progress, all on standard error.
type terminal struct {
	stdin  io.Reader
	stderr io.Writer
	getenv func(string) string
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (t *terminal) style(stream io.Writer) render.Style {
	return render.Style{Color: isTerminal(stream) && t.getenv("NO_COLOR") == "" && t.getenv("TERM") != "dumb"}
}

// hint writes one line to standard error. It keeps users' text from acting on the terminal.
func (t *terminal) hint(format string, args ...any) {
	_, _ = fmt.Fprintln(t.stderr, render.Safe(fmt.Sprintf(format, args...)))
}

// hintAtImports says how to keep the next apply from failing on the rules that a repair has restored.
func (t *terminal) hintAtImports(repaired *drift.Resource) {
	steps := alert.ImportSteps(repaired)
	for _, line := range steps {
		t.hint("%s", line)
	}
	if len(steps) > 0 {
		t.hint("A resource can have only one import block, so replace any earlier one. You can delete it after the apply.")
	}
}

// mostHints keeps a source with thousands of stray entries from pushing the report off the screen.
const mostHints = 10

func (t *terminal) hintSome(lines []string, noun string) {
	for _, line := range lines[:min(len(lines), mostHints)] {
		t.hint("%s", line)
	}
	if rest := len(lines) - mostHints; rest > 0 {
		t.hint("And %s.", phrase.Count(rest, "more "+noun))
	}
}

// printError indents an error's further lines, so that none that comes from users' text can pass for another message.
// A fault that several regions or resources met is told once.
func (t *terminal) printError(err error) {
	prefix, said := "holdfast: ", map[string]bool{"": true}
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); !said[line] {
			t.hint("%s%s", prefix, line)
			prefix, said[line] = "  ", true
		}
	}
}

var errInterrupted = errors.New("interrupted, and nothing was changed")

// confirm asks, unless --yes has answered. No answer at all is an error, so that a script never seems to succeed.
func (t *terminal) confirm(ctx context.Context, yes bool, question string) (bool, error) {
	if yes {
		return true, nil
	}
	_, _ = fmt.Fprintf(t.stderr, "\n%s [y/N] ", render.Safe(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(t.stdin).ReadString('\n')
		answers <- line
	}()
	select {
	case <-ctx.Done():
		t.hint("")
		return false, errInterrupted
	case line := <-answers:
		if line == "" || !isTerminal(t.stdin) { // nothing has echoed the end of the line
			t.hint("")
		}
		if line == "" {
			return false, errors.New("there was no answer, so nothing was changed; give --yes to go ahead without the question")
		}
		answer := strings.ToLower(strings.TrimSpace(line))
		if answer != "y" && answer != "yes" {
			t.hint("Nothing was changed.")
		}
		return answer == "y" || answer == "yes", nil
	}
}

// progress shows a count on a terminal, and clears it when the last of total is done.
func (t *terminal) progress(what string, total int) (step func()) {
	if !isTerminal(t.stderr) || t.getenv("TERM") == "dumb" || total == 0 {
		return func() {}
	}
	var mutex sync.Mutex
	done := -1
	step = func() {
		mutex.Lock()
		defer mutex.Unlock()
		line := "\r\x1b[K"
		if done++; done < total {
			line += fmt.Sprintf("%s… %d of %d", what, done, total)
		}
		_, _ = io.WriteString(t.stderr, line)
	}
	step()
	return step
}
