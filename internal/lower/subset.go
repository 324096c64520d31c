package lower

// A format that is no regular language is generated from a subset. That is
// sound only where a smaller set makes for fewer valid values, so such a format
// is refused under negation. oneOf negates its branches too, unless no two of
// them can hold at once, whatever the format allows.

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/regex"
	"github.com/tokenjig/tokenjig/internal/resolve"
	"github.com/tokenjig/tokenjig/internal/solve"
)

func (l *lowerer) subsetFormat(at site, set *regex.Set) {
	n := stringNode(set)
	store(&l.subsets, n, at)
	l.assert(at, n)
}

// signs says how a node bears on the root: whether it helps, hurts, or both.
type signs uint8

const (
	positive signs = 1 << iota
	negative
)

func (s signs) flipped() signs { return s>>1 | s&positive<<1 }

// signsUnder returns the signs of every node under root, and the nodes breadth
// first. It takes a oneOf for a plain union if exclusive says so.
func signsUnder(root *graph.Node, exclusive func(*graph.Node) bool) (map[*graph.Node]signs, []*graph.Node) {
	of := map[*graph.Node]signs{}
	var order, todo []*graph.Node
	reach := func(n *graph.Node, s signs) {
		if of[n] == 0 {
			order = append(order, n)
		}
		if of[n]|s != of[n] {
			of[n], todo = of[n]|s, append(todo, n)
		}
	}
	for reach(root, positive); len(todo) > 0; todo = todo[1:] {
		n := todo[0]
		s := of[n]
		switch {
		case n.Kind == graph.Not:
			s = s.flipped()
		case n.Kind == graph.One && !exclusive(n):
			s = positive | negative
		case n.Kind == graph.Object:
			for _, p := range n.Object.Properties {
				reach(p.Schema, s)
			}
			for _, rule := range n.Object.Rules {
				reach(rule.Keys, s.flipped())
				reach(rule.Schema, s)
			}
			continue
		}
		n.Edges(func(child **graph.Node) { reach(*child, s) })
	}
	return of, order
}

// checkSubsets refuses a subset format whose truth can count against a value.
func (l *lowerer) checkSubsets(root *graph.Node) {
	if len(l.subsets) == 0 {
		return
	}
	nodes := l.checkSigns(root, func(*graph.Node) bool { return true })
	tainted := l.reachingSubsets(nodes)

	// Past that check, the full formats allow no more than all strings would.
	sets := map[*graph.Node]*regex.Set{}
	for n := range l.subsets {
		sets[n], n.Strings = n.Strings, regex.All()
	}
	l.checkSigns(root, func(one *graph.Node) bool { return !tainted[one] || l.exclusive(one.Args, tainted) })
	for n, set := range sets {
		n.Strings = set
	}
}

func (l *lowerer) checkSigns(root *graph.Node, exclusive func(*graph.Node) bool) []*graph.Node {
	of, nodes := signsUnder(root, exclusive)
	for _, n := range nodes {
		if at, subset := l.subsets[n]; subset && of[n]&negative != 0 {
			refuse(resolve.Unsupported, at, "only a subset of the format %q is known, so it cannot be judged under "+
				`"not", "if", "maxContains" or a "oneOf" whose branches overlap; annotate formats to leave it out`, at.value.Text)
		}
	}
	return nodes
}

// reachingSubsets returns those of nodes from which a subset format can be reached.
func (l *lowerer) reachingSubsets(nodes []*graph.Node) map[*graph.Node]bool {
	parents := map[*graph.Node][]*graph.Node{}
	var todo []*graph.Node
	for _, n := range nodes {
		n.Edges(func(child **graph.Node) { parents[*child] = append(parents[*child], n) })
		if _, subset := l.subsets[n]; subset {
			todo = append(todo, n)
		}
	}
	tainted := map[*graph.Node]bool{}
	for ; len(todo) > 0; todo = todo[1:] {
		if n := todo[0]; !tainted[n] {
			tainted[n], todo = true, append(todo, parents[n]...)
		}
	}
	return tainted
}

// exclusive tells whether each tainted branch shares no value with any other branch.
func (l *lowerer) exclusive(branches []*graph.Node, tainted map[*graph.Node]bool) bool {
	var overlaps []*graph.Node
	for i, branch := range branches {
		if tainted[branch] {
			l.spend(len(branches))
			others := slices.Delete(slices.Clone(branches), i, i+1)
			overlaps = append(overlaps, graph.AllOf(branch, graph.AnyOf(others...)))
		}
	}
	return !slices.ContainsFunc(overlaps, func(n *graph.Node) bool { return witness(n) != nil })
}

// witness is solve.Witness for code that reports limits by panic.
func witness(n *graph.Node) *jsontree.Value {
	v, err := solve.Witness(n)
	if err != nil {
		panic(searchFault(err))
	}
	return v
}

func holds(n *graph.Node, v *jsontree.Value) bool {
	ok, err := solve.Holds(n, v)
	if err != nil {
		panic(searchFault(err))
	}
	return ok
}
