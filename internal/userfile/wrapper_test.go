package userfile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrappersOpen(t *testing.T) {
	const schema = `{"type":"object","properties":{"schema":{"const":1e400},"name":{}}}`
	for _, wrapper := range []string{
		`{"name":"n","strict":true,"schema":S}`,
		`{"type":"json_schema","json_schema":{"name":"n","schema":S}}`,
		`{"type":"json_schema","name":"n","schema":S}`,
		`{"type":"json_object","schema":S}`,
		`{"name":"n","description":"d","parameters":S}`,
		`{"type":"function","function":{"name":"n","parameters":S}}`,
		`[{"name":"n","input_schema":S}]`,
		`{"name":"n","inputSchema":S,"outputSchema":{"type":"string"}}`,
		`{"toolSpec":{"name":"n","inputSchema":{"json":S}}}`,
		`{"tools":[{"functionDeclarations":[{"name":"n","parametersJsonSchema":S}]}]}`,
		`{"model":"m","tools":[],"response_format":{"type":"json_schema","json_schema":{"schema":S}}}`,
		`{"model":"m","text":{"format":{"type":"json_schema","schema":S}}}`,
		`{"model":"m","format":S}`,
	} {
		got, err := unwrap([]byte(strings.Replace(wrapper, ":S", ":"+schema, 1)))
		require.NoError(t, err, wrapper)
		assert.Equal(t, schema, string(got), wrapper)
	}
}

func TestWrappersThatStandForASchema(t *testing.T) {
	for wrapper, want := range map[string]string{
		`{"type":"json_object"}`:                      anyObject,
		`{"type":"function","name":"n"}`:              noArguments,
		`{"type":"function","function":{"name":"n"}}`: noArguments,
		`{"name":"n","schema":false}`:                 "false",
	} {
		got, err := unwrap([]byte(wrapper))
		require.NoError(t, err, wrapper)
		assert.Equal(t, want, string(got), wrapper)
	}
}

func TestSchemasAreLeftAlone(t *testing.T) {
	for _, schema := range []string{
		`true`, `{}`, `{"title":"t","maxlength":3}`, `{"$defs":{"a":{"type":"null"}}}`, `{"format":"date"}`,
		`{"name":"n","type":"object","properties":{},"schema":{"type":"null"}}`, `{"type":"string","parameters":{}}`,
	} {
		got, err := unwrap([]byte(schema))
		require.NoError(t, err, schema)
		assert.Equal(t, schema, string(got))
	}
}

func TestNoWrapperAllowsAnything(t *testing.T) {
	for wrapper, want := range map[string]string{
		`{"name":"n"}`: "holds no schema",
		`{"type":"json_schema","json_schema":{"name":"n"}}`:       "/json_schema has no schema keyword",
		`{"type":"json_schema"}`:                                  "holds no schema",
		`{"name":"n","schema":"{}"}`:                              "/schema is not a schema",
		`{"name":"n","parameters":null}`:                          "/parameters is not a schema",
		`{"type":"function","name":"n","params":{"type":"null"}}`: `under "params"`,
		`{"openapi":"3.1.0","components":{"a":{"type":"null"}}}`:  "FILE#/POINTER",
		`{"city":{"type":"string"}}`:                              `under "city"`,
		`{"schema":{},"additionalProperties":false}`:              "move it inside",
		`{"schema":{},"parameters":{}}`:                           "keep one",
		`{"name":"n","parameters":{},"required":["a"]}`:           "move it inside",
		`{"tools":[{"name":"a"},{"name":"b"}]}`:                   "/tools is a list of 2 items",
		strings.Repeat("[", 20) + "{}" + strings.Repeat("]", 20):  "deeper",
	} {
		_, err := unwrap([]byte(wrapper))
		assert.ErrorContains(t, err, want, wrapper)
	}
}
