package machine

// Kind says what sort of text a state is about to write.
type Kind uint8

// The kinds of position; package fsm describes them.
const (
	KindStructure Kind = iota
	KindKey
	KindEnum
	KindString
	KindNumber
	KindProse
	KindReasoning
	KindToolName
)

// Kind returns the kind of position that s is in.
func (s *State) Kind() Kind {
	switch s.phase {
	case inKey, beforeKey:
		return KindKey
	case inString:
		if s.cursor.State != nil {
			return KindString
		}
		return KindEnum
	case inLiteral:
		return KindEnum
	case inNumber:
		return KindNumber
	case inEnvelope, inName, inTags:
		return s.kindInEnvelope()
	case beforeValue:
		return s.slot.kind
	default:
		return KindStructure
	}
}

// Allowed yields the bytes that may come next.
func (s *State) Allowed(yield func(byte) bool) {
	for b := range s.Next().All {
		if next := *s; next.Step(b) && !yield(b) {
			return
		}
	}
}

// Done reports whether the document is whole and no byte can follow.
func (s *State) Done() bool {
	for range s.Allowed {
		return false
	}
	return true
}

// Forced returns the text that every continuation begins with, up to limit bytes.
func (s *State) Forced(limit int) (forced []byte) {
	for at := *s; len(forced) < limit && !at.CanEnd(); {
		count, only := 0, byte(0)
		for only = range at.Allowed {
			if count++; count > 1 {
				return forced
			}
		}
		at.Step(only)
		forced = append(forced, only)
	}
	return forced
}
