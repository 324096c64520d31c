// Aiming: a document for each goal that is left. Goals that do not plainly
// clash are asked for together, along their shortest paths. Only when a lone
// goal has no document that way is every path tried, which settles it.

package cover

import (
	"cmp"
	"iter"
	"maps"
	"math/big"
	"slices"

	"github.com/tokenjig/tokenjig/internal/decimal"
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
)

const (
	batchGoals = 24
	// batchWindow is how far down the list a batch looks for goals that fit in.
	batchWindow = 256
	// mostLimits ends the aiming, as each question that is too hard takes long.
	mostLimits = 3
)

// Aim yields valid documents that also satisfy within, for the goals that are
// still uncovered when their turn comes. A goal that has none is proved
// unreachable; unless within is graph.True, for the reason given.
func (m *Map) Aim(within *graph.Node, reason string) iter.Seq[*jsontree.Value] {
	return func(yield func(*jsontree.Value) bool) {
		a := aimer{Map: m, within: within, reason: reason, yield: yield}
		queue := slices.Clone(m.goals)
		slices.Reverse(queue) // the deepest first, which cover the others on their way
		// The values of one enum clash, so they take turns with those of others.
		turns, given := map[*goal]int{}, map[*part]int{}
		for _, g := range queue {
			turns[g] = given[g.at]
			given[g.at]++
		}
		slices.SortStableFunc(queue, func(a, b *goal) int { return turns[a] - turns[b] })
		for len(queue) > 0 && !a.stopped && m.limits < mostLimits {
			var batch, skipped []*goal
			claims, taken := map[any]any{}, 0
			for ; taken < len(queue) && len(batch) < batchGoals && len(skipped) < batchWindow; taken++ {
				if g := queue[taken]; g.pending() && claim(claims, g) {
					batch = append(batch, g)
				} else if g.pending() {
					skipped = append(skipped, g)
				}
			}
			queue = queue[taken-len(skipped):]
			copy(queue, skipped)
			a.try(batch)
		}
	}
}

type aimer struct {
	*Map
	within  *graph.Node
	reason  string
	yield   func(*jsontree.Value) bool
	stopped bool
}

// path returns the edges from the goal's part up to the root.
func (g *goal) path() (edges []*edge) {
	at := g.at
	if g.via != nil {
		edges, at = append(edges, g.via), g.via.from
	}
	for ; at.shortest != nil; at = at.shortest.from {
		edges = append(edges, at.shortest)
	}
	return edges
}

// claim books the choices on the way to g, unless one of them has gone another way.
func claim(claims map[any]any, g *goal) bool {
	wanted := map[any]any{}
	if g.via == nil {
		wanted[g.at] = g
	}
	for _, e := range g.path() {
		if e.choice != nil {
			wanted[e.choice] = e
		}
	}
	for key, value := range wanted {
		if other := claims[key]; other != nil && other != value {
			return false
		}
	}
	maps.Copy(claims, wanted)
	return true
}

func (a *aimer) try(batch []*goal) {
	batch = slices.DeleteFunc(batch, func(g *goal) bool { return !g.pending() })
	if len(batch) == 0 || a.stopped || a.limits >= mostLimits {
		return
	}
	var w wish
	for _, g := range batch {
		w.add(g)
	}
	doc, _ := a.ask(a.root, a.within, w.node())
	if doc == nil && len(batch) > 1 {
		a.try(batch[:len(batch)/2])
		a.try(batch[len(batch)/2:])
		return
	} else if doc == nil {
		doc = a.settle(batch[0])
	}
	a.stopped = doc != nil && !a.yield(doc)
}

// ask returns a value of all the nodes, or else whether it is sure that there is none.
func (m *Map) ask(nodes ...*graph.Node) (v *jsontree.Value, none bool) {
	v, err := m.solver.Witness(graph.AllOf(nodes...))
	if err != nil {
		m.limits++
	}
	return v, v == nil && err == nil
}

func (m *Map) empty(nodes ...*graph.Node) bool {
	_, none := m.ask(nodes...)
	return none
}

// settle returns a document for g by any path, or notes why there is none.
func (a *aimer) settle(g *goal) *jsontree.Value {
	anyPath := reaching(g, a.parts[0])
	doc, none := a.ask(a.root, a.within, anyPath)
	switch {
	case !none:
	case a.within != graph.True && !a.empty(a.root, anyPath):
		g.never = a.reason
	case a.root != a.parts[0].node && !a.empty(a.parts[0].node, anyPath):
		g.never = "it needs a key that is not declared, and those are forbidden"
	case g.kind == Bound:
		g.never = "no valid value lies on this bound"
	case g.via != nil && a.empty(g.at.node):
		g.never = "its schema allows no value"
	case g.via == nil && a.empty(g.at.node, g.holds), g.via != nil && a.empty(g.via.from.node, g.via.step(graph.True)):
		g.never = "the keywords beside it rule it out"
	default:
		g.never = "the schemas around it rule it out"
	}
	return doc
}

// wish is what some goals ask of one value, and of the values that edges lead to.
type wish struct {
	holds []*graph.Node
	edges []*edge
	inner []*wish // by edges
}

func (w *wish) add(g *goal) {
	for _, e := range slices.Backward(g.path()) {
		i := slices.Index(w.edges, e)
		if i < 0 {
			i, w.edges, w.inner = len(w.edges), append(w.edges, e), append(w.inner, &wish{})
		}
		w = w.inner[i]
	}
	w.holds = append(w.holds, g.holds)
}

// node names a key or an index for every edge, which spares the solver a search.
func (w *wish) node() *graph.Node {
	all := w.holds
	var members []graph.Property
	for i, e := range w.edges {
		inner := graph.AllOf(e.guard, w.inner[i].node())
		switch e.kind {
		case sameValue:
			all = append(all, inner)
		case property:
			members = append(members, graph.Property{Name: e.name, Schema: inner})
		case otherKeys:
			all = append(all, e.withSomeKey(inner))
		default:
			all = append(all, withItem(e.index, inner))
		}
	}
	if len(members) > 0 {
		all = append(all, having(members...))
	}
	return graph.AllOf(all...)
}

func (e *edge) withSomeKey(inner *graph.Node) (n *graph.Node) {
	n = graph.False
	defer limit.Catch(new(error))
	if start, ok := e.keys.Start(); ok {
		for key := range start.Completions() {
			if e.from.properties[key] == nil {
				return having(graph.Property{Name: key, Schema: inner})
			}
		}
	}
	return n
}

// step returns exactly the values from which the edge leads to a value of inner.
func (e *edge) step(inner *graph.Node) *graph.Node {
	inner = graph.AllOf(e.guard, inner)
	lacking := &graph.Node{Kind: graph.Not, Args: []*graph.Node{inner}}
	switch e.kind {
	case sameValue:
		return inner
	case property:
		return having(graph.Property{Name: e.name, Schema: inner})
	case item:
		return withItem(e.index, inner)
	case laterItems:
		prefix := slices.Repeat([]*graph.Node{graph.True}, e.index)
		return graph.Negate(&graph.Node{Kind: graph.Array, Array: &graph.ArrayShape{Prefix: prefix, Rest: lacking, Max: graph.Unbounded}})
	}
	keys := &graph.Node{Kind: graph.String, Strings: e.keys}
	shape := &graph.ObjectShape{Rules: []graph.Rule{{Keys: keys, Schema: lacking, SkipDeclared: e.spares}}, Max: graph.Unbounded}
	for _, declared := range e.from.edges[:len(e.from.properties)] {
		shape.Properties = append(shape.Properties, graph.Property{Name: declared.name, Schema: graph.True})
	}
	return graph.Negate(&graph.Node{Kind: graph.Object, Object: shape})
}

// reaching returns the documents that meet g by any path.
func reaching(g *goal, root *part) *graph.Node {
	target, holds := g.at, g.holds
	if g.via != nil {
		target, holds = g.via.from, g.via.step(graph.True)
	}
	// A node for each part above the target, to be filled in, as they can form cycles.
	nodes, above := map[*part]*graph.Node{target: {Kind: graph.Or}}, []*part{target}
	for i := 0; i < len(above); i++ {
		for _, e := range above[i].parents {
			if nodes[e.from] == nil {
				nodes[e.from], above = &graph.Node{Kind: graph.Or}, append(above, e.from)
			}
		}
	}
	steps := map[*edge]*graph.Node{}
	var ways func(p *part, open []*part) []*graph.Node
	ways = func(p *part, open []*part) (all []*graph.Node) {
		if p == target {
			all = append(all, holds)
		}
		for _, e := range p.edges {
			switch {
			case nodes[e.to] == nil:
			case e.kind == sameValue && loopsBack(e, map[*part]bool{}, p):
				// A cycle of nodes must enter the value, so such a loop is unrolled.
				if !slices.Contains(open, e.to) && e.to != p {
					all = append(all, e.step(graph.AnyOf(ways(e.to, append(open, p))...)))
				}
			default:
				if steps[e] == nil {
					steps[e] = e.step(nodes[e.to])
				}
				all = append(all, steps[e])
			}
		}
		return all
	}
	for _, p := range above {
		nodes[p].Args = ways(p, nil)
	}
	return nodes[root]
}

// loopsBack reports whether e leads to start without entering the value.
func loopsBack(e *edge, seen map[*part]bool, start *part) bool {
	if e.kind != sameValue || seen[e.to] {
		return false
	}
	seen[e.to] = true
	return e.to == start || slices.ContainsFunc(e.to.edges, func(next *edge) bool { return loopsBack(next, seen, start) })
}

func ofType(kind jsontree.Kind) *graph.Node {
	return &graph.Node{Kind: graph.Type, Types: graph.TypeOf(kind)}
}

// having returns the objects that have these members.
func having(members ...graph.Property) *graph.Node {
	slices.SortFunc(members, func(a, b graph.Property) int { return cmp.Compare(a.Name, b.Name) })
	shape := &graph.ObjectShape{Properties: members, Max: graph.Unbounded}
	for _, m := range members {
		shape.Required = append(shape.Required, m.Name)
	}
	return graph.AllOf(ofType(jsontree.Object), &graph.Node{Kind: graph.Object, Object: shape})
}

func withItem(index int, inner *graph.Node) *graph.Node {
	prefix := append(slices.Repeat([]*graph.Node{graph.True}, index), inner)
	shape := &graph.ArrayShape{Prefix: prefix, Rest: graph.True, Min: index + 1, Max: graph.Unbounded}
	return graph.AllOf(ofType(jsontree.Array), &graph.Node{Kind: graph.Array, Array: shape})
}

// Plus returns d + n, or d if that has too many digits to write plainly.
func Plus(d decimal.Decimal, n int64) decimal.Decimal {
	if d.PlainLen() > limit.Default.NumberDigits {
		return d
	}
	sum, _ := new(big.Rat).SetString(d.String())
	sum.Add(sum, big.NewRat(n, 1))
	exact, _ := decimal.Parse(sum.FloatString(int(max(-d.Exponent(), 0)))) // plain notation always parses
	return exact
}
