package lower

// Types, constants, numbers and strings.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tokenjig/tokenjig/internal/format"
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
	"github.com/tokenjig/tokenjig/internal/number"
	"github.com/tokenjig/tokenjig/internal/regex"
	"github.com/tokenjig/tokenjig/internal/resolve"
)

// typeNames is indexed by jsontree.Kind, with "integer" after those.
var typeNames = []string{"null", "boolean", "number", "string", "array", "object", "integer"}

const integerType = graph.AnyType + 1

// typeKeyword lowers "type", and tells whether it allows only the integers among numbers.
func (l *lowerer) typeKeyword(o *object) (integer bool) {
	at := o.site(resolve.Type)
	nullable := l.nullable(o)
	if at.value == nil {
		return false
	}
	var types graph.Types
	if at.value.Kind != jsontree.Array {
		types = typeNamed(at)
	}
	for _, item := range at.value.Items {
		types |= typeNamed(at.inner(item))
	}
	if nullable {
		types |= graph.TypeOf(jsontree.Null)
	}
	if numbers := graph.TypeOf(jsontree.Number); types&integerType != 0 {
		integer = types&numbers == 0
		types = types&^integerType | numbers
	}
	l.assert(at, l.typeNode(types))
	return integer
}

func typeNamed(at site) graph.Types {
	name := at.as(jsontree.String).Text
	i := slices.Index(typeNames, name)
	if i < 0 {
		refuse(resolve.Invalid, at, "%.80q is not a JSON type%s", name, hint(name, slices.Values(typeNames)))
	}
	return 1 << i
}

func (l *lowerer) typeNode(types graph.Types) *graph.Node {
	if types == 0 {
		return graph.False
	}
	if l.types[types] == nil {
		l.types[types] = &graph.Node{Kind: graph.Type, Types: types}
	}
	return l.types[types]
}

func (l *lowerer) nullable(o *object) bool {
	at := o.site(resolve.Nullable)
	switch {
	case at.value == nil:
	case !l.Nullable:
		if at.value.Bool {
			l.warn(at.value, "nullable", `"nullable" is OpenAPI's, and is ignored without the nullable option`)
		}
	case at.as(jsontree.Bool).Bool:
		if o.Of[resolve.Type] == nil {
			l.warn(at.value, "nullable", `"nullable" has no effect without a "type" beside it`)
		}
		return true
	}
	return false
}

func (l *lowerer) enums(o *object) {
	if at := o.site(resolve.Enum); at.value != nil {
		l.enum(at, at.as(jsontree.Array).Items)
	}
	if at := o.site(resolve.Const); at.value != nil {
		l.enum(at, []*jsontree.Value{at.value})
	}
}

func (l *lowerer) enum(at site, values []*jsontree.Value) {
	values = slices.DeleteFunc(slices.Clone(values), func(v *jsontree.Value) bool { return !l.writable(at.inner(v)) })
	l.assert(at, &graph.Node{Kind: graph.Enum, Values: values})
}

// numbers lowers the numeric keywords to one atom, or to one each for messages.
func (l *lowerer) numbers(o *object, integer bool) {
	var sets []*number.Set
	add := func(at site, set *number.Set) {
		if l.trace != nil {
			l.assert(at, &graph.Node{Kind: graph.Number, Numbers: set})
		} else {
			sets = append(sets, set)
		}
	}
	if integer {
		add(o.site(resolve.Type), number.Integers())
	}
	for i, bound := range [...]site{o.site(resolve.Minimum), o.site(resolve.Maximum)} {
		newSet, exclusive := number.AtLeast, o.site(resolve.ExclusiveMinimum)
		if i == 1 {
			newSet, exclusive = number.AtMost, o.site(resolve.ExclusiveMaximum)
		}
		// Draft 4's Boolean form and the later numeric form cannot be mistaken for each other.
		if bound.value != nil {
			add(bound, newSet(bound.number(), exclusive.value != nil && exclusive.value.Bool))
		}
		if exclusive.value != nil && exclusive.value.Kind != jsontree.Bool {
			add(exclusive, newSet(exclusive.number(), true))
		}
	}
	if at := o.site(resolve.MultipleOf); at.value != nil {
		if at.number().Sign() <= 0 {
			refuse(resolve.Invalid, at, "multipleOf must be above zero")
		}
		add(at, number.MultipleOf(at.number()))
	}
	if set := number.And(sets...); set != number.All() {
		l.add(&graph.Node{Kind: graph.Number, Numbers: set})
	}
}

func stringNode(set *regex.Set) *graph.Node {
	if set == regex.All() {
		return graph.True
	}
	return &graph.Node{Kind: graph.String, Strings: set}
}

// strings lowers the string keywords to one atom, or to one each for messages.
func (l *lowerer) strings(o *object) {
	var sets []*regex.Set
	add := func(at site, set *regex.Set) {
		if l.trace != nil {
			l.assert(at, stringNode(set))
		} else {
			sets = append(sets, set)
		}
	}
	if at := o.site(resolve.MinLength); at.least() > 0 {
		add(at, regex.Length(at.least(), -1))
	}
	if at := o.site(resolve.MaxLength); at.most() != graph.Unbounded {
		add(at, regex.Length(0, at.most()))
	}
	if at := o.site(resolve.Pattern); at.value != nil {
		add(at, l.pattern(at, at.as(jsontree.String).Text).Strings)
	}
	if at := o.site(resolve.Format); at.value != nil && (!l.AnnotateFormats || o.schema.Dialect().AssertsFormat) {
		name := at.as(jsontree.String).Text
		switch set, subset, known := format.Lookup(name); {
		case subset:
			l.subsetFormat(at, set)
		case known:
			add(at, set)
		case l.trace != nil:
			l.warn(at.value, "format", fmt.Sprintf("the format %.80q is unknown, and constrains nothing%s", name, hint(name, slices.Values(format.Names()))))
		}
	}
	l.add(stringNode(regex.And(sets...)))
}

// pattern returns the String atom of a regular expression that stands at at.
func (l *lowerer) pattern(at site, text string) *graph.Node {
	if n := l.patterns[text]; n != nil {
		return n
	}
	l.at = at
	set, err := regex.Parse(jsontree.EscapeSurrogates(text))
	if err != nil {
		kind := resolve.Invalid
		if cause := new(regex.Error); errors.Is(err, limit.ErrExceeded) {
			kind = resolve.OverLimit
		} else if errors.As(err, &cause) && cause.Unsupported {
			kind = resolve.Unsupported
		}
		refuse(kind, at, "%.200q: %v", text, err)
	}
	n := &graph.Node{Kind: graph.String, Strings: set}
	store(&l.patterns, text, n)
	return n
}

// store sets a key of a map that is made on first use.
func store[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
