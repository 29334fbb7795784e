package state_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"holdfast/internal/drift"
	"holdfast/internal/state"
	"holdfast/internal/state/stored"
)

func restoreVersion1(t *testing.T, s *state.State) []txtar.File {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/version1.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		put(t, s, file.Name, string(file.Data), "")
	}
	return archive.Files
}

func TestVersion1KeepsItsMeaning(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *state.State) {
		restoreVersion1(t, s)
		load := func(scope drift.Target) stored.Record {
			document, err := state.Load[stored.Record](t.Context(), s, scope)
			if err != nil || document.IsIdle() {
				t.Fatalf("%s has no record: %v", scope, err)
			}
			return document.Record
		}
		repair, err := s.Find(t.Context(), "20260115T100000.000Z-15edc91c")
		if err != nil {
			t.Fatal(err)
		}
		got := []any{
			load(drift.Target{}).(*stored.Global).Pauses[0].Reason, len(load(web.AccountScope()).(*stored.Account).Budget.Spent),
			load(web.RegionScope()).(*stored.Region).Audit.Summary.Drifted,
			load(web).(*stored.Resource).Leases[0].Rules[0].String(), load(web).Shared().Incident.Since,
			repair.Outcome, repair.Resource.Actions.Reversed()[0].After.Rule.Description,
			len(history(t, s, state.Query{Resource: web.Key, PolicyVersion: "120cc1dc", Since: minute(0), Until: minute(1)})),
		}
		want := []any{"freeze", 1, 1, "tcp 5432 from 10.0.0.0/8", minute(1), drift.Verified, "debugging", 1}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

// A field that is renamed or dropped would be lost at the next write.
func TestVersion1LosesNoField(t *testing.T) {
	_, s := inBucket()
	for _, file := range restoreVersion1(t, s) {
		var into any = &drift.Record{}
		if strings.HasPrefix(file.Name, "records/") {
			document, err := state.LoadKey[stored.Record](t.Context(), s, file.Name)
			if into = document.Record; err != nil {
				t.Fatal(err)
			}
		}
		decoder := json.NewDecoder(strings.NewReader(string(file.Data)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(into); err != nil {
			t.Errorf("%s: %v", file.Name, err)
		}
	}
}
