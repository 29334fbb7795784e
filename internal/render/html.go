package render

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // the page's template, style sheet and script
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
)

var (
	//go:embed page/report.html
	pageHTML string
	//go:embed page/report.css
	pageCSS string
	//go:embed page/report.js
	pageJS string
)

// page is what the template shows.
type page struct {
	drift.Report
	Verdict, Generated, Scope string
	Totals                    []total
	Coverage                  []share
	Exposure                  exposure
	Entries                   []*entry
	// Security is the content security policy, which lets only the page's own style and script run.
	Security string
	CSS      template.CSS
	JS       template.JS
}

// entry is a resource on the page.
type entry struct {
	*drift.Resource
	Anchor string
}

// share is a stretch of the coverage bar, in percent.
type share struct {
	Name, Meaning string
	Count         int
	// Drifted counts the unmanaged ones that break a guardrail, which the totals call drifted.
	Drifted     int
	From, Width float64
}

// HTML writes the report as one page that needs nothing else and makes no requests.
func HTML(w io.Writer, report drift.Report, generated time.Time) error {
	layout, err := template.New("report").Funcs(template.FuncMap{
		"safe": Safe, "count": phrase.Count, "address": address, "notable": notable, "gist": gist, "liveRules": liveRules,
		"sign": phrase.Sign, "subject": phrase.Subject, "where": phrase.Where, "fault": phrase.Fault, "described": phrase.Described,
		"suppression": phrase.Suppression, "batches": phrase.Batches, "actor": phrase.Actor, "attached": phrase.Attached,
	}).Parse(pageHTML)
	if err != nil {
		return fmt.Errorf("reading the page's template: %w", err)
	}
	p := page{
		Report: report, Verdict: phrase.Capital(verdict(report)), Generated: drift.Stamp(generated), Scope: scopeOf(report),
		Totals: totals(report.Summary), Coverage: coverage(report),
		CSS: template.CSS(pageCSS), JS: template.JS(pageJS), //nolint:gosec // both are embedded files
		Security: "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hash(pageCSS) + "; script-src " + hash(pageJS),
	}
	for i, resource := range byUrgency(report) {
		p.Entries = append(p.Entries, &entry{resource, fmt.Sprint("r", i)})
	}
	p.Exposure = picture(p.Entries)
	// The template makes a write of every few bytes.
	out := bufio.NewWriter(w)
	if err := layout.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func scopeOf(report drift.Report) string {
	accounts, regions := map[string]bool{}, map[string]bool{}
	for _, r := range report.Resources {
		accounts[r.Account], regions[r.Region] = true, true
	}
	delete(regions, drift.Global)
	delete(regions, phrase.UnknownRegion)
	name := func(set map[string]bool, noun string) string {
		const most = 3
		if len(set) > most {
			return phrase.Count(len(set), noun)
		}
		return phrase.Join(", ", slices.Sorted(maps.Keys(set))...)
	}
	return phrase.Join(" · ", name(accounts, "account"), name(regions, "region"))
}

// coverage counts a group without an entry as unmanaged even where it breaks a guardrail, unlike the statuses.
func coverage(report drift.Report) []share {
	shares := []share{{Name: "managed", Meaning: "an entry governs it"}, {Name: "unmanaged", Meaning: "only guardrails apply"}, {Name: "unknown", Meaning: "no verdict"}}
	for _, r := range report.Resources {
		switch {
		case r.Status == drift.Unknown:
			shares[2].Count++
		case r.Managed:
			shares[0].Count++
		default:
			shares[1].Count++
			if r.Status == drift.Drifted {
				shares[1].Drifted++
			}
		}
	}
	from := 0.0
	for i := range shares {
		shares[i].From, shares[i].Width = from, 100*float64(shares[i].Count)/float64(max(len(report.Resources), 1))
		from += shares[i].Width
	}
	return shares
}

// gist is what a closed entry says of itself.
func gist(r *drift.Resource) string {
	switch {
	case len(r.Findings) > 1:
		return fmt.Sprintf("%s, and %d more", phrase.Headline(r.Kind, phrase.Worst(r.Findings), r.Status == drift.Repaired), len(r.Findings)-1)
	case len(r.Findings) == 1:
		return phrase.Headline(r.Kind, r.Findings[0], r.Status == drift.Repaired)
	case r.Status == drift.Unknown:
		return "Could not be checked"
	case len(r.Suppressed) > 0:
		return phrase.Count(len(r.Suppressed), "suppressed rule")
	}
	return ""
}

// liveRules is one text, because an element for each rule would make a large page slow.
func liveRules(r *drift.Resource) string {
	lines := make([]string, len(r.Live.Rules))
	for i, rule := range r.Live.Rules {
		lines[i] = Safe(phrase.Described(rule))
	}
	return strings.Join(lines, "\n")
}
