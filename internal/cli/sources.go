package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/policysource"
)

// reportSourceProblems hints at entries that have no effect, or less than they ask for. Its error names each broken source.
func (l policyLoader) reportSourceProblems(current *policy.Policy, resources []drift.Resource, ids []string) error {
	if l.terraform.given() {
		return l.reportStateProblems(current, resources, ids)
	}
	l.term.hintSome(sourceWarnings(current.Loaded), "warning")
	l.term.hintSome(ignoredEntries(resources), "such group")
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

func warningLines(warnings policy.Problems) []string {
	lines := make([]string, len(warnings))
	for i, warning := range warnings {
		lines[i] = warningLine(warning)
	}
	return lines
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

// publishedSource gives one of the root's sources that a team publishes.
func publishedSource(root *policy.Policy, name string) (*policy.SourceSpec, error) {
	spec, err := root.SourceNamed(name)
	if err == nil && spec.IsFollowed() {
		return nil, fmt.Errorf("source %s cannot be published, since Holdfast reads its Terraform states directly (%s)", name, spec.At.FileLine())
	}
	return spec, err
}

// loadForPublishing refuses a mode above the source's too. The functions would lower it, and its team should know.
func loadForPublishing(root *policy.Policy, spec *policy.SourceSpec, files policy.Source) (*policy.LoadedSource, error) {
	source := policysource.LoadSource(root, spec, files)
	if len(source.Overreach) > 0 {
		return nil, source.Overreach
	}
	return source, source.Err
}
