// What a token budget needs to know, so that it plans for few states and not
// for every token.

package machine

import (
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/regex"
)

// Outlook is a state without what has no bearing on its completion. States with
// equal outlooks have the same completion.
type Outlook struct {
	state State
	key   [outlookPatterns]regex.Cursor // how far the key so far has come in each of text.patterns
}

const outlookPatterns = 4

// Outlook returns that of s.
func (s *State) Outlook() Outlook {
	o := Outlook{state: *s}
	o.state.gap, o.state.taint = gap{owesSpace: s.gap.owesSpace}, 0
	if !s.keep {
		o.state.kept = transcript{}
	} else if s.InText() && !s.OnWords() && s.contentIsInert() {
		o.state.kept = transcript{}
		for i, pattern := range s.text.patterns {
			o.key[i] = cursorAfter(pattern, s.content())
		}
	}
	return o
}

// cursorAfter returns the zero cursor if no member of set begins with text.
func cursorAfter(set *regex.Set, text string) regex.Cursor {
	at, live := set.Start()
	for _, r := range text {
		if !live {
			break
		}
		at, live = at.Next(r)
	}
	if !live {
		return regex.Cursor{}
	}
	return at
}

// OnlyLengthCounts reports whether more characters in the current string bear on
// the completion by their number alone, once they leave its listed words.
func (s *State) OnlyLengthCounts() bool {
	return s.Leaf() == TextLeaf && s.BetweenCharacters() && !s.text.patterned && len(s.text.patterns) == 0 && s.contentIsInert()
}

// contentIsInert reports whether the completion after the current string is the
// same for all unlisted contents; of a key, for all that match the same patterns.
func (s *State) contentIsInert() bool {
	if s.phase == inKey && (len(s.text.patterns) > outlookPatterns || !s.place.frame.IndifferentToKey()) ||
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
	if !s.OnlyLengthCounts() {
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
