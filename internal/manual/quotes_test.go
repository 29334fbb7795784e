package manual

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// People look up a hold by the words of its alert, so a reworded message must not leave the table behind.
func TestQuotedReasonsStandInTheCode(t *testing.T) {
	repository := os.DirFS("../..")
	_, section, _ := strings.Cut(fileText(t, repository, "docs/safety.md"), "\n## Why wasn't this repaired?\n")
	section, _, _ = strings.Cut(section, "\n#")
	firstCells := regexp.MustCompile(`(?m)^\|[^|]+`).FindAllString(section, -1)
	quotes := regexp.MustCompile(`"[^"]+"`).FindAllString(strings.Join(firstCells, ""), -1)
	if len(quotes) == 0 {
		t.Fatal("the table quotes no message")
	}
	code := productCode(t, repository)
	for _, quote := range quotes {
		for part := range strings.SplitSeq(quote, "…") {
			if part = strings.Trim(part, `" `); !strings.Contains(code, part) {
				t.Errorf("docs/safety.md quotes %s, but no message has %q", quote, part)
			}
		}
	}
}

// productCode is all the Go code but the tests and the comments.
func productCode(t *testing.T, repository fs.FS) string {
	t.Helper()
	names, err := Files(repository, ".go")
	if err != nil {
		t.Fatal(err)
	}
	var code strings.Builder
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") {
			code.WriteString(fileText(t, repository, name))
		}
	}
	return regexp.MustCompile(`(?m)(^|\s)// .*`).ReplaceAllString(code.String(), "")
}

func fileText(t *testing.T, repository fs.FS, name string) string {
	t.Helper()
	data, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
