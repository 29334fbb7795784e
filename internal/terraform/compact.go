package terraform

// compacted takes the white space out of the list, in place, so its document cannot be read again. Half of a state
// file is indentation, which every level of decoding would scan. encoding/json has already checked the syntax.
func (l list[T]) compacted() list[T] {
	kept, inString, escaped := l.elements[:0], false, false
	for _, c := range l.elements {
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			inString = !inString
		case c <= ' ' && !inString:
			continue
		}
		kept = append(kept, c)
	}
	return list[T]{kept}
}
