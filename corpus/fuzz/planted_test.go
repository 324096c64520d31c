package fuzz

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/mask"
)

// planted is a matcher with a fault in it.
type planted struct {
	matcher
	text   []byte
	fill   func(text []byte, dst bitset.Set) error
	accept func(text []byte, id int32) (as int32, err error)
}

func (m *planted) Fill(dst []uint32) error {
	if err := m.matcher.Fill(dst); err != nil || m.fill == nil {
		return err
	}
	return m.fill(m.text, dst)
}

func (m *planted) Accept(id int32) (err error) {
	as := id
	if m.accept != nil {
		if as, err = m.accept(m.text, id); err != nil {
			return err
		}
	}
	if err = m.matcher.Accept(as); err == nil {
		m.text = append(m.text, byte(id))
	}
	return err
}

func (m *planted) clone() matcher {
	return &planted{m.matcher.clone(), slices.Clip(m.text), m.fill, m.accept}
}

// plant makes the fuzzer's matchers follow another schema, if one is given, and have a fault.
func plant(t *testing.T, f *Fuzzer, schema string, fault planted) {
	sound := f.newMatcher
	var other *grammar.Grammar
	if schema != "" {
		other = compile(t, schema)
	}
	f.newMatcher = func(g *grammar.Grammar, opts ...mask.Option) (matcher, error) {
		if other != nil {
			g = other
		}
		m, err := sound(g, opts...)
		return &planted{matcher: m, fill: fault.fill, accept: fault.accept}, err
	}
}

func TestCatchesADroppedOrAddedRule(t *testing.T) {
	for _, c := range []struct {
		schema, enforced string
		kind             Kind
		text, pointer    string
	}{
		{`{"type":"integer","minimum":0,"maximum":1234567}`, `{"type":"integer","minimum":0,"maximum":1234568}`, Invalid, `1234568`, "/maximum"},
		{`{"type":"number","exclusiveMinimum":977}`, `{"type":"number","minimum":977}`, Invalid, `977`, "/exclusiveMinimum"},
		{`{"properties":{"a":{"maxLength":2}}}`, `{"properties":{"a":{}}}`, Invalid, `{"a":"aaa"}`, "/properties/a/maxLength"},
		{`{"type":"array","items":{"const":1},"maxItems":3}`, `{"type":"array","items":{"const":1}}`, Invalid, `[1,1,1,1]`, "/maxItems"},
		{`{"type":"array","items":{"const":1},"uniqueItems":true}`, `{"type":"array","items":{"const":1}}`, Invalid, `[1,1]`, "/uniqueItems"},
		{`{"type":"string","pattern":"^(?=a)a{1,2}$","maxLength":1}`, `{"enum":["a","aa"]}`, Invalid, `"aa"`, "/maxLength"}, // not judged by jsonschema/v5
		{`{"properties":{"a":{"enum":[1,2]}}}`, `{"properties":{"a":{"enum":[1]}}}`, Refused, `{"a":2}`, "/properties/a"},
	} {
		f := newFuzzer(t, vocabulary(t, ""), Options{})
		plant(t, f, c.enforced, planted{})
		r := run(t, f, compile(t, c.schema))
		require.NotEmpty(t, r.Findings, c.schema)
		got := r.Findings[0]
		assert.Equal(t, []any{c.kind, c.text, c.pointer}, []any{got.Kind, got.Text, got.SchemaPointer}, c.schema)
		assert.False(t, r.Proved)
	}
}

func TestShrinksAcrossTokensThatSpanSyntax(t *testing.T) {
	f := newFuzzer(t, vocabulary(t, "", `["","`), Options{})
	plant(t, f, `{}`, planted{})
	s, err := f.newSession("", compile(t, `{"type":"array","items":{"maxLength":0}}`))
	require.NoError(t, err)
	got := s.main.shrink(&Finding{Kind: Invalid, Tokens: []int32{257, 'a', '"', ']'}})
	assert.Equal(t, `["a"]`, string(f.lexicon.spell(got.Tokens)))
}

func TestCatchesAFaultyMatcher(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{"type":"boolean"},"b":{"type":"boolean"}},"additionalProperties":false}`
	after := func(suffix string, change func(bitset.Set)) func([]byte, bitset.Set) error {
		return func(text []byte, dst bitset.Set) error {
			if bytes.HasSuffix(text, []byte(suffix)) {
				change(dst)
			}
			return nil
		}
	}
	secondKey := func(text []byte) bool {
		return bytes.HasSuffix(text, []byte(`,"`)) && bytes.Contains(text, []byte(`"a"`))
	}
	for label, c := range map[string]struct {
		fault planted
		kind  Kind
		text  string
	}{
		"a stray token in the mask":     {planted{fill: after(`"b":`, func(dst bitset.Set) { dst.Add('x') })}, Disagreement, `{"b":x`},
		"a token missing from the mask": {planted{fill: after(`"b":`, func(dst bitset.Set) { dst.Remove('\t') })}, Disagreement, "{\"b\":\t"},
		"a token missing from both": {planted{fill: after(`"b`, func(dst bitset.Set) { dst.Remove('"') }), accept: func(text []byte, id int32) (int32, error) {
			if bytes.HasSuffix(text, []byte(`"b`)) {
				return 0, mask.ErrRefused
			}
			return id, nil
		}}, Refused, `{"b":true}`},
		"a key that may come again": {planted{
			fill: func(text []byte, dst bitset.Set) error {
				if secondKey(text) {
					dst.Add('a')
				}
				return nil
			},
			accept: func(text []byte, id int32) (int32, error) {
				if secondKey(text) && id == 'a' {
					return 'b', nil
				}
				return id, nil
			}}, RepeatedKey, ""},
		"an error": {planted{fill: func(text []byte, _ bitset.Set) error {
			if bytes.HasSuffix(text, []byte(`"b`)) {
				return errors.New("broken")
			}
			return nil
		}}, Failure, `{"b`},
		"a panic": {planted{fill: after(`"b`, func(bitset.Set) { panic("broken") })}, Failure, `{"b`},
	} {
		t.Run(label, func(t *testing.T) {
			f := newFuzzer(t, vocabulary(t, ""), Options{Runs: 1000})
			plant(t, f, "", c.fault)
			r := run(t, f, compile(t, schema))
			i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Kind == c.kind })
			require.GreaterOrEqual(t, i, 0, "%v", r.Findings)
			if c.text != "" {
				assert.Equal(t, c.text, r.Findings[i].Text)
			}
		})
	}
}

func TestCatchesABudgetThatIsIgnored(t *testing.T) {
	f := newFuzzer(t, vocabulary(t, ""), Options{})
	sound := f.newMatcher
	f.newMatcher = func(g *grammar.Grammar, _ ...mask.Option) (matcher, error) { return sound(g) }
	r := run(t, f, compile(t, order))
	require.NotEmpty(t, r.Findings)
	assert.Equal(t, Budget, r.Findings[0].Kind)
	assert.Len(t, r.Findings[0].Tokens, r.Findings[0].Budget+1)
}
