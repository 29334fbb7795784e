package manual

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestEveryReferenceResolves(t *testing.T) {
	for _, reference := range brokenReferences(t, os.DirFS("../..")) {
		t.Error(reference)
	}
}

func TestBrokenReferencesAreFound(t *testing.T) {
	const page = "docs" + "/a.md" // split, so that this file does not name a page that the real repository lacks
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	got := brokenReferences(t, fstest.MapFS{
		"Makefile": file("build: ## Build\n"),
		"README.md": file("[good](" + page + "#the-fix-command-1) [out](https://example.com/b.md) `[code](b.md)` `make build`\n\n" +
			"| a |\n|---|\n| [bad](" + page + "#fix) ![bad](b.png) |\n\n```sh\nmake build ship SEEDS=5    # make sure\n```\n"),
		page:      file("# The `fix` command?\n## The fix command\n[good](../Makefile) [good](#the-fix-command) [bad](#other)"),
		"main.tf": file("# See " + page + "#gone, " + page + " and https://example.com/" + page + "#theirs."),
	})
	want := []string{
		"README.md: no such heading: " + page + "#fix", "README.md: no such file: b.png", "README.md: no such make target: ship",
		page + ": no such heading: #other", "main.tf: no such heading: " + page + "#gone",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

var (
	pageInSource = regexp.MustCompile(`(?:^|[^\w/]|\.\./)(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
	makeCommand  = regexp.MustCompile(`(?m)(?:^|\$ |&& )make((?: [\w=-]+)+)`)
)

// references checks what one repository's files name, and collects what is not there.
type references struct {
	repository fs.FS
	anchors    map[string][]string
	makefile   string
	broken     []string
}

func brokenReferences(t *testing.T, repository fs.FS) []string {
	t.Helper()
	pages, err := Pages(repository)
	if err != nil {
		t.Fatal(err)
	}
	sources, err := Files(repository, ".go", ".tf", ".hcl", ".yaml", ".yml", ".json", ".py", ".sh")
	if err != nil {
		t.Fatal(err)
	}
	r := references{repository: repository, anchors: map[string][]string{}, makefile: "\n" + fileText(t, repository, "Makefile")}
	for _, page := range pages {
		r.anchors[page.Path] = page.Anchors
	}
	for _, page := range pages {
		for _, link := range page.Links {
			r.checkLink(page.Path, path.Dir(page.Path), link)
		}
		r.checkMakeTargets(page)
	}
	for _, source := range sources {
		for _, match := range pageInSource.FindAllStringSubmatch(fileText(t, repository, source), -1) {
			r.checkLink(source, ".", match[1])
		}
	}
	return r.broken
}

func (r *references) checkLink(file, folder, link string) {
	address, err := url.Parse(link)
	if err != nil {
		r.broken = append(r.broken, file+": "+err.Error())
		return
	}
	if address.IsAbs() {
		return
	}
	target := file
	if address.Path != "" {
		target = path.Join(folder, address.Path)
	}
	if _, err := fs.Stat(r.repository, target); err != nil {
		r.broken = append(r.broken, file+": no such file: "+link)
	} else if address.Fragment != "" && !slices.Contains(r.anchors[target], address.Fragment) {
		r.broken = append(r.broken, file+": no such heading: "+link)
	}
}

func (r *references) checkMakeTargets(page Page) {
	code := slices.Clone(page.Spans)
	for _, block := range page.Blocks {
		for _, step := range block.Steps() {
			code = append(code, step.Script)
		}
	}
	for _, match := range makeCommand.FindAllStringSubmatch(strings.Join(code, "\n"), -1) {
		for word := range strings.FieldsSeq(match[1]) {
			isTarget := !strings.Contains(word, "=") && !strings.HasPrefix(word, "-")
			if isTarget && !strings.Contains(r.makefile, "\n"+word+":") {
				r.broken = append(r.broken, page.Path+": no such make target: "+word)
			}
		}
	}
}
