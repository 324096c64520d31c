package lower

// unevaluatedProperties and unevaluatedItems as clauses. The keys, or the
// items, fall into classes that the same parts of the cover reach. Each class
// gives one clause: a condition of those parts holds, or else the class
// satisfies the keyword's schema.

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/regex"
	"github.com/tokenjig/tokenjig/internal/resolve"
)

// unevaluated lowers the keyword k with the clauses that build makes.
func (l *lowerer) unevaluated(o *object, k resolve.Keyword, build func(c *cover, schema *graph.Node) []*graph.Node) {
	if v := o.Of[k]; v == nil || v.Bool {
		return
	}
	var c cover
	l.fillCover(&c, o, k)
	l.at = o.site(k)
	if all := c.condition(part{}); all != graph.True {
		l.assert(l.at, graph.AnyOf(all, graph.AllOf(build(&c, l.promise(o, k))...)))
	}
}

func (l *lowerer) unevaluatedProperties(o *object) {
	if k, _ := restKeyword(o); k == resolve.UnevaluatedProperties {
		return // it is in the object's own atom
	}
	l.unevaluated(o, resolve.UnevaluatedProperties, func(c *cover, schema *graph.Node) []*graph.Node {
		var names, patterns []part
		for _, p := range c.parts {
			switch p.kind {
			case named:
				names = append(names, p)
			case matching:
				patterns = append(patterns, p)
			}
		}
		clauses := l.namedClauses(c, names, patterns, schema)
		spared := make([]graph.Property, len(names))
		for i, p := range names {
			spared[i] = graph.Property{Name: p.name, Schema: graph.True}
		}
		l.keyClasses(c, patterns, regex.All(), graph.False, func(keys *regex.Set, when *graph.Node) {
			l.spend(len(spared))
			rule := graph.Rule{Keys: stringNode(keys), Schema: schema, SkipDeclared: true}
			atom := objectNode(graph.ObjectShape{Properties: slices.Clone(spared), Rules: []graph.Rule{rule}})
			clauses = append(clauses, graph.AnyOf(when, atom))
		})
		return clauses
	})
}

// namedClauses returns one clause for all the names that are evaluated under one condition.
func (l *lowerer) namedClauses(c *cover, names, patterns []part, schema *graph.Node) (clauses []*graph.Node) {
	shapes := map[*graph.Node]*graph.ObjectShape{}
	for _, p := range names {
		when := c.when[p]
		l.spend(len(patterns))
		for _, q := range patterns {
			if q.pattern.Strings.Contains(p.name) {
				when = l.either(when, c.when[q])
			}
		}
		if shapes[when] == nil {
			atom := objectNode(graph.ObjectShape{})
			shapes[when], clauses = atom.Object, append(clauses, graph.AnyOf(when, atom))
		}
		shapes[when].Properties = append(shapes[when].Properties, graph.Property{Name: p.name, Schema: schema})
	}
	return clauses
}

// classSteps is the charge for a class. Their number can double with each
// pattern or "contains" in a branch, and the solver pays for every one.
const classSteps = 200

// keyClasses splits keys, which are evaluated under when, by each of patterns.
// It emits the classes that are not always evaluated.
func (l *lowerer) keyClasses(c *cover, patterns []part, keys *regex.Set, when *graph.Node, emit func(*regex.Set, *graph.Node)) {
	for ; len(patterns) > 0; patterns = patterns[1:] {
		first := patterns[0]
		if inside := l.either(when, c.when[first]); inside != graph.True {
			l.spend(classSteps + len(patterns))
			meeting := slices.DeleteFunc(slices.Clone(patterns[1:]), func(p part) bool { return !l.overlap(first.pattern, p.pattern) })
			l.keyClasses(c, meeting, regex.And(keys, first.pattern.Strings), inside, emit)
		}
		keys = regex.And(keys, regex.Not(first.pattern.Strings))
	}
	emit(keys, when)
}

// overlap tells whether some key matches both patterns.
func (l *lowerer) overlap(a, b *graph.Node) bool {
	pair := [2]*graph.Node{a, b}
	live, known := l.overlaps[pair]
	if !known {
		l.spend(classSteps)
		_, live = regex.And(a.Strings, b.Strings).Start()
		store(&l.overlaps, pair, live)
	}
	return live
}

func (l *lowerer) unevaluatedItems(o *object) {
	l.unevaluated(o, resolve.UnevaluatedItems, func(c *cover, schema *graph.Node) (clauses []*graph.Node) {
		lengths := []int{0}
		var conditions, schemas []*graph.Node
		for _, p := range c.parts {
			switch p.kind {
			case leading:
				lengths = append(lengths, p.length)
			case contained:
				item := &graph.Node{Kind: graph.And, Args: make([]*graph.Node, 1)}
				l.queue = append(l.queue, pending{&item.Args[0], p.schema, resolve.Contains})
				conditions, schemas = append(conditions, c.when[p]), append(schemas, item)
			}
		}
		// Unless a longer prefix is evaluated, only "contains" can spare an item past this one.
		slices.Sort(lengths)
		longer := graph.False
		for _, length := range slices.Backward(lengths) {
			l.itemClasses(conditions, schemas, longer, schema, func(when, item *graph.Node) {
				l.spend(length)
				clauses = append(clauses, graph.AnyOf(when, arrayNode(slices.Repeat([]*graph.Node{graph.True}, length), item)))
			})
			longer = l.either(longer, c.condition(part{kind: leading, length: length}))
		}
		return clauses
	})
}

// itemClasses emits a clause for each set of "contains" keywords that may be out
// of force: one of them is in force after all, or every item is spared by another or satisfies item.
func (l *lowerer) itemClasses(conditions, schemas []*graph.Node, when, item *graph.Node, emit func(when, item *graph.Node)) {
	switch {
	case when == graph.True:
	case len(conditions) == 0:
		emit(when, item)
	default:
		l.spend(classSteps)
		l.itemClasses(conditions[1:], schemas[1:], when, l.either(item, schemas[0]), emit)
		l.itemClasses(conditions[1:], schemas[1:], l.either(when, conditions[0]), item, emit)
	}
}
