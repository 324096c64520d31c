package grammar

// Tools, and the shapes in which APIs list them.

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// Tool is a function that a model may call.
type Tool struct {
	Name        string
	Description string
	// Parameters is the JSON Schema of the arguments, with "$defs" of its own.
	// If it is empty, the arguments are {}.
	Parameters json.RawMessage
}

// MarshalJSON writes the tool in OpenAI's shape, which chat templates expect.
func (t Tool) MarshalJSON() ([]byte, error) {
	text := jsontree.AppendString([]byte(`{"type":"function","function":{"name":`), t.Name)
	if t.Description != "" {
		text = jsontree.AppendString(append(text, `,"description":`...), t.Description)
	}
	if len(t.Parameters) == 0 {
		t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return append(append(append(text, `,"parameters":`...), t.Parameters...), "}}"...), nil
}

// UnmarshalJSON reads a tool in any shape that ParseTools knows.
func (t *Tool) UnmarshalJSON(data []byte) error {
	v, err := parseJSON(data)
	if err != nil {
		return err
	}
	*t, err = toolOf(written{v, data, ""})
	return err
}

// ParseTools reads a list of tools, an object that has one under "tools" (a
// request, or the result of MCP's tools/list), or a single tool. Each may be in
// the shape of OpenAI's chat or responses API, Anthropic's, or MCP's. Its error is an *Error.
func ParseTools(data []byte) ([]Tool, error) {
	v, err := parseJSON(data)
	if err != nil {
		return nil, err
	}
	list := written{v, data, ""}
	for _, key := range []string{"result", "tools", "functions"} {
		if list.Get(key) != nil {
			list = list.member(key)
		}
	}
	if list.Kind != jsontree.Array {
		tool, err := toolOf(list)
		if err != nil {
			return nil, err
		}
		return []Tool{tool}, nil
	}
	tools := make([]Tool, len(list.Items))
	for i, item := range list.items() {
		if tools[i], err = toolOf(item); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// written is a value with its own text, so that a schema is handed on as its author spelled it.
type written struct {
	*jsontree.Value
	text    json.RawMessage
	pointer string
}

func (w written) member(key string) written {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(w.text, &members) // it has passed a stricter parser
	return written{w.Get(key), members[key], jsontree.Child(w.pointer, key)}
}

func (w written) items() []written {
	var texts []json.RawMessage
	_ = json.Unmarshal(w.text, &texts) // as in member
	items := make([]written, len(texts))
	for i, text := range texts {
		items[i] = written{w.Items[i], text, fmt.Sprint(w.pointer, "/", i)}
	}
	return items
}

var (
	schemaKeys = []string{"parameters", "input_schema", "inputSchema"}
	// strayKeys hold a schema where none is looked for. Ignoring one would
	// turn the tool into one without parameters.
	strayKeys = []string{"properties", "schema", "arguments", "args", "params", "parameter", "input", "inputschema", "args_schema"}
)

func toolOf(v written) (t Tool, _ error) {
	fail := func(key, reason string) (Tool, error) {
		e := &Error{Err: ErrInvalid, Tool: t.Name, Pointer: v.pointer, Keyword: key, Reason: reason}
		if key != "" {
			e.Pointer = jsontree.Child(v.pointer, key)
		}
		return Tool{}, e
	}
	kind := v.Get("type")
	if v.Get("function") != nil {
		v = v.member("function")
	}
	name := v.Get("name")
	if name == nil || name.Kind != jsontree.String {
		return fail("", `a tool is an object with a "name" that is a string`)
	}
	t.Name = name.Text
	if description := v.Get("description"); description != nil {
		t.Description = jsontree.EscapeSurrogates(description.Text)
	}
	for _, m := range v.Members {
		if !slices.Contains(schemaKeys, m.Key) || m.Value.Kind == jsontree.Null {
			continue
		} else if t.Parameters != nil {
			return fail(m.Key, "the tool has two schemas for its arguments")
		}
		t.Parameters = v.member(m.Key).text
	}
	if t.Parameters != nil {
		return t, nil
	}
	for _, key := range strayKeys {
		if v.Get(key) != nil {
			return fail(key, `the schema of the arguments goes under "parameters", "input_schema" or "inputSchema"`)
		}
	}
	if kind != nil && kind.Text != "function" {
		return fail("type", "only functions can be called, and this kind of tool has no schema")
	}
	return t, nil
}
