// The token budget. The matcher keeps a plan: tokens that finish the document
// and fit into what is left. The plan's next token is always allowed, and any
// other only if a plan fits after it. No fixed margin would do, since one token
// can open a large required subtree.

package mask

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/internal/machine"
)

type budget struct {
	on   bool
	left int
	plan []int32
}

func (m *Matcher) startBudget(tokens int) error {
	plan, ok := m.plan(&m.state)
	if !ok {
		return fmt.Errorf("%w: the vocabulary cannot write the shortest document", ErrBudget)
	} else if len(plan) > tokens {
		return fmt.Errorf("%w: the shortest one found takes %d tokens, and the budget is %d", ErrBudget, len(plan), tokens)
	}
	m.budget = budget{true, tokens, plan}
	return nil
}

// spend charges p for the token that it has just taken, if a plan still fits.
func (m *Matcher) spend(p *position, id int32) bool {
	b := &p.budget
	b.left--
	plan, ok := m.plan(&p.state)
	if len(b.plan) > 0 && b.plan[0] == id && (!ok || len(plan) >= len(b.plan)) {
		plan, ok = b.plan[1:], true
	}
	b.plan = plan
	return ok && len(plan) <= b.left
}

// maxOutlooks bounds the table of a step in which every token leads somewhere else.
const maxOutlooks = 4096

// narrow removes the tokens after which no plan fits. Most tokens lead to one of
// a few positions, so each position is planned once.
func (m *Matcher) narrow(dst bitset.Set) {
	e, doubtful := m.engine, dst
	if m.fitsWithinString() {
		doubtful = slices.Clone(e.closers.all)
		m.markWords(doubtful)
	} else if few := m.doubtfulInFreeText(); few != nil {
		doubtful = few
	}
	outlooks := map[machine.Outlook]bool{}
	fits := func(id int) bool {
		next := m.state
		next.Feed(e.bytes[id])
		outlook := next.Outlook()
		ok, known := outlooks[outlook]
		if !known {
			plan, planned := m.plan(&next)
			ok = planned && len(plan) < m.budget.left
			if len(outlooks) < maxOutlooks {
				outlooks[outlook] = ok
			}
		}
		return ok
	}
	if m.state.OnlyLengthCounts() {
		fits = m.byLength(fits)
	}
	for id := doubtful.Next(0, len(e.bytes)); id < len(e.bytes); id = doubtful.Next(id+1, len(e.bytes)) {
		if planned := len(m.budget.plan) > 0 && m.budget.plan[0] == int32(id); dst.Has(id) && !planned && !fits(id) {
			dst.Remove(id)
		}
	}
}

// byLength lets one token of plain string content answer for all of its length.
func (m *Matcher) byLength(fits func(id int) bool) func(id int) bool {
	lengths, onWords := m.engine.plainLengths(), bitset.New(len(m.engine.bytes))
	m.markWords(onWords)
	var known, answers [math.MaxUint8 + 1]bool
	return func(id int) bool {
		n := lengths[id]
		if n == 0 || onWords.Has(id) {
			return fits(id)
		}
		if !known[n] {
			known[n], answers[n] = true, fits(id)
		}
		return answers[n]
	}
}

// countPlainLengths gives the characters of each token that has only whole ones,
// and no quote or escape. For any other it gives 0.
func (e *Engine) countPlainLengths() []uint8 {
	lengths := make([]uint8, len(e.bytes))
	for id, text := range e.bytes {
		if len(text) <= math.MaxUint8 && utf8.Valid(text) && !bytes.ContainsAny(text, `"\`) {
			lengths[id] = uint8(utf8.RuneCount(text))
		}
	}
	return lengths
}

// fitsWithinString reports whether a plan surely fits after every token that
// stays inside the current string and off its listed words. A plan never takes
// more tokens than bytes, if each byte is a token.
func (m *Matcher) fitsWithinString() bool {
	if !m.engine.everyByte || slices.ContainsFunc(m.ends, func(id int32) bool { return len(m.engine.bytes[id]) == 1 }) {
		return false
	}
	longest, ok := m.state.LongestCompletionWithin(int(m.engine.tokens.nodes[0].height))
	return ok && longest < m.budget.left
}

// markWords adds the tokens that follow the string's listed words.
func (m *Matcher) markWords(set bitset.Set) {
	t := m.engine.tokens
	var mark func(at int32, s machine.State)
	mark = func(at int32, s machine.State) {
		along := s.AlongWords()
		for child, b := range t.children(at, &along) {
			if next := s; !s.Leaves(b) && next.Step(b) && next.OnWords() {
				for _, id := range t.here(child) {
					set.Add(int(id))
				}
				mark(child, next)
			}
		}
	}
	mark(0, m.state)
}

// plan writes a state's completion in as few tokens as possible.
func (m *Matcher) plan(s *machine.State) ([]int32, bool) {
	text, err := s.Completion()
	if err != nil {
		return nil, false
	}
	type step struct{ count, id int32 } // the best way from an offset to the end; count 0 if none
	best := make([]step, len(text)+1)
	best[len(text)].count = 1
	markers := m.markersIn(*s, text)
	for from := len(text) - 1; from >= 0; from-- {
		if marker, ok := markers[from]; ok && best[from+len(marker.text)].count > 0 {
			best[from] = step{best[from+len(marker.text)].count + 1, marker.id}
		}
		for to, at := from+1, int32(0); to <= len(text); to++ {
			if at = m.engine.tokens.child(at, text[to-1]); at < 0 {
				break
			}
			id, rest := m.engine.tokens.nodes[at].id, best[to].count
			if id >= 0 && rest > 0 && (best[from].count == 0 || rest < best[from].count) && !slices.Contains(m.ends, id) {
				best[from] = step{rest + 1, id}
			}
		}
	}
	if best[0].count == 0 {
		return nil, false
	}
	plan := make([]int32, 0, best[0].count-1)
	for at := 0; at < len(text); at += len(m.textOf(best[at].id)) {
		plan = append(plan, best[at].id)
	}
	return plan, true
}

func (m *Matcher) plannedText() (text []byte) {
	for _, id := range m.budget.plan {
		text = append(text, m.textOf(id)...)
	}
	return text
}
