// Masks in an envelope: free text, which is one cached copy, and markers that
// the vocabulary has as control tokens.

package mask

import (
	"math/bits"
	"slices"

	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/machine"
	"github.com/tokenjig/tokenjig/internal/script"
)

// freeText is what a script alone says of the tokens at one of its nodes.
type freeText struct {
	inside  bitset.Set
	holes   []exit  // where tokens go on into a name or a value
	samples []int32 // for each node that a token of inside leads to, one such token
}

func (w *walker) fillFree(s *machine.State, at *script.Node) {
	free := w.freeTextAt(at)
	clear(w.dst[copy(w.dst, free.inside):])
	for i := range free.holes {
		if next := *s; next.Feed(free.holes[i].path) {
			w.visit(free.holes[i].node, &next)
		}
	}
}

func (e *Engine) freeTextAt(at *script.Node) *freeText {
	if known := e.free.get(at); known != nil {
		return known
	}
	survey := freeSurveyor{trie: e.tokens, freeText: freeText{inside: bitset.New(len(e.bytes))}}
	survey.explore(0, at)
	return e.free.put(at, survey.freeText, 4*len(survey.inside)+80*cap(survey.holes))
}

type freeSurveyor struct {
	*trie
	freeText
	sampled []bool // by node of the script
	path    []byte
}

func (v *freeSurveyor) explore(at int32, from *script.Node) {
	first := v.nodes[at].child
	for child := first; child < first+int32(v.nodes[at].children); child++ {
		to := from.Step(v.labels[child]).To
		if to == nil {
			continue
		}
		if id := v.nodes[child].id; id >= 0 {
			v.include(id, to)
		}
		if v.nodes[child].children == 0 {
			continue
		}
		if v.path = append(v.path, v.labels[child]); to.HasHole() {
			v.holes = append(v.holes, exit{path: slices.Clone(v.path), node: child})
		} else {
			v.explore(child, to)
		}
		v.path = v.path[:len(v.path)-1]
	}
}

func (v *freeSurveyor) include(id int32, to *script.Node) {
	v.inside.Add(int(id))
	if to.Index >= len(v.sampled) {
		v.sampled = append(v.sampled, make([]bool, to.Index+1-len(v.sampled))...)
	}
	if !v.sampled[to.Index] {
		v.sampled[to.Index], v.samples = true, append(v.samples, id)
	}
}

// doubtfulInFreeText returns the only tokens that the budget may remove, or nil if it may remove any.
func (m *Matcher) doubtfulInFreeText() bitset.Set {
	at, e := m.state.FreeText(), m.engine
	if at == nil {
		return nil
	}
	free := e.freeTextAt(at)
	for _, id := range free.samples {
		next := m.state
		next.Feed(e.bytes[id])
		if plan, ok := m.plan(&next); !ok || len(plan) >= m.budget.left {
			return nil
		}
	}
	doubtful := bitset.New(len(e.bytes))
	for _, hole := range free.holes {
		for _, id := range e.tokens.below(hole.node) {
			doubtful.Add(int(id))
		}
	}
	return doubtful
}

// envelope is what a matcher knows of its grammar's turn.
type envelope struct {
	markers         []marker // by the script's
	bound           uint32   // the set of those that are control tokens
	reasoningTokens int
}

type marker struct {
	id   int32
	text []byte
}

// bind finds the markers that are control tokens. Any other is ordinary text, be it one token or several.
func (m *Matcher) bind(turn *graph.Turn) {
	if turn == nil {
		return
	}
	m.envelope = &envelope{markers: make([]marker, len(turn.Script.Markers)), reasoningTokens: turn.ReasoningTokens}
	for i, text := range turn.Script.Markers {
		if id, ok := m.engine.tokenizer.Lookup(text); ok && len(m.engine.bytes[id]) == 0 && !slices.Contains(m.ends, id) {
			m.envelope.markers[i] = marker{id, []byte(text)}
			m.envelope.bound |= 1 << i
		}
	}
}

// at yields the control tokens that s can take.
func (v *envelope) at(s *machine.State) func(yield func(marker) bool) {
	return func(yield func(marker) bool) {
		for set := s.Markers() & v.bound; set != 0 && yield(v.markers[bits.TrailingZeros32(set)]); {
			set &= set - 1
		}
	}
}

// addMarkers allows the control tokens that may come next.
func (m *Matcher) addMarkers(dst bitset.Set) {
	for marker := range m.envelope.at(&m.state) {
		if next := m.position; !m.budget.on || m.advance(&next, marker.id) == nil {
			dst.Add(int(marker.id))
		}
	}
}

// advanceInTurn moves p over a token that is no end token, and counts it if it is reasoning.
func (m *Matcher) advanceInTurn(p *position, id int32) bool {
	text, reasoning := m.engine.bytes[id], p.state.InReasoning()
	for marker := range m.envelope.at(&p.state) {
		if marker.id == id {
			text = marker.text
		}
	}
	if len(text) == 0 || !p.state.Feed(text) {
		return false
	}
	if most := m.envelope.reasoningTokens; most > 0 && reasoning && p.state.InReasoning() {
		if p.reasoned++; p.reasoned >= most {
			p.state.Hurry()
		}
	}
	return !m.budget.on || m.spend(p, id)
}

// markersIn returns, by offset, the control tokens that can write a part of a text which s takes.
func (m *Matcher) markersIn(s machine.State, text []byte) map[int]marker {
	if m.envelope == nil || m.envelope.bound == 0 {
		return nil
	}
	found := map[int]marker{}
	for i, b := range text {
		for marker := range m.envelope.at(&s) {
			if end := i + len(marker.text); end <= len(text) && string(text[i:end]) == string(marker.text) {
				found[i] = marker
			}
		}
		s.Step(b)
	}
	return found
}

// textOf returns what a token that the matcher takes stands for.
func (m *Matcher) textOf(id int32) []byte {
	if text := m.engine.bytes[id]; len(text) > 0 || m.envelope == nil {
		return text
	}
	return []byte(m.engine.tokenizer.Spelling(id))
}

// encodeForced cuts forced text as the model would, with its markers as control
// tokens. It stops where a control token could stand whose text is not all forced.
func (m *Matcher) encodeForced(forced []byte) (tokens []int32) {
	if m.envelope == nil {
		return m.encodeInContext(forced)
	}
	encode, from, s := m.encodeInContext, 0, m.state
	for i := 0; i < len(forced); {
		size := 1
		for marker := range m.envelope.at(&s) {
			tokens = append(tokens, encode(forced[from:i])...)
			if size = len(marker.text); i+size > len(forced) {
				return tokens
			}
			encode = func(text []byte) []int32 { return m.engine.tokenizer.Encode(string(text)) }
			tokens, from = append(tokens, marker.id), i+size
			break
		}
		s.Feed(forced[i : i+size])
		i += size
	}
	return append(tokens, encode(forced[from:])...)
}
