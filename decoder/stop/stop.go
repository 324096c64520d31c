// Package stop finds stop strings in a stream, wherever its chunks split them.
//
// The matcher tracks, for each stop, the longest suffix of the stream that
// begins it (Knuth-Morris-Pratt). The longest of those suffixes is all that
// is held back, so the output does not depend on how the stream is cut.
package stop

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// ErrInvalid matches the error for a stop that is empty or not UTF-8.
var ErrInvalid = errors.New("invalid stop string")

// Options adjusts a Matcher. The zero value drops the stop from the output.
type Options struct {
	// Keep ends the output after the stop instead of before it.
	Keep bool
}

// Matcher passes one stream through until a stop string ends in it. The stop
// that ends first wins; of those that end together, the longest.
type Matcher struct {
	stops   []pattern // longest first; shared by clones
	keep    bool
	matched []int  // per stop, how many of its bytes end the stream
	held    string // the longest of those prefixes
	found   string
}

type pattern struct {
	text string
	// border[n] is the length of the longest proper suffix of text[:n] that is also a prefix.
	border []int
}

func newPattern(text string) pattern {
	p := pattern{text, make([]int, len(text)+1)}
	for i := 1; i < len(text); i++ {
		p.border[i+1] = p.next(p.border[i], text[i])
	}
	return p
}

func (p pattern) next(matched int, b byte) int {
	for matched > 0 && p.text[matched] != b {
		matched = p.border[matched]
	}
	if p.text[matched] == b {
		matched++
	}
	return matched
}

// New returns a Matcher for one stream. With no stops it passes everything.
func New(stops []string, opts Options) (*Matcher, error) {
	m := &Matcher{keep: opts.Keep, matched: make([]int, len(stops))}
	for i, s := range stops {
		if s == "" {
			return nil, fmt.Errorf("%w: number %d is empty", ErrInvalid, i+1)
		}
		if !utf8.ValidString(s) {
			return nil, fmt.Errorf("%w: %q is not UTF-8", ErrInvalid, s)
		}
		m.stops = append(m.stops, newPattern(s))
	}
	slices.SortFunc(m.stops, func(a, b pattern) int { return len(b.text) - len(a.text) })
	return m, nil
}

// Feed takes the next chunk and returns the text that is now safe to deliver.
// Once it has reported a stop, it delivers nothing more.
func (m *Matcher) Feed(chunk string) (text string, stopped bool) {
	if m.found != "" {
		return "", true
	}
	pending := m.held + chunk
	for i := len(m.held); i < len(pending); i++ {
		for s, p := range m.stops {
			m.matched[s] = p.next(m.matched[s], pending[i])
			if m.matched[s] < len(p.text) {
				continue
			}
			m.found, m.held = p.text, ""
			if m.keep {
				return pending[:i+1], true
			}
			return pending[:i+1-len(p.text)], true
		}
	}
	safe := len(pending)
	if len(m.matched) > 0 && !m.keep { // a stop that is kept is delivered either way
		safe -= slices.Max(m.matched)
	}
	m.held = pending[safe:]
	return pending[:safe], false
}

// Flush releases the text held back. Call it when the stream ends, or when it
// enters a part where stops are dormant: no stop can span a Flush.
func (m *Matcher) Flush() string {
	text := m.held
	m.held = ""
	clear(m.matched)
	return text
}

// Matched returns the stop that ended the stream, or "" if none has.
func (m *Matcher) Matched() string { return m.found }

// Clone returns an independent Matcher at the same place in the stream.
func (m *Matcher) Clone() *Matcher {
	c := *m
	c.matched = slices.Clone(m.matched)
	return &c
}
