package state

import (
	"encoding/json"
	"fmt"
)

// A migration rewrites an object of one format version as one of the next, its version field included.
type migration func(data []byte) ([]byte, error)

// format is the history of one sort of object. Its first migration is from version 1 to version 2.
//
// A new field that an older release may safely drop needs no new version. Any other change adds a migration here.
type format []migration

var (
	recordFormat  format
	journalFormat format
)

// version is the one that this release writes.
func (f format) version() int { return len(f) + 1 }

// upgrade gives an object of this or any earlier version in the current one. An object of a later version is an
// error, so that it is never acted on or overwritten.
func (f format) upgrade(key string, data []byte) ([]byte, error) {
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, damaged(key, err)
	case header.Version > f.version():
		return nil, fmt.Errorf("state object %s has format version %d, and this release reads version %d: use a newer release",
			key, header.Version, f.version())
	case header.Version < 1:
		return nil, fmt.Errorf("state object %s is damaged: it has no format version", key)
	}
	for i, migrate := range f[header.Version-1:] {
		var err error
		if data, err = migrate(data); err != nil {
			return nil, fmt.Errorf("reading state object %s, of format version %d: %w", key, header.Version+i, err)
		}
	}
	return data, nil
}

// decode fills the value that target points to, and gives the object's bytes in the current version.
func decode[T any](f format, key string, data []byte, target T) ([]byte, error) {
	data, err := f.upgrade(key, data)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return nil, damaged(key, err)
	}
	return data, nil
}

func damaged(key string, cause error) error {
	return fmt.Errorf("state object %s is damaged: %w", key, cause)
}
