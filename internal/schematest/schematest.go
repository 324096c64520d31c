// Package schematest makes small random schemas and documents for property
// tests. Both draw on the same few keys and values, so that they often meet.
package schematest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	keys     = []string{`"a"`, `"b"`, `"ab"`, `"é"`}
	scalars  = []string{`null`, `true`, `false`, `0`, `1`, `2`, `-1`, `1.5`, `""`, `"a"`, `"b"`, `"ab"`, `"é"`, `"a."`}
	types    = []string{`"null"`, `"boolean"`, `"integer"`, `"number"`, `"string"`, `"array"`, `"array"`, `"object"`, `"object"`}
	patterns = []string{`"^a"`, `"b$"`, `"^[ab]?$"`, `"é"`, `"^(ab)*$"`, `"\\.$"`}
)

// Source draws schemas and documents.
type Source struct{ *rand.Rand }

// New returns a source that depends on the seed alone.
func New(seed uint64) Source { return Source{rand.New(rand.NewPCG(seed, 0))} }

func (r Source) pick(from []string) string { return from[r.IntN(len(from))] }

func (r Source) list(least, most int, item func() string) string {
	items := make([]string, least+r.IntN(most-least+1))
	for i := range items {
		items[i] = item()
	}
	return "[" + strings.Join(items, ",") + "]"
}

// distinct returns up to most members of a list, in random order.
func (r Source) distinct(from []string, least, most int) []string {
	var chosen []string
	for _, i := range r.Perm(len(from))[:least+r.IntN(most-least+1)] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func (r Source) object(keys []string, value func() string) string {
	for i := range keys {
		keys[i] += ":" + value()
	}
	return "{" + strings.Join(keys, ",") + "}"
}

// Document returns compact JSON that nests at most depth deep.
func (r Source) Document(depth int) string {
	inner := func() string { return r.Document(depth - 1 - r.IntN(2)) }
	switch n := r.IntN(5); {
	case depth <= 0 || n == 0:
		return r.pick(scalars)
	case n <= 2:
		return r.list(0, 3, inner)
	}
	return r.object(r.distinct(keys, 0, 3), inner)
}

// Schema returns a 2020-12 schema that may use any keyword, and may be recursive.
func (r Source) Schema() string { return r.schema(3, false) }

func (r Source) schema(depth int, nested bool) string {
	switch n := r.IntN(20); {
	case n == 0 && depth < 3:
		return r.pick([]string{"true", "false"})
	case n == 1 && nested:
		return `{"$ref":"#"}`
	}
	families := [...]func(depth int, nested bool) (name, value string){r.scalarKeyword, r.arrayKeyword, r.objectKeyword}
	family, used := r.IntN(len(families)), map[string]bool{}
	var members []string
	if depth == 3 && family > 0 {
		used["type"], members = true, []string{`"type":` + [...]string{1: `"array"`, 2: `"object"`}[family]}
	}
	for range 1 + r.IntN(depth+2) {
		keyword := families[family]
		if depth == 0 {
			keyword = r.scalarKeyword
		} else if r.IntN(4) == 0 {
			keyword = r.combinator
		}
		if name, value := keyword(depth-1, nested); !used[name] {
			used[name], members = true, append(members, fmt.Sprintf("%q:%s", name, value))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (r Source) count() string { return fmt.Sprint(r.IntN(4)) }

func (r Source) scalarKeyword(int, bool) (name, value string) {
	switch r.IntN(10) {
	case 0, 1, 2:
		return "type", r.pick(types)
	case 3, 4:
		return "enum", "[" + strings.Join(r.distinct(scalars, 1, 4), ",") + "]"
	case 5:
		return "const", r.Document(1)
	case 6:
		return r.pick([]string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}), r.pick(scalars[3:8])
	case 7:
		return "multipleOf", r.pick([]string{"2", "0.5", "1"})
	case 8:
		return r.pick([]string{"minLength", "maxLength"}), r.count()
	}
	return "pattern", r.pick(patterns)
}

func (r Source) arrayKeyword(depth int, _ bool) (name, value string) {
	inner := func() string { return r.schema(depth-r.IntN(depth+1), true) }
	switch r.IntN(9) {
	case 0, 1:
		return "items", inner()
	case 2:
		return "prefixItems", r.list(1, 3, inner)
	case 3, 4:
		return r.pick([]string{"minItems", "maxItems"}), r.count()
	case 5:
		return "contains", inner() + r.pick([]string{"", `,"minContains":` + r.count(), `,"maxContains":` + r.count()})
	case 6:
		return "unevaluatedItems", inner()
	}
	return "uniqueItems", "true"
}

func (r Source) objectKeyword(depth int, nested bool) (name, value string) {
	inner := func() string { return r.schema(depth-r.IntN(depth+1), true) }
	names := func() string { return "[" + strings.Join(r.distinct(keys, 1, 2), ",") + "]" }
	switch r.IntN(12) {
	case 0, 1, 2:
		return "properties", r.object(r.distinct(keys, 1, 3), inner)
	case 3, 4:
		return "required", names()
	case 5:
		return "patternProperties", r.object(r.distinct(patterns, 1, 2), inner)
	case 6, 7:
		return r.pick([]string{"additionalProperties", "unevaluatedProperties"}), r.pick([]string{"false", inner()})
	case 8:
		return r.pick([]string{"minProperties", "maxProperties"}), r.count()
	case 9:
		return "propertyNames", r.schema(0, false)
	case 10:
		return "dependentRequired", r.object(r.distinct(keys, 1, 2), names)
	}
	return "dependentSchemas", r.object(r.distinct(keys, 1, 1), func() string { return r.schema(depth, nested) })
}

func (r Source) combinator(depth int, nested bool) (name, value string) {
	inner := func() string { return r.schema(depth, nested) }
	switch r.IntN(5) {
	case 0:
		return "not", inner()
	case 1:
		return "if", inner() + `,"then":` + inner() + r.pick([]string{"", `,"else":` + inner()})
	}
	return r.pick([]string{"allOf", "anyOf", "oneOf"}), r.list(2, 3, inner)
}
