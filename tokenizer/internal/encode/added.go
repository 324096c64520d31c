package encode

// Added tokens are found before anything else: leftmost first, then longest.

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type added struct {
	id int32
	AddedOptions
}

type addedSet struct {
	tokens  map[string]added
	lengths [256][]int // by first byte, ascending
}

func (s *addedSet) add(spelling string, token added) {
	if old, ok := s.tokens[spelling]; spelling == "" || ok && old.id < token.id {
		return
	}
	if s.tokens == nil {
		s.tokens = map[string]added{}
	}
	s.tokens[spelling] = token
	lengths := &s.lengths[spelling[0]]
	if at, found := slices.BinarySearch(*lengths, len(spelling)); !found {
		*lengths = slices.Insert(*lengths, at, len(spelling))
	}
}

// prefix returns the longest token that begins text, and its length or 0.
func (s *addedSet) prefix(text string) (added, int) {
	for _, n := range slices.Backward(s.lengths[text[0]]) {
		if n > len(text) {
			continue
		}
		if token, ok := s.tokens[text[:n]]; ok {
			return token, n
		}
	}
	return added{}, 0
}

// split calls token for each added token, and between for each text around
// them; first tells whether that text begins the whole.
func (s *addedSet) split(text string, token func(int32), between func(part string, first bool)) {
	done := 0
	for at := 0; at < len(text); {
		found, n := s.prefix(text[at:])
		if n == 0 || found.SingleWord && touchesWord(text[:at], text[at+n:]) {
			at += max(n, 1)
			continue
		}
		before, after := text[done:at], text[at+n:]
		if found.StripLeft {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if found.StripRight {
			after = strings.TrimLeftFunc(after, unicode.IsSpace)
		}
		if before != "" {
			between(before, done == 0)
		}
		token(found.id)
		at = len(text) - len(after)
		done = at
	}
	if done < len(text) {
		between(text[done:], done == 0)
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	word := []*unicode.RangeTable{unicode.L, unicode.M, unicode.Nd, unicode.Pc}
	return unicode.In(last, word...) || unicode.In(next, word...)
}
