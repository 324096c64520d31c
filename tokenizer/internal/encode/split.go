package encode

// Steps cut text into words. Their patterns need lookahead, hence regexp2.

import (
	"fmt"
	"iter"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"

	"github.com/tokenjig/tokenjig/internal/pretoken"
)

// Keep says what becomes of the text that a step's pattern matches.
type Keep uint8

// The ways to keep a match.
const (
	Isolated     Keep = iota // a word of its own
	Removed                  // dropped from a prompt; in running text, the start of the next word
	WithPrevious             // the end of the word before
	WithNext                 // the start of the next word
	Contiguous               // one word with the matches that touch it
)

// Space says which parts of a prompt get a leading space if they have none.
type Space uint8

// The places for a leading space.
const (
	Never Space = iota
	First
	Always
)

// A Step adds a leading space, then cuts by its pattern if it has one.
type Step struct {
	Space      Space
	Pattern    string
	Keep       Keep
	Invert     bool // the pattern matches the words, not what separates them
	Metaspace  bool // in a prompt, it reads "▁" as a space
	PromptOnly bool
}

// Isolating returns steps that make each match a word.
func Isolating(patterns ...string) []Step {
	steps := make([]Step, len(patterns))
	for i, pattern := range patterns {
		steps[i].Pattern = pattern
	}
	return steps
}

type step struct {
	Step
	pattern *regexp2.Regexp
}

// matchTimeout ends the search of a pattern that backtracks without end. The
// patterns of real tokenizers are linear and never come near it.
const matchTimeout = 5 * time.Second

func compile(pattern string) (*regexp2.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	if strings.Contains(pattern, "&&") {
		return nil, fmt.Errorf("pattern %q intersects classes", pattern) // regexp2 would read two ampersands
	}
	re, err := regexp2.Compile(pattern, regexp2.Multiline)
	if err != nil {
		return nil, fmt.Errorf("pattern %q: %q", pattern, err.Error())
	}
	if !pretoken.Known(pattern) { // a time-out keeps a goroutine running
		re.MatchTimeout = matchTimeout
	}
	return re, nil
}

// spans yields all of text, in parts that re matches and parts between them.
func spans(re *regexp2.Regexp, text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		// regexp2 counts in runes, and takes each invalid byte for one.
		rest, runes := text, 0
		upTo := func(index int) string {
			n := 0
			for ; runes < index; runes++ {
				_, size := utf8.DecodeRuneInString(rest[n:])
				n += size
			}
			part := rest[:n]
			rest = rest[n:]
			return part
		}
		for m, _ := re.FindStringMatch(text); m != nil; m, _ = re.FindNextMatch(m) {
			if gap := upTo(m.Index); gap != "" && !yield(gap, false) {
				return
			}
			if match := upTo(m.Index + m.Length); match != "" && !yield(match, true) {
				return
			}
		}
		if rest != "" {
			yield(rest, false)
		}
	}
}

// cut sends text through the steps from the given one on, and then to the model.
func (r *run) cut(text string, depth int, first bool) {
	if depth == len(r.steps) {
		r.word(text)
		return
	}
	s := &r.steps[depth]
	if r.prompt && s.Metaspace {
		text = strings.ReplaceAll(text, Metaspace, " ")
	}
	if r.prompt && (s.Space == Always || s.Space == First && first) && text[0] != ' ' {
		text = " " + text
	}
	if s.pattern == nil || s.PromptOnly && !r.prompt {
		r.cut(text, depth+1, first)
		return
	}
	keep := s.Keep
	if keep == Removed && !r.prompt {
		keep = WithNext
	}
	start, at, afterMatch := 0, 0, false
	flush := func() {
		if at > start {
			r.cut(text[start:at], depth+1, first && start == 0)
		}
		start = at
	}
	for part, match := range spans(s.pattern, text) {
		match = match != s.Invert
		if !keep.joins(afterMatch, match) {
			flush()
		}
		at, afterMatch = at+len(part), match
		if match && keep == Removed {
			start = at
		}
	}
	flush()
}

// joins tells whether two neighbouring parts belong to one word.
func (k Keep) joins(leftMatches, rightMatches bool) bool {
	switch k {
	case WithPrevious:
		return !leftMatches && rightMatches
	case WithNext:
		return leftMatches && !rightMatches
	case Contiguous:
		return leftMatches == rightMatches
	default:
		return false
	}
}
