// Saying in words what may come next.

package machine

import (
	"fmt"
	"slices"
	"strconv"
)

// mostListed keeps a message to one line.
const mostListed = 8

// Expected lists what may come next, whitespace aside.
func (s *State) Expected() (items []string) {
	switch s.phase {
	case beforeValue:
		return s.slot.describe()
	case inEnvelope, inName, inTags:
		return s.expectedInEnvelope()
	case beforeKey:
		return s.m.sequel(s.place).keys.describe("key")
	case inKey, inString:
		return s.describeText()
	case inLiteral:
		return []string{literalWords[s.lo]}
	case inNumber:
		if end := *s; s.m.reader && s.syntax.Accepting() && !end.endNumber() {
			return []string{"a number that the schema allows"}
		}
	case afterOpener:
		if more := s.m.sequel(s.place); more.keys != nil {
			items = more.keys.describe("key")
		} else if more.item != nil {
			items = more.item.describe()
		}
		if s.place.canClose {
			items = append(items, quoteByte(s.place.closer()))
		}
		return items
	default:
	}
	if items = s.describeBytes(); s.CanEnd() {
		items = append(items, "the end of the text")
	}
	return items
}

func (c *choice) describe() (items []string) {
	for i, word := range literalWords {
		if c.literals>>i&1 == 1 {
			items = append(items, word)
		}
	}
	if c.number != nil {
		items = append(items, "a number")
	}
	if c.text != nil {
		items = append(items, c.text.describe("string")...)
	}
	for i, name := range [...]string{"an array", "an object"} {
		if c.containers[i] != nil {
			items = append(items, name)
		}
	}
	return items
}

func (t *text) describe(noun string) []string {
	var s State
	s.beginText(inString, t, false)
	items := s.describeWords()
	switch {
	case t.open() && len(items) > 0:
		return append(items, "another "+noun)
	case t.open():
		return []string{"a " + noun}
	}
	return items
}

func (s *State) describeWords() (items []string) {
	count := 0
	for i := s.nextAllowed(s.lo); i < s.hi; i = s.nextAllowed(i + 1) {
		if count++; count <= mostListed {
			items = append(items, fmt.Sprintf("%.60q", s.text.words[i]))
		}
	}
	if count > mostListed {
		items = append(items, fmt.Sprintf("one of %d more", count-mostListed))
	}
	return items
}

func (s *State) describeText() []string {
	switch {
	case !s.BetweenCharacters():
		return []string{"the rest of an allowed character"}
	case s.cursor.State == nil:
		return s.describeWords()
	}
	if end := *s; s.AtWord() && s.cursor.Accepting() && !end.Step('"') {
		return []string{fmt.Sprintf("more characters, as %.60q is not allowed here", s.head())}
	}
	return s.describeBytes()
}

// describeBytes lists the allowed bytes in runs.
func (s *State) describeBytes() (items []string) {
	allowed := slices.Collect(s.Allowed)
	if !s.InText() {
		allowed = slices.DeleteFunc(allowed, func(b byte) bool { return whitespace.Has(b) })
	}
	for i := 0; i < len(allowed) && allowed[i] < 0x80; i++ {
		first := allowed[i]
		for i+1 < len(allowed) && allowed[i+1] == allowed[i]+1 && allowed[i] < 0x7f {
			i++
		}
		switch {
		case first == ' ' && allowed[i] == 0x7f:
			return []string{"a character that is no control character", "an escape", `'"'`}
		case first == allowed[i]:
			items = append(items, quoteByte(first))
		default:
			items = append(items, quoteByte(first)+"-"+quoteByte(allowed[i]))
		}
	}
	if len(allowed) > 0 && allowed[len(allowed)-1] >= 0x80 {
		items = append(items, "a character beyond ASCII")
	}
	return items
}

func quoteByte(b byte) string { return strconv.QuoteRune(rune(b)) }
