package state

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"holdfast/internal/drift"
	"holdfast/internal/state/stored"
)

// idle is how a record with nothing in it is stored. A listing tells it by its size, so that an audit
// reads only the records that matter, and nothing needs the right to delete.
var idle = fmt.Appendf(nil, `{"version":%d}`, recordFormat.version())

// Document is a record as it was read. R is the type of record that its scope has, or stored.Record for any.
type Document[R stored.Record] struct {
	Record R
	data   []byte
	tag    string
}

// IsIdle reports whether nothing is remembered of the scope.
func (d Document[R]) IsIdle() bool { return bytes.Equal(d.data, idle) }

// Blank is the document of a scope that is taken to have no record. Update finds out if it has one after all.
func Blank[R stored.Record](scope drift.Target) Document[R] { return blank[R](Key(scope), scope) }

func blank[R stored.Record](key string, scope drift.Target) Document[R] {
	document := Document[R]{data: idle}
	// The first type that R admits is R itself or, for stored.Record, the one that the key calls for.
	candidates := []stored.Record{
		recordAt(key), &stored.Resource{}, &stored.Region{}, &stored.Account{}, &stored.Source{}, &stored.Global{},
	}
	for _, record := range candidates {
		if typed, ok := record.(R); ok {
			document.Record, *record.Shared() = typed, stored.Common{Version: recordFormat.version(), Scope: scope}
			break
		}
	}
	return document
}

// Load reads a scope's record. The document is blank if there is none, and beside an error.
func Load[R stored.Record](ctx context.Context, s *State, scope drift.Target) (Document[R], error) {
	document, err := LoadKey[R](ctx, s, Key(scope))
	document.Record.Shared().Scope = scope
	return document, err
}

// LoadKey is Load for a key that a listing gave.
func LoadKey[R stored.Record](ctx context.Context, s *State, key string) (Document[R], error) {
	data, tag, err := s.Store.Get(ctx, key)
	document := blank[R](key, drift.Target{})
	if errors.Is(err, ErrNotFound) {
		return document, nil
	}
	if err == nil {
		document.tag = tag
		document.data, err = decode(recordFormat, key, data, document.Record)
	}
	if err != nil {
		return blank[R](key, drift.Target{}), err
	}
	return document, nil
}

// Keys lists the records that are not idle: those of a region's resources or, for the empty scope, all.
func (s *State) Keys(ctx context.Context, scope drift.Target) (keys []string, err error) {
	prefix := recordsPrefix
	if scope.Region != "" {
		prefix = resourcesPrefix(scope)
	}
	err = s.Store.List(ctx, prefix, "", func(key string, size int64) bool {
		if size != int64(len(idle)) {
			keys = append(keys, key)
		}
		return true
	})
	return keys, err
}

const maxConflicts = 24

// Update saves the record that change returns, and starts again from a fresh read whenever another writer came
// first. So change may run several times, and may meet its own earlier work if a reply was lost. It must not alter
// its argument. An error comes with the record as it was last read.
func Update[R stored.Record](
	ctx context.Context, s *State, document Document[R], change func(R) (R, error),
) (Document[R], error) {
	scope := document.Record.Shared().Scope
	for conflicts := 0; ; conflicts++ {
		record, err := change(document.Record)
		if err != nil {
			return document, err
		}
		data, err := encode(record)
		if err != nil || bytes.Equal(data, document.data) {
			return document, err
		}
		tag, err := s.Store.Put(ctx, Key(scope), data, document.tag)
		if err == nil {
			return Document[R]{record, data, tag}, nil
		}
		if !errors.Is(err, ErrConflict) || conflicts == maxConflicts {
			return document, fmt.Errorf("saving the state of %s: %w", scope, err)
		}
		if err := s.backOff(ctx, conflicts); err != nil {
			return document, err
		}
		fresh, err := Load[R](ctx, s, scope)
		if err != nil {
			return document, err
		}
		document = fresh
	}
}

// Change is Load and Update.
func Change[R stored.Record](
	ctx context.Context, s *State, scope drift.Target, change func(R) (R, error),
) (Document[R], error) {
	document, err := Load[R](ctx, s, scope)
	if err != nil {
		return document, err
	}
	return Update(ctx, s, document, change)
}

func (s *State) backOff(ctx context.Context, conflicts int) error {
	return s.Clock.Sleep(ctx, time.Duration(conflicts)*(5*time.Millisecond+rand.N(25*time.Millisecond)))
}

// encode gives idle for a record that holds nothing but its scope.
func encode(record stored.Record) ([]byte, error) {
	if shared := record.Shared(); shared.Incident != nil || len(shared.Outbox) > 0 {
		return json.Marshal(record) // what makes a record large also makes it not idle
	}
	bare := stored.Clone(record)
	bare.Shared().Scope = drift.Target{}
	if data, err := json.Marshal(bare); err != nil || bytes.Equal(data, idle) {
		return data, err
	}
	return json.Marshal(record)
}
