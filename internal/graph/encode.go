package graph

// The bytes that are hashed. Every list and string carries its length, so no
// two nodes share an encoding.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tokenjig/tokenjig/internal/jsontree"
)

func (s *sealer) encode(dst []byte, n *Node) []byte {
	dst = appendInt(append(dst, byte(n.Kind)), len(n.Args))
	switch n.Kind {
	case Type:
		dst = append(dst, byte(n.Types))
	case Enum:
		dst = appendValues(dst, n.Values)
	case Number:
		key := n.Numbers.Key()
		dst = append(dst, key[:]...)
	case String:
		key := n.Strings.Key()
		dst = append(dst, key[:]...)
	case Object:
		dst = appendObject(dst, n.Object)
	case Array:
		dst = appendInt(appendInt(appendInt(dst, len(n.Array.Prefix)), n.Array.Min), n.Array.Max)
	case Contains:
		dst = appendInt(dst, n.Count)
	}
	n.Edges(func(child **Node) { dst = append(dst, s.of(*child).hash[:]...) })
	return dst
}

func appendObject(dst []byte, shape *ObjectShape) []byte {
	dst = slices.Grow(dst, 48*len(shape.Properties)) // a name and a hash for each
	dst = appendInt(appendInt(appendInt(dst, shape.Min), shape.Max), len(shape.Properties))
	for _, p := range shape.Properties {
		dst = appendText(dst, p.Name)
	}
	dst = appendInt(dst, len(shape.Required))
	for _, name := range shape.Required {
		dst = appendText(dst, name)
	}
	dst = appendInt(dst, len(shape.Rules))
	for _, rule := range shape.Rules {
		dst = appendBool(dst, rule.SkipDeclared)
	}
	return dst
}

func appendValues(dst []byte, values []*jsontree.Value) []byte {
	dst = appendInt(dst, len(values))
	for _, v := range values {
		dst = appendValue(dst, v)
	}
	return dst
}

func appendValue(dst []byte, v *jsontree.Value) []byte {
	dst = append(dst, byte(v.Kind))
	switch v.Kind {
	case jsontree.Bool:
		dst = appendBool(dst, v.Bool)
	case jsontree.Number:
		dst = append(v.Number.AppendCompact(dst), 0)
	case jsontree.String:
		dst = appendText(dst, v.Text)
	case jsontree.Array:
		dst = appendValues(dst, v.Items)
	case jsontree.Object:
		dst = appendInt(dst, len(v.Members))
		for _, m := range v.Members {
			dst = appendValue(appendText(dst, m.Key), m.Value)
		}
	}
	return dst
}

func appendInt(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

func appendText(dst []byte, text string) []byte { return append(appendInt(dst, len(text)), text...) }

func appendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// normalValues sorts an enum in place and drops its repeats. Unless keys are
// ordered, it also sorts the members of the objects in it.
func normalValues(values []*jsontree.Value, ordered bool) []*jsontree.Value {
	if !ordered {
		for i, v := range values {
			values[i] = withSortedKeys(v)
		}
	}
	slices.SortFunc(values, compareValues)
	return slices.CompactFunc(values, jsontree.Equal)
}

func withSortedKeys(v *jsontree.Value) *jsontree.Value {
	if len(v.Items)+len(v.Members) == 0 {
		return v
	}
	sorted := &jsontree.Value{Kind: v.Kind, Items: slices.Clone(v.Items), Members: slices.Clone(v.SortedMembers())}
	for i, item := range sorted.Items {
		sorted.Items[i] = withSortedKeys(item)
	}
	for i, m := range sorted.Members {
		sorted.Members[i].Value = withSortedKeys(m.Value)
	}
	return sorted
}

func compareValues(a, b *jsontree.Value) int {
	if a.Kind != b.Kind {
		return cmp.Compare(a.Kind, b.Kind)
	}
	switch a.Kind {
	case jsontree.String:
		return strings.Compare(a.Text, b.Text)
	case jsontree.Number:
		return a.Number.Cmp(b.Number)
	case jsontree.Array:
		return slices.CompareFunc(a.Items, b.Items, compareValues)
	case jsontree.Object:
		return slices.CompareFunc(a.Members, b.Members, func(x, y jsontree.Member) int {
			if x.Key != y.Key {
				return strings.Compare(x.Key, y.Key)
			}
			return compareValues(x.Value, y.Value)
		})
	}
	return bytes.Compare(appendBool(nil, a.Bool), appendBool(nil, b.Bool))
}
