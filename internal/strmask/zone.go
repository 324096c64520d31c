package strmask

// A zone is a fact about the near future of a cursor: any string of these
// symbols, up to this length, is live. It is found by a search over the
// automaton alone, and then settles most tokens without a look at them.

import (
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/regex"
)

const (
	// maxHorizon is how many characters ahead a search looks; the few longer
	// tokens are left to the walk.
	maxHorizon = 128
	// minSafe is the fewest symbols worth a zone. Smaller sets make so few
	// tokens that the walk is as quick.
	minSafe = 10
	// maxVisits and maxPasses bound a search; cutting it short only leaves more to the walk.
	maxVisits = 384
	maxPasses = 8
)

type zone struct {
	safe  symbols
	limit int // every string of up to limit safe symbols is live
	// exits holds each other symbol that may be accepted after such a string.
	exits symbols
	// sealed says that no safe symbol is accepted after limit of them.
	sealed bool
}

// outline is a state's edges in terms of symbols.
type outline struct {
	moves []move
	gaps  symbols // some code point of these has no edge

	// The latest arrival in a search, to visit each cursor once.
	pass, depth int
	length      int32
}

// move gathers the edges to one target, which all live or die together.
type move struct {
	symbols symbols
	sample  rune
	to      *regex.State
}

// visit is a cursor that the search has reached.
type visit struct {
	at      regex.Cursor
	outline int
	entry   symbols // what led here
}

// surveyor finds zones. It keeps its memory between masks, but no states.
type surveyor struct {
	alphabet   *alphabet
	vocabulary *vocabulary

	zones    map[regex.Cursor]zone
	indexOf  map[*regex.State]int
	outlines []outline
	moves    []move
	queue    []visit
	pass     int
}

func (s *surveyor) reset() {
	clear(s.zones)
	clear(s.indexOf)
	clear(s.outlines)
	clear(s.moves)
	clear(s.queue)
	s.outlines, s.moves, s.queue = s.outlines[:0], s.moves[:0], s.queue[:0]
}

// outlineOf returns the index of a state's outline.
func (s *surveyor) outlineOf(state *regex.State) int {
	if i, ok := s.indexOf[state]; ok {
		return i
	}
	var gaps symbols
	first, next := len(s.moves), rune(0)
	for _, edge := range state.Edges() {
		gaps = gaps.or(s.alphabet.touched(next, edge.Lo-1))
		next = edge.Hi + 1
		i := first
		for i < len(s.moves) && s.moves[i].to != edge.To {
			i++
		}
		if i == len(s.moves) {
			s.moves = append(s.moves, move{sample: edge.Lo, to: edge.To})
		}
		s.moves[i].symbols = s.moves[i].symbols.or(s.alphabet.touched(edge.Lo, edge.Hi))
	}
	gaps = gaps.or(s.alphabet.touched(next, utf8.MaxRune))
	s.indexOf[state] = len(s.outlines)
	s.outlines = append(s.outlines, outline{moves: s.moves[first:], gaps: gaps})
	return len(s.outlines) - 1
}

// zoneAt returns a zone for a cursor; its safe set is empty if none is worth having.
func (s *surveyor) zoneAt(at regex.Cursor) zone {
	z, ok := s.zones[at]
	if ok {
		return z
	}
	start := s.outlineOf(at.State)
	safe := s.alphabet.every.without(s.outlines[start].gaps)
	for pass := 1; safe.count() >= minSafe; pass++ {
		found, drop := s.search(visit{at: at, outline: start, entry: safe}, safe, pass < maxPasses)
		if drop.empty() {
			z = found
			break
		}
		safe = safe.without(drop)
	}
	if z.limit == 0 {
		z = zone{}
	}
	s.zones[at] = z
	return z
}

// search follows the safe symbols breadth first until one is refused. It then
// returns the zone so far or, if that would cost the walk more, symbols to drop.
func (s *surveyor) search(start visit, safe symbols, mayDrop bool) (z zone, drop symbols) {
	s.pass++
	clear(s.queue)
	s.queue = s.queue[:0]
	s.arrive(start, 0)
	z.safe = safe
	horizon, looped := s.vocabulary.horizon(safe), false
	for done := 0; z.limit < horizon && done < maxVisits; z.limit++ {
		var refused, culprits symbols
		level := s.queue[done:]
		if len(level) == 0 {
			z.limit = unbounded
			break
		}
		done += len(level)
		for _, v := range level {
			o := s.outlines[v.outline]
			lost := o.gaps
			for _, m := range o.moves {
				next, live := v.at.Next(m.sample)
				if !live {
					lost = lost.or(m.symbols)
					continue
				}
				z.exits = z.exits.or(m.symbols.without(safe))
				if m.symbols.meets(safe) {
					looped = s.arrive(visit{next, s.outlineOf(next.State), m.symbols.and(safe)}, z.limit+1) || looped
				}
			}
			if lost.meets(safe) {
				refused, culprits = refused.or(lost.and(safe)), culprits.or(v.entry)
			}
		}
		if refused.empty() {
			continue
		}
		if z.sealed = len(s.queue) == done && !looped; z.sealed || !mayDrop {
			break
		}
		if s.vocabulary.weight(culprits) < s.vocabulary.weight(refused) {
			refused = culprits
		}
		if s.vocabulary.weight(refused) <= s.vocabulary.longerCount[z.limit] || z.limit == 0 {
			return zone{}, refused
		}
		break
	}
	return z, symbols{}
}

// arrive queues a cursor unless it has been seen, and tells whether that was at a lesser depth.
func (s *surveyor) arrive(v visit, depth int) (looped bool) {
	o := &s.outlines[v.outline]
	if o.pass == s.pass && o.length == v.at.Len {
		return o.depth < depth
	}
	o.pass, o.depth, o.length = s.pass, depth, v.at.Len
	s.queue = append(s.queue, v)
	return false
}
