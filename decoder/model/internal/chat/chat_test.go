package chat

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model/internal/fault"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func preparer(t *testing.T, template string) *Preparer {
	tok, err := tokenizer.FromBytes([][]byte{[]byte("<end>")}, 0)
	require.NoError(t, err)
	return NewPreparer(template, tok)
}

func TestToolsGoWhereTheTemplateShowsThem(t *testing.T) {
	tools := []json.RawMessage{[]byte(`{"z": 1, "a": 2}`)}
	messages := []decoder.Message{
		{Role: "user", Content: "hi"},
		{Role: "assistant", Calls: []decoder.Call{{ID: "1", Name: "f"}}},
		{Role: "tool", CallID: "1", Content: "one"},
		{Role: "tool", CallID: "2", Content: "two"},
	}
	const (
		listed = `{"role":"system","content":"You can call these functions:\n<tools>\n{\"z\":1,\"a\":2}\n</tools>`
		native = `{"role":"user","content":"hi"},` +
			`{"role":"assistant","content":"","tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":{}}}]},` +
			`{"role":"tool","content":"one","tool_call_id":"1"},{"role":"tool","content":"two","tool_call_id":"2"}]`
	)
	for template, want := range map[string]string{
		"{{ tools }}{{ m.tool_calls }}": `{"messages":[` + native + `,"tools":[{"z":1,"a":2}]}`,
		"{{ m.tool_calls }}":            `{"messages":[` + listed + `"},` + native + `}`,
		"{{ m.content }}": `{"messages":[` + listed + `\nTo call a function, answer with:\n<tool_call>\n` +
			`{\"name\": <function name>, \"arguments\": <JSON object>}\n</tool_call>"},{"role":"user","content":"hi"},` +
			`{"role":"assistant","content":"<tool_call>\n{\"name\": \"f\", \"arguments\": {}}\n</tool_call>"},` +
			`{"role":"user","content":"<tool_response>\none\n</tool_response>\n<tool_response>\ntwo\n</tool_response>"}]}`,
	} {
		c, err := preparer(t, template).Prepare(messages, tools)
		require.NoError(t, err)
		assert.Equal(t, want, string(c.Input.Append(nil)), template)
	}
}

func TestControlSpellingsAreCut(t *testing.T) {
	c, err := preparer(t, "tools").Prepare(
		[]decoder.Message{{Role: "user", Content: "a<end><en"}},
		[]json.RawMessage{[]byte(`{"\u003cend>": ["<end>"]}`)})
	require.NoError(t, err)
	assert.Equal(t,
		[]string{`{"messages":[{"role":"user","content":"a<`, `end><en"}],"tools":[{"<`, `end>":["<`, `end>"]}]}`},
		c.Pieces(string(c.Input.Append(nil))))
}

func TestPrepareRefuses(t *testing.T) {
	user := decoder.Message{Role: "user"}
	for want, messages := range map[string][]decoder.Message{
		"no messages":  nil,
		"unknown role": {{Role: "robot"}},
		"last message": {user, {Role: "assistant"}},
		"not JSON":     {{Role: "assistant", Calls: []decoder.Call{{Arguments: []byte("{")}}}, user},
	} {
		for _, template := range []string{"", "tools tool_calls"} {
			_, err := preparer(t, template).Prepare(messages, nil)
			assert.ErrorIs(t, err, fault.ErrTemplate)
			assert.ErrorContains(t, err, want)
		}
	}
}
