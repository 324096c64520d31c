package main

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/schemas"
)

const cleanSchema = `{"type":"object","properties":{"why":{"const":"é"},"act":{"maximum":9007199254740993}},"required":["why"]}`

func grammarID(t *testing.T, schema string, opts grammar.Options) string {
	t.Helper()
	g, err := grammar.Compile([]byte(schema), opts)
	require.NoError(t, err)
	return g.ID()
}

func utf16File(t *testing.T, text string) string {
	t.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	require.NoError(t, err)
	return string(data)
}

// inFolder makes a fresh folder with these files the working directory.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

func TestCompileExamples(t *testing.T) {
	for _, name := range schemas.Names() {
		text, _ := schemas.Lookup(name)
		assert.Equal(t, outcome{stdout: grammarID(t, string(text), grammar.Options{}) + "\n"}, execute(t, "", "compile", "--schema", name))
	}
}

func TestSavedSchemasKeepTheirID(t *testing.T) {
	const yaml = "type: object\r\nproperties:\r\n  why: {const: é} # first\r\n  act:\r\n    maximum: 9007199254740993\r\nrequired: [why]\r\n"
	inFolder(t, map[string]string{
		"bom.json":            "\ufeff" + cleanSchema + "\r\n",
		"wide.json":           utf16File(t, cleanSchema),
		"loose.json":          "// note\n" + cleanSchema[:len(cleanSchema)-1] + ", /* end */ }",
		"a b#c.yaml":          yaml,
		"weather":             cleanSchema,
		"wrapped.json":        `{"type":"json_schema","json_schema":{"name":"n","schema":` + cleanSchema + `}}`,
		"beside.json":         `{"$ref":"wide.json"}`,
		"spaced.json":         `{"$ref":"a%20b%23c.yaml"}`,
		"deep/chain.json":     `{"$ref":"er/link.json#/$defs/a"}`,
		"deep/er/link.json":   `{"$defs":{"a":{"$ref":"../../bom.json"},"unused":{"$ref":"missing.json"}}}`,
		"named.json":          `{"$id":"https://example.com/schemas/named","$ref":"bom"}`,
		"api.json":            `{"openapi":"3.1.0","components":{"schemas":{"A":{"$ref":"#/components/schemas/B"},"B":` + cleanSchema + `}}}`,
		"wrapped-beside.json": `{"$ref":"wrapped.json"}`,
	})
	want := outcome{stdout: grammarID(t, cleanSchema, grammar.Options{KeyOrder: grammar.KeyOrderDeclared}) + "\n"}
	for _, source := range []string{
		"bom.json", "wide.json", "loose.json", "a b#c.yaml", "weather", "wrapped.json", "beside.json", "spaced.json",
		"deep/chain.json", "named.json", "api.json#/components/schemas/A", "wrapped-beside.json", "-",
	} {
		assert.Equal(t, want, execute(t, yaml, "compile", "--key-order", "declared", "--schema", source), source)
	}
}

func TestFilesMayReferToEachOther(t *testing.T) {
	inFolder(t, map[string]string{
		"a.json": `{"type":"array","items":{"$ref":"b.json"}}`,
		"b.json": `{"type":"object","additionalProperties":{"$ref":"a.json"}}`,
	})
	want := grammarID(t, `{"type":"array","items":{"type":"object","additionalProperties":{"$ref":"#"}}}`, grammar.Options{})
	assert.Equal(t, outcome{stdout: want + "\n"}, execute(t, "", "compile", "--schema", "a.json"))
}

func TestOptionFlags(t *testing.T) {
	const schema = `{"properties":{"b":{"type":"string","format":"date","nullable":true},"a":{}}}`
	seen := map[string]bool{grammarID(t, schema, grammar.Options{}): true}
	for flag, opts := range map[string]grammar.Options{
		"--formats=annotate":       {Formats: grammar.FormatsAnnotate},
		"--whitespace=compact":     {Whitespace: grammar.WhitespaceCompact},
		"--whitespace=spaced":      {Whitespace: grammar.WhitespaceSpaced},
		"--max-whitespace=8":       {MaxWhitespace: 8},
		"--key-order=declared":     {KeyOrder: grammar.KeyOrderDeclared},
		"--undeclared-keys=forbid": {UndeclaredKeys: grammar.UndeclaredForbid},
		"--nullable":               {Nullable: true},
	} {
		id := grammarID(t, schema, opts)
		assert.Equal(t, id+"\n", execute(t, schema, "compile", "--schema=-", flag).stdout, flag)
		assert.False(t, seen[id], flag)
		seen[id] = true
	}
}

func TestCompileWarns(t *testing.T) {
	got := execute(t, `{"maxlength":3,"\u001b[2J":1}`, "compile", "--schema", "-", "--json")
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.Contains(t, got.stderr, "maxLength")
	assert.Contains(t, got.stderr, "allows any JSON value")
	assert.NotContains(t, got.stderr+got.stdout, "\x1b")
	var result struct {
		ID       string
		Warnings []grammar.Warning
	}
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &result))
	assert.Equal(t, grammarID(t, "true", grammar.Options{}), result.ID)
	assert.Len(t, result.Warnings, 2)
}

func TestBadSchemasExitTwo(t *testing.T) {
	inFolder(t, map[string]string{
		"repeated.json": "{\n  \"type\": \"string\",\n  \"type\": \"null\"\n}",
		"pattern.json":  `{"properties":{"a":{"pattern":"("}}}`,
		"empty.json":    `{"type":"integer","minimum":2,"maximum":1}`,
		"dangling.json": `{"$ref":"gone.json"}`,
		"broken.json":   `{"$ref":"repeated.json"}`,
		"hollow.json":   `{"type":"json_schema","json_schema":{"name":"n"}}`,
	})
	for flag, want := range map[string]string{
		"--json":                   "--schema is missing",
		"--schema=wether":          "weather",
		`--schema={"type":"null"}`: "inline",
		"--schema=repeated.json":   "repeated.json: line 3, column 3",
		"--schema=pattern.json":    "/properties/a/pattern",
		"--schema=empty.json":      "/minimum",
		"--schema=dangling.json":   "gone.json",
		"--schema=broken.json":     "repeated.json: line 3, column 3",
		"--schema=hollow.json":     "would allow anything",
		"--key-order=sorted":       "any, declared",
		"--max-whitespace=0":       "--whitespace compact",
	} {
		got := execute(t, "", "compile", flag)
		assert.Equal(t, exitBadInput, got.code, flag)
		assert.Empty(t, got.stdout, flag)
		assert.Contains(t, got.stderr, want, flag)
	}
}
