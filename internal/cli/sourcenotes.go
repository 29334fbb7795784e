package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
	"holdfast/internal/policy"
)

// mostHints keeps a source with thousands of stray entries from pushing the report off the screen.
const mostHints = 10

func (a *app) hintSome(lines []string, noun string) {
	for _, line := range lines[:min(len(lines), mostHints)] {
		a.hint("%s", line)
	}
	if rest := len(lines) - mostHints; rest > 0 {
		a.hint("And %s.", phrase.Count(rest, "more "+noun))
	}
}

// tellOfSources hints at entries that have no effect, or less than they ask for. Its error names each broken source.
func (a *app) tellOfSources(current *policy.Policy, resources []drift.Resource, ids []string) error {
	if len(a.flags.terraform) > 0 {
		return a.tellOfStates(current.Loaded[0], resources, ids)
	}
	a.hintSome(sourceWarnings(current.Loaded), "warning")
	a.hintSome(ignoredEntries(resources), "such group")
	var trouble error
	for _, fault := range sourceFaults(current.Loaded) {
		trouble = errors.Join(trouble, errors.New(fault))
	}
	return trouble
}

// sourceWarnings names the source in each, since two teams' files can have the same name.
func sourceWarnings(sources []*policy.LoadedSource) (lines []string) {
	for _, source := range sources {
		for _, warning := range slices.Concat(source.Overreach, source.Warnings()) {
			lines = append(lines, "source "+source.Spec.Name+": "+warningLine(warning))
		}
	}
	return lines
}

func warningLine(warning policy.Problem) string {
	return fmt.Sprintf("%s: warning: %s", warning.Position, warning.Message)
}

func ignoredEntries(resources []drift.Resource) (lines []string) {
	for _, resource := range resources {
		for _, reason := range resource.Ignored {
			lines = append(lines, reason+".")
		}
	}
	return lines
}

// sourceFaults gives one line for each source that cannot be used, and for each such state.
func sourceFaults(sources []*policy.LoadedSource) (lines []string) {
	for _, source := range sources {
		if source.Err != nil {
			lines = append(lines, fmt.Sprintf("source %s cannot be used: %s", source.Spec.Name, firstLine(source.Err.Error())))
			continue
		}
		for _, problem := range source.Problems() {
			lines = append(lines, "source "+source.Spec.Name+": "+problem)
		}
	}
	return lines
}

func firstLine(text string) string {
	first, rest, more := strings.Cut(text, "\n")
	if more {
		return fmt.Sprintf("%s (and %d more)", first, 1+strings.Count(rest, "\n"))
	}
	return first
}

// addedWarnings gives the warnings that the sources add to the root's own, such as a rule that a guardrail denies.
func addedWarnings(root, whole *policy.Policy) policy.Problems {
	own := root.Warnings()
	return slices.DeleteFunc(whole.Warnings(), func(warning policy.Problem) bool { return slices.Contains(own, warning) })
}

func warningLines(warnings policy.Problems) []string {
	lines := make([]string, len(warnings))
	for i, warning := range warnings {
		lines[i] = warningLine(warning)
	}
	return lines
}
