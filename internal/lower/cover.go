package lower

// What a schema evaluates, for unevaluatedProperties and unevaluatedItems.
//
// A branch's keys count only if the branch holds. So a cover lists parts of a
// container, each with the formula under which it is evaluated, given that the
// schema as a whole holds. It grows with the schema, and not with the number of
// ways in which branches can combine.

import (
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/resolve"
)

// part is some of a container's members or items.
type part struct {
	kind    partKind
	name    string         // named
	pattern *graph.Node    // matching: a String atom
	length  int            // leading
	schema  resolve.Schema // contained
}

type partKind uint8

const (
	everything partKind = iota
	named               // the member with this name
	matching            // the members whose key matches
	leading             // the first so many items
	contained           // the items that satisfy a schema
)

type cover struct {
	parts []part // in the order met
	when  map[part]*graph.Node
}

// condition returns the formula under which p is evaluated.
func (c *cover) condition(p part) *graph.Node {
	if n := c.when[p]; n != nil {
		return n
	}
	return graph.False
}

type coverKey struct {
	schema resolve.Schema
	of     resolve.Keyword // UnevaluatedProperties or UnevaluatedItems
}

type junction struct {
	kind graph.Kind
	a, b *graph.Node
}

// both and either give one node for one pair, so that equal conditions compare equal.
func (l *lowerer) both(a, b *graph.Node) *graph.Node {
	return l.join(junction{graph.And, a, b}, graph.AllOf)
}

func (l *lowerer) either(a, b *graph.Node) *graph.Node {
	return l.join(junction{graph.Or, a, b}, graph.AnyOf)
}

func (l *lowerer) join(j junction, connect func(...*graph.Node) *graph.Node) *graph.Node {
	l.spend(1)
	n := l.joined[j]
	if n == nil {
		n = connect(j.a, j.b)
		store(&l.joined, j, n)
	}
	return n
}

func (l *lowerer) include(c *cover, p part, when *graph.Node) {
	if when == graph.False {
		return
	}
	if c.when[p] == nil {
		c.parts = append(c.parts, p)
	}
	store(&c.when, p, l.either(c.condition(p), when))
}

// coverOf returns what the subschema s evaluates, its own keyword of included.
func (l *lowerer) coverOf(s resolve.Schema, of resolve.Keyword) *cover {
	c := l.covers[coverKey{s, of}]
	if c == nil {
		c = &cover{}
		store(&l.covers, coverKey{s, of}, c) // first, for a loop
		o := object{schema: s}
		if o.Read(s, nil); o.Of[of] != nil {
			l.include(c, part{}, graph.True)
		} else {
			l.fillCover(c, &o, of)
		}
	}
	return c
}

// fillCover adds what the keywords of o evaluate, apart from the keyword of.
func (l *lowerer) fillCover(c *cover, o *object, of resolve.Keyword) {
	if of == resolve.UnevaluatedProperties {
		l.coverMembers(c, o)
	} else {
		l.coverItems(c, o)
	}
	merge := func(s resolve.Schema, when *graph.Node) {
		inner := l.coverOf(s, of)
		for _, p := range inner.parts {
			l.include(c, p, l.both(when, inner.when[p]))
		}
	}
	child := func(v *jsontree.Value) resolve.Schema { return l.docs.Child(o.schema, v) }

	for k := resolve.Ref; k <= resolve.RecursiveRef; k++ {
		if v := o.Of[k]; v != nil {
			merge(l.docs.Follow(o.schema, k, v), graph.True)
		}
	}
	for _, v := range o.site(resolve.AllOf).as(jsontree.Array).Items {
		merge(child(v), graph.True)
	}
	for k := resolve.AnyOf; k <= resolve.OneOf; k++ {
		for _, v := range o.site(k).as(jsontree.Array).Items {
			merge(child(v), l.branch(o, k, v))
		}
	}
	if v := o.Of[resolve.If]; v != nil {
		holds := l.branch(o, resolve.If, v)
		merge(child(v), holds)
		if v := o.Of[resolve.Then]; v != nil {
			merge(child(v), holds)
		}
		if v := o.Of[resolve.Else]; v != nil {
			merge(child(v), graph.Negate(holds))
		}
	}
	for name, at := range dependents(o) {
		if of == resolve.UnevaluatedProperties && !listsNames(at) {
			merge(child(at.value), objectNode(graph.ObjectShape{Required: []string{name}}))
		}
	}
}

func (l *lowerer) coverMembers(c *cover, o *object) {
	if o.Of[resolve.AdditionalProperties] != nil {
		l.include(c, part{}, graph.True)
	}
	for _, m := range o.site(resolve.Properties).as(jsontree.Object).Members {
		l.include(c, part{kind: named, name: m.Key}, graph.True)
	}
	for _, m := range o.site(resolve.PatternProperties).as(jsontree.Object).SortedMembers() {
		l.include(c, part{kind: matching, pattern: l.pattern(site{m.Value, resolve.PatternProperties}, m.Key)}, graph.True)
	}
}

func (l *lowerer) coverItems(c *cover, o *object) {
	prefix, rest := tuple(o)
	if rest.value != nil {
		l.include(c, part{}, graph.True)
	}
	if n := len(prefix.as(jsontree.Array).Items); n > 0 {
		l.include(c, part{kind: leading, length: n}, graph.True)
	}
	if v := o.Of[resolve.Contains]; v != nil && o.schema.Dialect().Draft >= resolve.Draft2020 {
		l.include(c, part{kind: contained, schema: l.docs.Child(o.schema, v)}, graph.True)
	}
}
