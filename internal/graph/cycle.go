package graph

// Nodes on a cycle cannot be hashed bottom-up. They are first coloured by what
// surrounds them, which orders them without regard to how the schema was
// written; then numbered along that order; and the numbered component is hashed
// as a whole. A tie in colour can cost two equal graphs their common ID, but can
// never give two different graphs the same one.

import (
	"crypto/sha256"
	"slices"
)

// colourRounds is how far a node's colour sees. A bound keeps long rings linear.
const colourRounds = 8

func (s *sealer) settleCycle(members []*Node) {
	for _, n := range members {
		s.trim(n)
	}
	s.colour(members)
	slices.SortStableFunc(members, s.compare)
	order := s.number(members)

	whole := sha256.New()
	for _, n := range order {
		s.buf = s.encode(s.buf[:0], n)
		whole.Write(s.buf)
	}
	name := whole.Sum([]byte("cycle"))
	for i, n := range order {
		s.buf = appendInt(append(s.buf[:0], name...), i)
		s.of(n).final = s.intern(n, sha256.Sum256(s.buf))
	}
}

// colour refines the members' hashes until they tell no more members apart.
func (s *sealer) colour(members []*Node) {
	next := make([]digest, len(members))
	classes := make(map[digest]struct{}, len(members))
	for range colourRounds {
		before := len(classes)
		clear(classes)
		for i, n := range members {
			s.sortChildren(n)
			s.buf = s.encode(s.buf[:0], n)
			next[i] = sha256.Sum256(s.buf)
			classes[next[i]] = struct{}{}
		}
		for i, n := range members {
			s.of(n).hash = next[i]
		}
		if len(classes) == before || len(classes) == len(members) {
			break
		}
	}
	for _, n := range members {
		s.sortChildren(n)
	}
}

// number lists the component breadth first, and makes each place in the list that member's hash.
func (s *sealer) number(members []*Node) (order []*Node) {
	add := func(edge **Node) {
		if r := s.of(*edge); r.final == nil {
			r.final, r.hash = *edge, digest{}
			appendInt(r.hash[:1], len(order))
			order = append(order, *edge)
		}
	}
	next := 0
	for i := range members { // the first reaches all the rest, unless trimming cut the cycle
		for add(&members[i]); next < len(order); next++ {
			order[next].Edges(add)
		}
	}
	return order
}
