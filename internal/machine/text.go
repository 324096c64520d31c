// Strings and keys: a regular base language, overruled by a sorted list of
// words. The words that share the prefix so far are a range of that list, so
// enums and property names need no trie.

package machine

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/internal/jsonstr"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/regex"
	"github.com/tokenjig/tokenjig/internal/solve"
)

type text struct {
	base      regex.Cursor // zero if only words are allowed
	words     []string
	allowed   bitset.Set   // by words
	literal   bool         // printable ASCII is written as itself
	patterned bool         // base depends on more than length
	patterns  []*regex.Set // of keys: those in base that match the same ones have the same consequences
}

func (t *text) open() bool { return t.base.State != nil }

func (m *Machine) valueText(set *solve.Strings) *text {
	if set.Base == regex.None() && len(set.Words) == 0 {
		return nil
	}
	t := &text{words: set.Words, allowed: bitset.New(len(set.Words)), literal: set.Literal}
	for i, word := range set.Words {
		if !set.Base.Contains(word) {
			t.allowed.Add(i)
		}
	}
	return m.finishText(t, set.Base)
}

func (m *Machine) keyText(keys solve.Keys) *text {
	t := &text{words: keys.Names, allowed: keys.Allowed, literal: true, patterns: keys.Patterns}
	if len(keys.Seen) > 0 {
		t.words = make([]string, 0, len(keys.Names)+len(keys.Seen))
		t.allowed = bitset.New(cap(t.words))
		seen := keys.Seen
		for i, name := range keys.Names {
			before, _ := slices.BinarySearch(seen, name)
			t.words, seen = append(t.words, seen[:before]...), seen[before:]
			if keys.Allowed.Has(i) {
				t.allowed.Add(len(t.words))
			}
			t.words = append(t.words, name)
		}
		t.words = append(t.words, seen...)
		m.bytes += 16 * len(t.words)
	}
	return m.finishText(t, keys.Others)
}

// finishText returns nil if the text allows nothing.
func (m *Machine) finishText(t *text, base *regex.Set) *text {
	m.bytes += 128 + 4*len(t.allowed)
	t.literal = t.literal && !m.reader
	if base != regex.None() {
		if start, ok := base.Start(); ok {
			t.base, t.patterned = start, base.HasPattern()
		}
	}
	var s State
	if s.beginText(inString, t, false); !s.textIsLive() {
		return nil
	}
	return t
}

func (s *State) beginText(p phase, t *text, keep bool) {
	s.phase, s.text, s.cursor, s.keep = p, t, t.base, keep
	s.lo, s.hi, s.depth = 0, int32(len(t.words)), 0
	s.kept.earlier, s.kept.length = nil, 0
}

func (s *State) stepText(b byte) bool {
	if b >= ' ' && b < 0x7f && b != '"' && b != '\\' && s.BetweenCharacters() {
		return s.stepRune(rune(b))
	}
	char, r, event := s.char.Step(b, s.text.literal)
	s.char = char
	switch event {
	case jsonstr.Char:
		return s.stepRune(r)
	case jsonstr.More:
		_, ok := s.pendingRune(false)
		return ok
	case jsonstr.Close:
		return s.closeText()
	default:
		return false
	}
}

// BetweenCharacters reports whether no escape or UTF-8 sequence is unfinished.
func (s *State) BetweenCharacters() bool { return s.char == jsonstr.Decoder{} }

func (s *State) stepRune(r rune) bool {
	if s.cursor.State != nil {
		var ok bool
		if s.cursor, ok = s.cursor.Next(r); !ok {
			s.cursor = regex.Cursor{}
		}
	}
	if s.OnWords() && s.narrow(r) {
		return s.textIsLive()
	}
	if s.keep && s.cursor.State != nil {
		var room [utf8.UTFMax]byte
		for _, b := range utf8.AppendRune(room[:0], r) {
			s.kept.add(b)
		}
	}
	return s.cursor.State != nil
}

// OnWords reports whether the string so far begins one of the listed words.
func (s *State) OnWords() bool { return s.lo < s.hi }

// narrow keeps the words that go on with r. If none does, words[lo][:depth]
// remains the start of the string.
func (s *State) narrow(r rune) bool {
	var room [utf8.UTFMax]byte
	lo, hi, depth := s.lo, s.hi, s.depth
	for _, b := range utf8.AppendRune(room[:0], r) {
		lo = s.text.firstAbove(lo, hi, depth, int(b)-1)
		if hi = s.text.firstAbove(lo, hi, depth, int(b)); lo == hi {
			s.hi = s.lo
			return false
		}
		depth++
	}
	s.lo, s.hi, s.depth = lo, hi, depth
	return true
}

// firstAbove finds the first word in [lo, hi) whose byte at depth is greater than b.
func (t *text) firstAbove(lo, hi, depth int32, b int) int32 {
	for lo < hi {
		middle := (lo + hi) >> 1
		if word := t.words[middle]; int(depth) < len(word) && int(word[depth]) > b {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo
}

// nextAllowed returns the first allowed word in range from i on, or hi.
func (s *State) nextAllowed(i int32) int32 { return int32(s.text.allowed.Next(int(i), int(s.hi))) }

func (s *State) textIsLive() bool {
	if s.nextAllowed(s.lo) < s.hi {
		return true
	} else if s.cursor.State == nil {
		return false
	}
	if refused := int(s.hi - s.lo); refused == 0 || s.cursor.Count(refused+1) > refused {
		return true
	}
	_, ok := s.restInBase()
	return ok
}

// restInBase returns the shortest end of the string that makes no listed word.
func (s *State) restInBase() (string, bool) {
	if s.cursor.State == nil {
		return "", false
	}
	words, depth := s.text.words[s.lo:s.hi], s.depth
	for rest := range s.cursor.Completions() {
		if _, listed := slices.BinarySearchFunc(words, rest, func(word, rest string) int {
			return strings.Compare(word[depth:], rest)
		}); !listed {
			return rest, true
		}
	}
	return "", false
}

// pendingRune reports whether the unfinished character can become one that is
// allowed, and finds it if asked to. It leaves the words if none can match.
func (s *State) pendingRune(find bool) (rune, bool) {
	ranges, count := s.char.Ranges(s.text.literal)
	onWords := false
	for _, span := range ranges[:count] {
		from := span.Lo
		for r := range s.wordRunes(span) {
			onWords = true
			if next := *s; next.stepRune(r) {
				return r, true
			} else if found, ok := s.baseRune(from, r-1, find); ok {
				return found, true
			}
			from = r + 1
		}
		if found, ok := s.baseRune(from, span.Hi, find); ok {
			if !onWords && !s.wordsMeet(ranges[:count]) {
				s.hi = s.lo
			}
			return found, true
		}
	}
	return 0, false
}

func (s *State) wordsMeet(ranges []jsonstr.Range) bool {
	for _, span := range ranges {
		for range s.wordRunes(span) {
			return true
		}
	}
	return false
}

// wordRunes yields, in order, the next characters of the words that lie in span.
func (s *State) wordRunes(span jsonstr.Range) func(yield func(rune) bool) {
	return func(yield func(rune) bool) {
		words, depth := s.text.words[s.lo:s.hi], int(s.depth)
		runeOf := func(i int) rune {
			if len(words[i]) == depth {
				return -1
			}
			r, _ := utf8.DecodeRuneInString(words[i][depth:])
			return r
		}
		for from := span.Lo; ; {
			i := sort.Search(len(words), func(i int) bool { return runeOf(i) >= from })
			if i == len(words) || runeOf(i) > span.Hi || !yield(runeOf(i)) {
				return
			}
			from = runeOf(i) + 1
		}
	}
}

func (s *State) baseRune(lo, hi rune, find bool) (rune, bool) {
	if s.cursor.State == nil || lo > hi || !s.cursor.NextIn(lo, hi) {
		return 0, false
	}
	for find && lo < hi {
		if middle := lo + (hi-lo)/2; s.cursor.NextIn(lo, middle) {
			hi = middle
		} else {
			lo = middle + 1
		}
	}
	return lo, true
}

// AtWord reports whether the string so far is one of the listed words.
func (s *State) AtWord() bool { return s.OnWords() && len(s.text.words[s.lo]) == int(s.depth) }

func (s *State) head() string {
	if s.depth == 0 {
		return ""
	}
	return s.text.words[s.lo][:s.depth]
}

func (s *State) closeText() bool {
	listed := s.AtWord()
	if listed && !s.text.allowed.Has(int(s.lo)) || !listed && (s.cursor.State == nil || !s.cursor.Accepting()) {
		return false
	}
	if s.phase == inKey {
		s.phase = afterKey
		return true
	}
	var v *jsontree.Value
	if s.keep {
		v = &jsontree.Value{Kind: jsontree.String, Text: s.content()}
	}
	s.endValue(v)
	return true
}

// content returns the string so far, if it is kept or follows a word.
func (s *State) content() string {
	if s.OnWords() {
		return s.head()
	}
	return s.kept.after(s.head())
}

// enterMember finds the slot of the key just closed. It waits for the colon,
// because most tokens that are tried on a key never get that far.
func (s *State) enterMember() {
	key := s.content()
	switch {
	case s.AtWord():
		s.slot = s.m.namedMember(s.place, s.lo, key)
	case key == "": // every mask at the start of a key tries this one
		s.slot = s.m.namedMember(s.place, -1, key)
	default:
		s.slot = s.m.otherMember(s.place, key)
	}
	if s.taint |= taintsKeys; len(s.text.patterns) > 0 {
		s.taint |= taintsAll
	}
	if s.stack.record {
		s.items = &item{jsontree.Member{Key: key}, s.items}
	}
	s.phase, s.gap.owesSpace = beforeValue, s.m.spelling.Spaced
}

// AlongWords returns a set that holds every byte after which the string can
// still be a listed word. Unless the base is open, only allowed words count.
func (s *State) AlongWords() (next ByteSet) {
	if !s.BetweenCharacters() {
		return AllBytes
	}
	for i := s.lo; i < s.hi; {
		if s.cursor.State == nil {
			if i = s.nextAllowed(i); i == s.hi {
				break
			}
		}
		word := s.text.words[i]
		if len(word) == int(s.depth) {
			next.Add('"')
			i++
			continue
		}
		b := word[s.depth]
		if b < ' ' || b >= 0x7f || b == '"' || b == '\\' || !s.text.literal {
			next.Add('\\')
		}
		if b != '"' {
			next.Add(b)
		}
		i = s.text.firstAbove(i+1, s.hi, s.depth, int(b))
	}
	return next
}
