package render

import (
	"cmp"
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/phrase"
)

var csvColumns = []string{
	"type", "id", "account", "region", "kind", "resource_id", "name", "severity", "what", "actor", "source_ip",
	"started", "ended", "seconds_exposed", "policy_version", "outcome", "reason", "repairs", "source", "state", "address",
}

// maxCell is under the 32,767 characters that a spreadsheet's cell holds.
const maxCell = 32000

// HistoryCSV writes a row for each incident, pause, resume, lease, undo and accept, oldest first.
// An incident that the records do not close counts as exposed until now, which is the period's end.
func HistoryCSV(w io.Writer, records []drift.Record, now time.Time) error {
	rows := [][]string{csvColumns}
	for _, e := range gather(records) {
		row := e.cells(now)
		for i, text := range row {
			row[i] = inert(text)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (e *evidence) cells(now time.Time) []string {
	var exposed string
	if e.sort == incident {
		exposed = strconv.Itoa(int(max(cmp.Or(e.ended, now).Sub(e.started), 0).Seconds()))
	}
	list := func(values []string) string { return strings.Join(values, " | ") }
	return []string{
		e.sort, e.id, e.target.Account, e.target.Region, string(e.target.Kind), e.target.Key, e.name, string(e.severity),
		list(e.what), list(e.actors), list(e.sourceIPs), timestamp(e.started), timestamp(e.ended), exposed,
		list(e.policies), e.outcome, e.reason, list(e.repairs), list(e.sources), list(e.states), list(e.addresses),
	}
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// formulaStart matches where a spreadsheet would see a formula: at the start of a cell, and after a
// semicolon, which is the separator in many locales.
var formulaStart = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@－＝＋＠])`)

// inert puts an apostrophe before whatever a spreadsheet would run.
func inert(text string) string {
	return phrase.Clip(formulaStart.ReplaceAllString(Safe(text), "$1'$2"), maxCell)
}
