// What a token budget needs to know, so that it plans for few states and not
// for every token.

package machine

import (
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/regex"
)

// Outlook returns s without what has no bearing on its completion. States with
// equal outlooks have the same completion. It is of no use but to compare.
func (s *State) Outlook() State {
	o := *s
	o.gap, o.taint = gap{owesSpace: s.gap.owesSpace}, 0
	if !o.keep || o.InText() && !o.OnWords() && o.contentIsInert() {
		o.kept = transcript{}
	}
	return o
}

// contentIsInert reports whether the completion after the current string is the
// same for all unlisted contents.
func (s *State) contentIsInert() bool {
	if s.phase == inKey && (!s.text.uniform || !s.place.frame.IndifferentToKey()) ||
		s.phase == inString && s.keep && s.slot.matters() {
		return false
	}
	for l := s.stack; l != nil && l.record; l = l.parent {
		if l.slot.matters() {
			return false
		}
	}
	return true
}

func (s *slot) matters() bool { return (s.Decides || s.Remembers) && !s.Indifferent() }

// longestCharacter is a surrogate pair in escapes.
const longestCharacter = len(`\ud83d\ude00`)

// LongestCompletionWithin bounds the bytes of the completion after up to so many
// more characters of the current string, if they leave its listed words. It
// reports false if it knows no bound.
func (s *State) LongestCompletionWithin(characters int) (int, bool) {
	if s.Leaf() != TextLeaf || !s.BetweenCharacters() || s.text.patterned || !s.contentIsInert() {
		return 0, false
	}
	// Only length counts, so one character that no word goes on with stands for all.
	at, filler := *s, utf8.MaxRune
	for at.OnWords() && at.narrow(filler) {
		at, filler = *s, filler-1
	}
	if !at.stepRune(filler) {
		return longestCharacter, true
	}
	completion, err := at.Completion()
	if err != nil {
		return 0, false
	}
	longestRest := 0
	for before := (regex.Cursor{}); characters > 0 && at.cursor != before; characters-- {
		if !at.cursor.Accepting() {
			rest, _ := at.restInBase()
			longestRest = max(longestRest, len(rest))
		}
		if before = at.cursor; !at.stepRune(filler) {
			break
		}
	}
	return longestCharacter + longestRest + len(completion), true
}
