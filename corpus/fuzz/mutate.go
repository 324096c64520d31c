// Near misses: small changes to a valid value. The validator says on which side
// of the schema each falls, and the masks must say the same.

package fuzz

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/corpus/fuzz/internal/cover"
	"github.com/tokenjig/tokenjig/internal/decimal"
	"github.com/tokenjig/tokenjig/internal/jsonstr"
	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// oddValues covers every type, and strings that need care.
var oddValues = []*jsontree.Value{
	{}, {Kind: jsontree.Bool}, {Kind: jsontree.Bool, Bool: true}, {Kind: jsontree.Array}, {Kind: jsontree.Object},
	{Kind: jsontree.Number}, {Kind: jsontree.Number, Number: decimal.FromInt(-1)}, {Kind: jsontree.Number, Number: decimal.New(false, "15", -1)},
	{Kind: jsontree.String}, {Kind: jsontree.String, Text: "a"}, {Kind: jsontree.String, Text: "é森😀"}, {Kind: jsontree.String, Text: "\"\\\n"},
}

// resized returns v one step smaller or larger, or v itself if there is no such value.
func resized(v *jsontree.Value, larger bool) *jsontree.Value {
	w := *v
	switch last, size := utf8.DecodeLastRuneInString(v.Text); {
	case v.Kind == jsontree.Bool:
		w.Bool = larger
	case v.Kind == jsontree.Number && larger:
		w.Number = cover.Plus(v.Number, 1)
	case v.Kind == jsontree.Number:
		w.Number = cover.Plus(v.Number, -1)
	case !larger:
		w.Text, w.Items, w.Members = v.Text[:len(v.Text)-size], v.Items[:max(len(v.Items)-1, 0)], v.Members[:max(len(v.Members)-1, 0)]
	case v.Kind == jsontree.String && size > 0:
		w.Text += string(last)
	case v.Kind == jsontree.String:
		w.Text = "a"
	case len(v.Items) > 0:
		w.Items = append(slices.Clip(v.Items), v.Items[len(v.Items)-1])
	case v.Kind == jsontree.Array:
		w.Items = oddValues[:1]
	case len(v.Members) > 0:
		extra := v.Members[len(v.Members)-1]
		w.Members = append(slices.Clip(v.Members), jsontree.Member{Key: extra.Key + "é", Value: extra.Value})
	case v.Kind == jsontree.Object:
		w.Members = []jsontree.Member{{Key: "é", Value: oddValues[0]}}
	}
	return &w
}

// mutated returns doc with one change, which may take a value from donor or repeat a key.
func mutated(rng *rand.Rand, doc, donor *jsontree.Value) *jsontree.Value {
	someOf := func(doc *jsontree.Value) *jsontree.Value {
		all := descendants(nil, doc)
		return all[rng.IntN(len(all))]
	}
	old := someOf(doc)
	w := *old
	switch roll := rng.IntN(8); {
	case roll == 0:
		w = *oddValues[rng.IntN(len(oddValues))]
	case roll == 1:
		w = *someOf(donor)
	case roll == 2 && len(w.Members) > 0:
		w.Members = append(slices.Clip(w.Members), w.Members[rng.IntN(len(w.Members))])
	case roll == 3 && len(w.Members) > 0:
		i := rng.IntN(len(w.Members))
		w.Members = slices.Delete(slices.Clone(w.Members), i, i+1)
	case roll == 4 && len(w.Members)+len(w.Items) > 1:
		w.Members, w.Items = shuffled(rng, w.Members), shuffled(rng, w.Items)
	case roll == 5 && len(w.Members) > 0:
		if other := someOf(donor); len(other.Members) > 0 {
			w.Members = append(slices.Clip(w.Members), other.Members[rng.IntN(len(other.Members))])
		}
	default:
		w = *resized(old, rng.IntN(2) == 0)
	}
	return replaced(doc, old, &w)
}

func shuffled[T any](rng *rand.Rand, list []T) []T {
	list = slices.Clone(list)
	rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// descendants appends v and the values within it, in the order in which they are written.
func descendants(dst []*jsontree.Value, v *jsontree.Value) []*jsontree.Value {
	dst = append(dst, v)
	for _, item := range v.Items {
		dst = descendants(dst, item)
	}
	for _, m := range v.Members {
		dst = descendants(dst, m.Value)
	}
	return dst
}

// replaced returns a copy of v that has with in the place of old.
func replaced(v, old, with *jsontree.Value) *jsontree.Value {
	if v == old {
		return with
	} else if len(v.Items)+len(v.Members) == 0 {
		return v
	}
	w := &jsontree.Value{Kind: v.Kind, Items: slices.Clone(v.Items), Members: slices.Clone(v.Members)}
	for i := range w.Items {
		w.Items[i] = replaced(w.Items[i], old, with)
	}
	for i := range w.Members {
		w.Members[i].Value = replaced(w.Members[i].Value, old, with)
	}
	return w
}

// speller writes values in ways that every grammar allows.
type speller struct {
	spaced  bool // a space follows each comma and colon
	escaped bool // what is not ASCII is escaped
}

// value spells a repeated key the other way than its first.
func (s speller) value(dst []byte, v *jsontree.Value) []byte {
	separate := func(b byte, needed bool) {
		if needed {
			if dst = append(dst, b); s.spaced {
				dst = append(dst, ' ')
			}
		}
	}
	switch v.Kind {
	case jsontree.String:
		return quote(dst, v.Text, s.escaped)
	case jsontree.Array:
		dst = append(dst, '[')
		for i, item := range v.Items {
			separate(',', i > 0)
			dst = s.value(dst, item)
		}
		return append(dst, ']')
	case jsontree.Object:
		dst = append(dst, '{')
		for i, m := range v.Members {
			separate(',', i > 0)
			again := i == len(v.Members)-1 && slices.ContainsFunc(v.Members[:i], func(first jsontree.Member) bool { return first.Key == m.Key })
			dst = quote(dst, m.Key, s.escaped != again)
			separate(':', true)
			dst = s.value(dst, m.Value)
		}
		return append(dst, '}')
	default:
		return v.Append(dst)
	}
}

func quote(dst []byte, text string, escaped bool) []byte {
	dst = append(dst, '"')
	if !escaped {
		return append(jsonstr.Append(dst, text), '"')
	}
	for _, r := range text {
		if r < utf8.RuneSelf {
			dst = jsonstr.Append(dst, string(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			dst = fmt.Appendf(dst, `\u%04x`, unit)
		}
	}
	return append(dst, '"')
}
