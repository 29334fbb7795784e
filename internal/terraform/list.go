package terraform

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// undecoded is a part of a document. Unlike json.RawMessage it is no copy, so the document must not change.
type undecoded []byte

// UnmarshalJSON accepts any value.
func (u *undecoded) UnmarshalJSON(data []byte) error {
	*u = data
	return nil
}

// list is a JSON array that is decoded one element at a time. A slice would need a hundred times the file's size for
// a list of empty objects, and json.Decoder copies each element, which may be most of the file.
type list[T any] struct{ elements undecoded }

// UnmarshalJSON accepts an array or null.
func (l *list[T]) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '[':
		l.elements = data[1 : len(data)-1]
	case 'n':
	default:
		return &json.UnmarshalTypeError{Type: reflect.TypeFor[[]T]()}
	}
	return nil
}

func (l list[T]) isPresent() bool { return l.elements != nil }

func (l list[T]) each(visit func(*T) error) error {
	for rest := bytes.TrimSpace(l.elements); len(rest) > 0; {
		end := endOfElement(rest)
		var element T
		if err := decode(rest[:end], &element); err != nil {
			return err
		}
		if err := visit(&element); err != nil {
			return err
		}
		rest = rest[min(end+1, len(rest)):]
	}
	return nil
}

// endOfElement finds the first comma outside any string or bracket. encoding/json has already checked the syntax.
func endOfElement(elements []byte) int {
	depth, inString := 0, false
	for i := 0; i < len(elements); i++ {
		switch c := elements[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			return i
		}
	}
	return len(elements)
}
