package decide

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/policy"
	"holdfast/internal/state/stored"
)

// firstPassTime is how long a source that has just been added may wait for the follow function before it pages.
const firstPassTime = 10 * time.Minute

// NoteSource pages once for each thing that is wrong with a source, and once more when all is mended. It gives the
// places where the source has changed since it was last noted.
func NoteSource(before *stored.Source, in Input, source *policy.LoadedSource) (*stored.Source, []policy.Place) {
	if errors.Is(source.Err, drift.ErrTransient) { // which says nothing of the source
		return before, nil
	}
	state, places := stored.Clone(before), source.Places()
	isFirst := state.Changed.IsZero()
	if isFirst || state.SourceVersion != source.Version {
		state.SourceVersion, state.Changed = source.Version, in.Now
	}
	state.Places, state.Followed = places, source.Spec.IsFollowed()
	problems := source.Problems()
	isNew := before.SourceVersion == "" && before.Incident == nil && in.Now.Sub(state.Changed) < firstPassTime
	if state.Followed && isNew && errors.Is(source.Err, policy.ErrNothingYet) {
		problems = nil
	}
	pageSourceProblems(state, in, problems)
	prepareOutbox(&state.Common, in)
	return state, changedPlaces(before.Places, places)
}

func changedPlaces(before, after map[policy.Place]policy.Basis) (changed []policy.Place) {
	for place, basis := range after {
		if before[place] != basis {
			changed = append(changed, place)
		}
	}
	for place := range before {
		if _, stays := after[place]; !stays {
			changed = append(changed, place)
		}
	}
	return changed
}

func pageSourceProblems(state *stored.Source, in Input, problems []string) {
	if len(problems) == 0 {
		if state.Incident != nil {
			page(&state.Common, in.incidentRecord(&state.Common, drift.SourceMended))
			state.Incident = nil
		}
		return
	}
	if state.Incident == nil {
		state.Incident = &stored.Incident{ID: in.recordID(&state.Common, drift.SourceBroken), Since: in.Now}
	}
	incident, hashes := state.Incident, make([]stored.Problem, len(problems))
	for i, problem := range problems {
		hashes[i] = hashedProblem(problem)
	}
	recordType, text := drift.Reminder, listProblems(problems)
	if isNews(incident, nil, hashes) {
		recordType, state.LastErrorAt = drift.SourceBroken, in.Now
	}
	state.LastError, incident.Problems = text, hashes
	if recordType == drift.SourceBroken || isReminderDue(incident, in) {
		record := in.incidentRecord(&state.Common, recordType)
		record.Detail, incident.Paged = text, in.Now
		page(&state.Common, record)
	}
}

func hashedProblem(text string) stored.Problem {
	return stored.Problem(fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
}

// listProblems gives one line each, and keeps a record small where a whole bucket of states cannot be read.
func listProblems(problems []string) string {
	const most = 20
	lines := strings.Split(strings.Join(problems, "\n"), "\n")
	if len(lines) > most {
		lines = append(slices.Clip(lines[:most]), fmt.Sprintf("and %d more", len(lines)-most))
	}
	return strings.Join(lines, "\n")
}

// ForgetSource empties the record of a source that the root no longer lists, but for alerts that are still owed.
func ForgetSource(before *stored.Source, in Input) *stored.Source {
	state := &stored.Source{Common: stored.Clone(before).Common}
	pageSourceProblems(state, in, nil)
	prepareOutbox(&state.Common, in)
	return state
}
