package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Position is a place in a policy file. Line and column count from 1; 0 means the whole file.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// FileLine is the short form that findings use. A Terraform state has no lines.
func (p Position) FileLine() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.FileLine() + ":" + strconv.Itoa(p.Column)
}

// Problem is a mistake or a warning, in the author's words.
type Problem struct {
	Position
	Message string `json:"message"`
}

func (p Problem) String() string { return p.Position.String() + ": " + p.Message }

// Problems is the error for a policy that is not valid.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// These bound the work on a large file that is no policy at all.
const (
	maxProblems = 1000
	maxReports  = 100_000
)

// collector gathers problems, each once: a mistake under an anchor is met at each use.
type collector struct {
	seen map[Problem]bool
	// reports counts repeats too, so that a caller can tell whether a part of the walk found anything.
	reports int
	// overflow is where the first problem was that is left out.
	overflow *Position
}

func (c *collector) addf(at Position, format string, args ...any) {
	if c.reports++; c.full() {
		return
	}
	problem := Problem{at, fmt.Sprintf(format, args...)}
	switch {
	case c.seen == nil:
		c.seen = map[Problem]bool{problem: true}
	case c.reports > maxReports || len(c.seen) == maxProblems && !c.seen[problem]:
		c.overflow = new(problem.Position)
	default:
		c.seen[problem] = true
	}
}

func (c *collector) full() bool { return c.overflow != nil }

func (c *collector) sorted() Problems {
	problems := slices.SortedFunc(maps.Keys(c.seen), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	if c.full() {
		problems = append(problems, Problem{*c.overflow, "too many problems: the rest are left out"})
	}
	return problems
}

// suggestion is ` (did you mean "x"?)` for the known word that is nearest, or empty if none is near.
func suggestion(word string, known []string) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return ""
}

func nearest(word string, known []string) string {
	const longestWord, mostWords = 64, 1000
	if len(word) > longestWord || len(known) > mostWords {
		return ""
	}
	best, bestDistance := "", min(len(word)/2, 2+len(word)/8)+1
	for _, candidate := range known {
		if len(candidate) > longestWord {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

func oneOf[T ~string](what, text string, choices []T) (int, error) {
	words := make([]string, len(choices))
	for i, choice := range choices {
		if words[i] = string(choice); strings.EqualFold(text, words[i]) {
			return i, nil
		}
	}
	return 0, fmt.Errorf("unknown %s %q%s: use one of %s", what, text, suggestion(text, words), strings.Join(words, ", "))
}
