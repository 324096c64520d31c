// What a search over states needs.

package machine

import (
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/regex"
)

// Identity returns s without what earlier scalars left behind. States with
// equal identities have the same future; the converse does not hold.
func (s *State) Identity() State {
	id := *s
	id.taint = 0
	switch s.phase {
	case beforeValue, afterOpener, beforeKey, afterValue, finished:
		id.text, id.cursor, id.lo, id.hi, id.depth = nil, regex.Cursor{}, 0, 0, 0
		id.number, id.syntax, id.kept, id.keep = nil, 0, transcript{}, false
	default:
	}
	return id
}

// Closers returns the bytes that every completion has, because they close an
// open container or string.
func (s *State) Closers() (owed ByteSet) {
	if s.InText() {
		owed.Add('"')
	}
	for l := s.stack; l != nil; l = l.parent {
		if l.object {
			owed.Add('}')
		} else {
			owed.Add(']')
		}
	}
	return owed
}

// Spell writes v with the spaces and the key order that m demands. It reports
// false if m refuses v.
func (m *Machine) Spell(v *jsontree.Value) ([]byte, bool) {
	w := writer{State: m.Start()}
	w.value(v)
	return w.out, w.err == nil
}
