package graph

// Nodes on a cycle cannot be hashed bottom-up. They are first coloured by what
// surrounds them, which orders them without regard to how the schema was
// written, and shows which of them are the same; then numbered along that
// order; and the numbered component is hashed as a whole. Where colours see too
// little, two equal graphs may miss their common ID, but two different graphs
// never get the same one.

import (
	"cmp"
	"crypto/sha256"
	"slices"
)

// colourRounds is how far a node's colour sees. A bound keeps long rings linear.
const colourRounds = 8

func (s *sealer) settleCycle(members []*Node) {
	for _, n := range members {
		s.trim(n)
	}
	stable := s.colour(members)
	slices.SortStableFunc(members, s.compare)
	var twins map[*Node]*Node
	if stable {
		members, twins = s.merge(members)
	}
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
	for n, twin := range twins {
		s.of(n).final = s.of(twin).final
	}
}

// merge keeps one member of each colour, and returns the others with the member that stands for them.
func (s *sealer) merge(sorted []*Node) (kept []*Node, twins map[*Node]*Node) {
	twins = map[*Node]*Node{}
	for _, n := range sorted {
		if last := len(kept) - 1; last >= 0 && s.compare(kept[last], n) == 0 {
			twins[n] = kept[last]
		} else {
			kept = append(kept, n)
		}
	}
	for _, n := range kept {
		n.Edges(func(child **Node) { *child = cmp.Or(twins[*child], *child) })
	}
	return kept, twins
}

// colour refines the members' hashes, and tells whether it came to the point
// where members of one colour can never be told apart.
func (s *sealer) colour(members []*Node) (stable bool) {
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
		if stable = len(classes) == before; stable || len(classes) == len(members) {
			break
		}
	}
	for _, n := range members {
		s.sortChildren(n)
	}
	return stable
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
