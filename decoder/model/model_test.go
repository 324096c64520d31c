package model_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/mask"
	"github.com/tokenjig/tokenjig/schemas"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func open(t testing.TB, name string, opts model.Options) model.Model {
	t.Helper()
	m, err := model.Open(t.Context(), name, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Close()) })
	return m
}

func example(t testing.TB, name string) []byte {
	t.Helper()
	schema, ok := schemas.Lookup(name)
	require.True(t, ok, name)
	return schema
}

// generateValid runs a request under a schema, and has jsonschema/v5 judge the output.
func generateValid(t testing.TB, d *decoder.Decoder, schema []byte, req decoder.Request) decoder.Result {
	t.Helper()
	var err error
	req.Grammar, err = grammar.Compile(schema, grammar.Options{})
	require.NoError(t, err)
	result, err := d.Generate(t.Context(), req)
	require.NoError(t, err)

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	require.NoError(t, compiler.AddResource("schema.json", strings.NewReader(string(schema))))
	require.True(t, json.Valid([]byte(result.Text)), result.Text)
	reader := json.NewDecoder(strings.NewReader(result.Text))
	reader.UseNumber()
	var value any
	require.NoError(t, reader.Decode(&value))
	require.NoError(t, compiler.MustCompile("schema.json").Validate(value), result.Text)
	return result
}

func TestOpenRefuses(t *testing.T) {
	for _, c := range []struct {
		name, want string
		opts       model.Options
	}{
		{"localhost:8080", "an address such as http://", model.Options{}},
		{"ftp://127.0.0.1", "looks like http://", model.Options{}},
		{"a.gguf", "brings its own tokenizer", model.Options{Tokenizer: "r50k_base"}},
		{"missing.gguf", "missing.gguf", model.Options{}},
		{"", "negative", model.Options{Threads: -1}},
	} {
		m, err := model.Open(t.Context(), c.name, c.opts)
		assert.True(t, m == nil, c.name)
		assert.ErrorIs(t, err, model.ErrOptions)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestStandInEndsBrieflyByItself(t *testing.T) {
	cases := [][]byte{
		[]byte(`{"type": "object", "required": ["pet", "scores"], "$defs": {"pet": {"type": "object", "required": ["species", "legs"],
			"properties": {"species": {"type": "string"}, "legs": {"type": "integer"}}}},
			"properties": {"pet": {"$ref": "#/$defs/pet"}, "scores": {"type": "array", "items": {"type": "number"}}}}`),
		[]byte(`{"type": "array", "items": {"type": "object", "properties": {"sku": {"type": "string", "pattern": "^[A-Z]+-[0-9]+$"}}}}`),
		[]byte(`{"type": "object", "additionalProperties": {"type": "array", "items": {"type": "boolean"}}}`),
		[]byte(`{"type": "string", "minLength": 70}`),
		[]byte(`{"type": "string", "format": "uri"}`),
		[]byte(`{"type": "string", "pattern": "^[a-z]+#$"}`),
		[]byte(`{"type": "number"}`),
		[]byte(`{}`),
	}
	for _, name := range schemas.Names() {
		cases = append(cases, example(t, name))
	}
	words, err := tokenizer.Open("r50k_base")
	require.NoError(t, err)
	single := make([][]byte, 257)
	for b := range 256 {
		single[b] = []byte{byte(b)}
	}
	letters, err := tokenizer.FromBytes(single, 256)
	require.NoError(t, err)

	for _, vocabulary := range []*tokenizer.Tokenizer{words, letters} {
		engine := mask.NewEngine(vocabulary)
		for _, schema := range cases {
			d := decoder.New(model.NewStandIn(vocabulary, schema), decoder.Options{Engine: engine})
			for seed := range uint64(3) {
				result := generateValid(t, d, schema, decoder.Request{Policy: decoder.Policy{Seed: &seed, MaxTokens: 500}})
				assert.False(t, result.ForceClosed, result.Text)
			}
		}
	}
}

func TestStandInSaysWhatItIs(t *testing.T) {
	d := decoder.New(open(t, "", model.Options{Tokenizer: "r50k_base"}), decoder.Options{})
	result, err := d.Generate(t.Context(), decoder.Request{Prompt: "Who are you?", Policy: decoder.Policy{Seed: new(uint64)}})
	require.NoError(t, err)
	assert.Regexp(t, `^I am a stand-in [a-z, ]+\.$`, result.Text)
}

func TestStandInCallsAToolAndThenAnswers(t *testing.T) {
	m := open(t, "", model.Options{Tokenizer: "r50k_base"})
	tools := []json.RawMessage{[]byte(`{"type": "function", "function": {"name": "search", "parameters": {"required": ["topic"]}}}`)}
	continuation := func(written string, messages ...decoder.Message) string {
		prompt, err := m.Prompt(t.Context(), messages, tools)
		require.NoError(t, err)
		row, err := m.Logits(t.Context(), decoder.Query{Tokens: append(prompt, m.Tokenizer().Encode(written)...), PromptLen: len(prompt)})
		require.NoError(t, err)
		return m.Tokenizer().Spelling(int32(slices.Index(row.Logits, slices.Max(row.Logits))))
	}
	user := decoder.Message{Role: "user"}
	assert.Equal(t, "<", continuation("", user))
	assert.Equal(t, "topic", continuation("<tool_call>\n"+`{"name": "search", "arguments": {"`, user))
	assert.Equal(t, "I", continuation("", user, decoder.Message{Role: "tool"}))
}
