package strmask

// "Made of these symbols, and at most so long" is answered with bit operations
// on sets that are built once for a vocabulary.

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/jsonstr"
)

// family is the tokens that hold a whole character of one of some symbols.
type family struct {
	symbols symbols
	tokens  tokenSet
}

// familySymbols lists the unions that patterns often refuse at once, widest
// first, and then each symbol alone.
func familySymbols() []symbols {
	unions := []symbols{
		symbolSpan(0, lastGroup),
		symbolSpan('a', 'z'), symbolSpan('g', 'z'),
		symbolSpan('A', 'Z'), symbolSpan('G', 'Z'),
		symbolSpan('0', '9'),
	}
	for s := range uint8(symbolCount) {
		unions = append(unions, oneSymbol(s))
	}
	return unions
}

// partial is a token that ends inside a character.
type partial struct {
	id      int32
	pending symbols
}

// vocabulary describes the tokens that stay inside a string under literal. A
// token's length is in characters, and counts an unfinished one.
type vocabulary struct {
	inside   []uint32
	families []family
	partials []partial
	lenient  []int32 // tokens that may be allowed without literal, yet not under it

	byLength []int32    // longest first
	lengths  []int32    // of byLength
	longer   []tokenSet // longer[k] is the tokens of more than k characters
	// longerCount[k] is the size of longer[k].
	longerCount []int

	uses        [symbolCount]int // how many tokens fall to the walk if a symbol is not safe
	longestWith [symbolCount]int // the longest token that holds it
}

// reading is what a token holds when it is fed between characters.
type reading struct {
	whole  symbols
	length int32
	rest   jsonstr.Decoder
}

func read(token []byte, literal bool, a *alphabet) (got reading, inside bool) {
	for _, b := range token {
		next, r, event := got.rest.Step(b, literal)
		switch event {
		case jsonstr.Bad, jsonstr.Close:
			return got, false
		case jsonstr.Char:
			got.whole = got.whole.or(a.of(r))
			got.length++
		case jsonstr.More:
		}
		got.rest = next
	}
	if got.rest != (jsonstr.Decoder{}) {
		got.length++
	}
	return got, len(token) > 0
}

func newVocabulary(tokens [][]byte, words int, a *alphabet) vocabulary {
	v := vocabulary{inside: make([]uint32, words)}
	var holding [symbolCount][]uint32
	for s := range holding {
		holding[s] = make([]uint32, words)
	}
	lengthOf := make([]int32, len(tokens)+1) // 0 for a token that is not inside
	for i, token := range tokens {
		id := int32(i)
		if slices.Contains(token, '\\') {
			if _, inside := read(token, false, a); inside {
				v.lenient = append(v.lenient, id)
			}
		}
		got, inside := read(token, true, a)
		if !inside {
			continue
		}
		setBit(v.inside, id)
		lengthOf[id] = got.length
		if got.rest != (jsonstr.Decoder{}) {
			v.partials = append(v.partials, partial{id, a.pending(got.rest)})
		}
		for s := range got.whole.all() {
			setBit(holding[s], id)
			v.uses[s]++
			v.longestWith[s] = max(v.longestWith[s], int(got.length))
		}
	}
	for _, set := range familySymbols() {
		union := make([]uint32, words)
		for s := range set.all() {
			for i, word := range holding[s] {
				union[i] |= word
			}
		}
		v.families = append(v.families, family{set.and(a.every), compactSet(union)})
	}
	v.buildLadder(lengthOf)
	return v
}

// buildLadder fills the fields about length, for bounds up to maxHorizon.
func (v *vocabulary) buildLadder(lengthOf []int32) {
	ofLength := make([][]int32, slices.Max(lengthOf)+1)
	for id, length := range lengthOf {
		ofLength[length] = append(ofLength[length], int32(id))
	}
	for length := len(ofLength) - 1; length > 0; length-- {
		v.byLength = append(v.byLength, ofLength[length]...)
		v.lengths = append(v.lengths, slices.Repeat([]int32{int32(length)}, len(ofLength[length]))...)
	}
	v.longer, v.longerCount = make([]tokenSet, maxHorizon+1), make([]int, maxHorizon+1)
	mask, n := make([]uint32, len(v.inside)), 0
	for k := maxHorizon; k >= 0; k-- {
		for ; n < len(v.byLength) && int(v.lengths[n]) > k; n++ {
			setBit(mask, v.byLength[n])
		}
		v.longerCount[k] = n
		if n <= listLimit(len(mask)) {
			v.longer[k].list = v.byLength[:n]
		} else {
			v.longer[k].mask = slices.Clone(mask)
		}
	}
}

// class is the tokens whose whole characters are all of some symbols, and whose
// unfinished character, if any, can become one of them.
type class struct {
	mask    []uint32
	longest int
}

func (v *vocabulary) newClass(set, every symbols) *class {
	c := &class{mask: slices.Clone(v.inside)}
	refused := every.without(set)
	for i := range v.families {
		if f := &v.families[i]; f.symbols.within(refused) {
			f.tokens.subtract(c.mask, c.mask)
			refused = refused.without(f.symbols)
		}
	}
	for _, p := range v.partials {
		if !p.pending.meets(set) {
			clearBit(c.mask, p.id)
		}
	}
	// A bound will do, so give up the search where the ladder turns to masks.
	for i, id := range v.byLength {
		if hasBit(c.mask, id) || i > listLimit(len(c.mask)) {
			c.longest = int(v.lengths[i])
			break
		}
	}
	return c
}

// weight estimates the tokens that fall to the walk if the symbols are not safe.
func (v *vocabulary) weight(set symbols) (tokens int) {
	for s := range set.all() {
		tokens += v.uses[s]
	}
	return tokens
}

// horizon says how far ahead it pays to prove that a set of symbols is safe.
func (v *vocabulary) horizon(set symbols) int {
	longest := 1
	for s := range set.all() {
		longest = max(longest, v.longestWith[s])
	}
	return min(longest, maxHorizon)
}
