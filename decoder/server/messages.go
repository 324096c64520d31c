// The conversation. Clients send our own messages back with whatever their
// library has added, so here, unlike elsewhere, an unknown key is let through.

package server

import (
	"strings"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/internal/jsontree"
)

func readMessages(list field) (messages []decoder.Message) {
	called := map[string]bool{}
	list.items(func(f field) {
		m := decoder.Message{Role: f.get("role").required().word("system", "developer", "user", "assistant", "tool")}
		content := f.get("content")
		if m.Role != "assistant" {
			content.required()
		}
		m.Content = readContent(content)
		switch m.Role {
		case "developer":
			m.Role = "system"
		case "user":
			if name := f.get("name").text(); name != "" { // templates have no place for it
				m.Content = name + ": " + m.Content
			}
		case "assistant":
			m.Content += f.get("refusal").text()
			f.get("tool_calls").items(func(f field) {
				call := readCall(f)
				m.Calls, called[call.ID] = append(m.Calls, call), true
			})
		case "tool":
			id := f.get("tool_call_id").required()
			if m.CallID = id.text(); !called[m.CallID] {
				id.invalid("no earlier message has a call with this id")
			}
		}
		for _, key := range []string{"audio", "function_call"} {
			if extra := f.get(key); extra.given() {
				extra.unsupported("a message holds only text and tool_calls")
			}
		}
		messages = append(messages, m)
	})
	if len(messages) == 0 {
		list.invalid("want at least one message")
	}
	return messages
}

func readContent(content field) string {
	if !content.is(jsontree.Array) {
		return content.text()
	}
	var parts []string
	content.items(func(part field) {
		kind := part.get("type").required().word("text", "refusal")
		parts = append(parts, part.get(kind).required().text())
	})
	return strings.Join(parts, "\n")
}

func readCall(f field) decoder.Call {
	f.get("type").word("function")
	function := f.get("function").required()
	call := decoder.Call{ID: f.get("id").required().text(), Name: function.get("name").required().text()}
	if arguments := function.get("arguments"); strings.TrimSpace(arguments.text()) != "" {
		call.Arguments = arguments.parse([]byte(arguments.text())).json()
	}
	return call
}
