// Package notify delivers the notices of a run: one alert each, or a digest where there are many.
package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/alert"
	"holdfast/internal/drift"
	"holdfast/internal/engine"
)

// Publisher sends one record as an alert, or several as a digest.
type Publisher interface {
	Publish(ctx context.Context, records ...drift.Record) error
}

const (
	// mostSingles is how many alerts of one sort a run sends for a region before it makes a digest of them.
	mostSingles = 3
	// attachmentsTime keeps a slow read from holding up a page.
	attachmentsTime = 5 * time.Second
)

// Deliver publishes the notices that page, and acknowledges them all. One that could not be published stays
// in its outbox, where a retry or an audit finds it.
func Deliver(ctx context.Context, e *engine.Engine, publisher Publisher, notices []engine.Notice) error {
	var errs []error
	for _, batch := range batches(notices) {
		records := make([]drift.Record, len(batch))
		for i, notice := range batch {
			records[i] = notice.Record
		}
		if len(records) == 1 {
			limited, cancel := context.WithTimeout(ctx, attachmentsTime)
			records[0] = e.WithAttachments(limited, records[0])
			cancel()
		}
		err := publisher.Publish(ctx, records...)
		if err != nil {
			errs = append(errs, fmt.Errorf("alerting about %s: %w", records[0].Target, err))
		}
		for _, notice := range batch {
			notice.Page = err != nil && !errors.Is(err, alert.ErrChatOnly)
		}
	}
	return errors.Join(append(errs, e.Acknowledge(ctx, notices))...)
}

// sort is what may share a digest.
type sort struct {
	region drift.Target
	news   drift.RecordType
}

func sortOf(record drift.Record) (s sort, digestible bool) {
	s = sort{record.RegionScope(), record.Type}
	if record.Type == drift.DriftChanged || record.Type == drift.DriftStands {
		s.news = drift.DriftOpened
	}
	isDrift := s.news == drift.DriftOpened || s.news == drift.DriftClosed || s.news == drift.Reminder
	if record.Resource == nil || record.Key == "" {
		return s, false
	}
	// A repair that failed, or cut wanted traffic, must stand out.
	return s, isDrift || s.news == drift.Repair && record.Outcome == drift.Verified && !record.Resource.Actions.Cuts()
}

func batches(notices []engine.Notice) (all [][]*engine.Notice) {
	bySort := map[sort][]*engine.Notice{}
	for i := range notices {
		if s, digestible := sortOf(notices[i].Record); digestible && notices[i].Page {
			bySort[s] = append(bySort[s], &notices[i])
		}
	}
	for i := range notices {
		switch s, digestible := sortOf(notices[i].Record); {
		case !notices[i].Page:
		case !digestible || len(bySort[s]) <= mostSingles:
			all = append(all, []*engine.Notice{&notices[i]})
		case bySort[s][0] == &notices[i]:
			digest := slices.Clone(bySort[s])
			slices.SortStableFunc(digest, func(a, b *engine.Notice) int { return drift.WorstFirst(a.Record.Resource, b.Record.Resource) })
			all = append(all, digest)
		}
	}
	return all
}
