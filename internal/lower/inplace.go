package lower

// The keywords that apply a subschema to the value itself.

import (
	"iter"

	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/resolve"
)

func (l *lowerer) references(o *object) {
	for k := resolve.Ref; k <= resolve.RecursiveRef; k++ {
		if v := o.Of[k]; v != nil {
			l.at = o.site(k)
			l.add(l.schema(l.docs.Follow(o.schema, k, v), k))
		}
	}
}

// branch lowers the subschema v under keyword k, and notes if k can turn its truth against the whole.
func (l *lowerer) branch(o *object, k resolve.Keyword, v *jsontree.Value) *graph.Node {
	outerAt, outer := l.negateAt, l.negator
	if k == resolve.Not || k == resolve.If || k == resolve.OneOf {
		l.negateAt, l.negator = len(l.path), k
	}
	n := l.now(o, k, v)
	l.negateAt, l.negator = outerAt, outer
	return n
}

func (l *lowerer) combinators(o *object) {
	for _, v := range o.site(resolve.AllOf).as(jsontree.Array).Items {
		l.add(l.now(o, resolve.AllOf, v))
	}
	l.choose(o, resolve.AnyOf, graph.AnyOf)
	l.choose(o, resolve.OneOf, graph.OneOf)
	if at := o.site(resolve.Not); at.value != nil {
		l.assert(at, graph.Negate(l.branch(o, resolve.Not, at.value)))
	}
}

func (l *lowerer) choose(o *object, k resolve.Keyword, connect func(...*graph.Node) *graph.Node) {
	at := o.site(k)
	if at.value == nil {
		return
	}
	base := len(l.parts)
	for _, v := range at.as(jsontree.Array).Items {
		l.add(l.branch(o, k, v))
	}
	n := connect(l.parts[base:]...)
	l.parts = l.parts[:base]
	l.mark(n, choice)
	l.assert(at, n)
}

// conditional lowers if, then and else to two clauses, each with its consequence last.
func (l *lowerer) conditional(o *object) {
	if o.Of[resolve.If] == nil || !o.Any(resolve.Then, resolve.Else) {
		for k := resolve.Then; k <= resolve.Else; k++ {
			if o.Of[k] != nil {
				l.warn(o.Of[k], k.String(), `this has no effect without "if"`)
			}
		}
		return
	}
	fails := graph.Negate(l.branch(o, resolve.If, o.Of[resolve.If]))
	if at := o.site(resolve.Then); at.value != nil {
		l.assert(at, graph.AnyOf(fails, l.now(o, at.keyword, at.value)))
	}
	if at := o.site(resolve.Else); at.value != nil {
		// Left doubly negated, so that the condition is never taken for a declaration.
		holds := &graph.Node{Kind: graph.Not, Args: []*graph.Node{fails}}
		l.assert(at, graph.AnyOf(holds, l.now(o, at.keyword, at.value)))
	}
}

// dependents yields each entry of the three dependency keywords, with the name that triggers it.
func dependents(o *object) iter.Seq2[string, site] {
	return func(yield func(string, site) bool) {
		for k := resolve.Dependencies; k <= resolve.DependentSchemas; k++ {
			for _, m := range o.site(k).as(jsontree.Object).SortedMembers() {
				if at := (site{m.Value, k}); !yield(at.name(m.Key), at) {
					return
				}
			}
		}
	}
}

// listsNames tells whether a dependency is a list of names, and not a schema.
func listsNames(at site) bool {
	return at.keyword == resolve.DependentRequired || at.keyword == resolve.Dependencies && at.value.Kind == jsontree.Array
}

func (l *lowerer) dependencies(o *object) {
	for name, at := range dependents(o) {
		var then *graph.Node
		if listsNames(at) {
			then = objectNode(graph.ObjectShape{Required: at.names()})
			l.spend(len(then.Object.Required) / 4)
		} else {
			then = l.now(o, at.keyword, at.value)
		}
		lacks := objectNode(graph.ObjectShape{Properties: []graph.Property{{Name: name, Schema: graph.False}}})
		l.assert(at, graph.AnyOf(lacks, then))
	}
}
