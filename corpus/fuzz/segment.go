// Cutting a text into usable tokens, with as few bytes left over as can be.

package fuzz

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/fsm"
	"github.com/tokenjig/tokenjig/internal/bitset"
)

// cut says which of the best ways to cut a text is taken.
type cut uint8

const (
	longestTokens cut = iota
	shortestTokens
	randomTokens
	cuts
)

// segments is a text as far as tokens can write it.
type segments struct {
	tokens  []int32
	written int    // bytes of the text in tokens
	gap     []byte // the characters after those, for which there is no token
	missing int    // all such bytes, in this gap and later ones
}

// segment cuts a text that is to be written from a state.
func (p *prober) segment(from fsm.State, text []byte, how cut) (s segments) {
	usable := p.usableAlong(from, text)
	missing := make([]int, len(text)+1) // the fewest from each offset on
	var options []option
	for at := len(text) - 1; at >= 0 && !p.lexicon.complete; at-- {
		missing[at] = missing[at+1] + 1
		options = p.options(options[:0], text[at:], usable(at))
		for _, o := range options {
			missing[at] = min(missing[at], missing[at+o.size])
		}
	}
	best := func(at int) []option {
		options = p.options(options[:0], text[at:], usable(at))
		return slices.DeleteFunc(options, func(o option) bool { return missing[at+o.size] > missing[at] })
	}
	for s.missing = missing[0]; s.written < len(text); {
		choices := best(s.written)
		if len(choices) == 0 {
			start, end := s.written, s.written+1
			for start > 0 && !utf8.RuneStart(text[start]) {
				start--
			}
			for end < len(text) && (!utf8.RuneStart(text[end]) || len(best(end)) == 0) {
				end++
			}
			s.gap = text[start:end]
			break
		}
		chosen := choices[len(choices)-1]
		switch how {
		case shortestTokens:
			chosen = choices[0]
		case randomTokens:
			chosen = choices[p.rng.IntN(len(choices))]
		default:
		}
		s.tokens, s.written = append(s.tokens, chosen.id), s.written+chosen.size
	}
	return s
}

type option struct {
	id   int32
	size int
}

// options appends the usable tokens that text begins with, shortest first. A
// marker that has a token is always written with it.
func (p *prober) options(dst []option, text []byte, usable bitset.Set) []option {
	for _, m := range p.markers {
		if bytes.HasPrefix(text, m.text) && usable.Has(int(m.id)) {
			return append(dst, option{m.id, len(m.text)})
		}
	}
	for size := 1; size <= len(text); size++ {
		ids, known := p.lexicon.byText[string(text[:size])]
		if !known || size > 1 && slices.ContainsFunc(p.markers, func(m marker) bool { return bytes.HasPrefix(text[size-1:], m.text) }) {
			break
		}
		for _, id := range ids {
			if usable.Has(int(id)) {
				dst = append(dst, option{id, size})
			}
		}
	}
	return dst
}

// usableAlong returns the tokens that the policy leaves at each offset of text.
func (p *prober) usableAlong(s fsm.State, text []byte) func(at int) bitset.Set {
	if !p.lexicon.split {
		return func(int) bitset.Set { return p.lexicon.usable[0] }
	}
	sets := make([]bitset.Set, len(text))
	for at := range text {
		sets[at] = p.lexicon.usableAt(s)
		s, _, _ = s.Feed(text[at : at+1]) // past a refused byte, the kind does not matter
	}
	return func(at int) bitset.Set { return sets[at] }
}
