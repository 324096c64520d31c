package chat

// Tools, calls and results in plain text, for templates that would drop them.

import (
	"slices"
	"strings"

	"github.com/tokenjig/tokenjig/internal/jsontree"
)

const howToCall = "\nTo call a function, answer with:\n" +
	"<tool_call>\n{\"name\": <function name>, \"arguments\": <JSON object>}\n</tool_call>"

// spellOut moves into the messages' text what the template cannot render.
func (p *Preparer) spellOut(in *input) error {
	if !p.listsTools && len(in.Tools) > 0 {
		if err := p.listTools(in); err != nil {
			return err
		}
	}
	if p.writesCalls {
		return nil
	}
	var out []message
	afterResult := false
	for _, m := range in.Messages {
		for _, c := range m.Calls {
			arguments, err := jsontree.Parse(c.Function.Arguments)
			if err != nil {
				return BadJSON("a call's arguments", err)
			}
			name := jsontree.AppendString(nil, c.Function.Name)
			text := `{"name": ` + string(name) + `, "arguments": ` + string(arguments.Append(nil)) + "}"
			m.Content = addLine(m.Content, tagged("tool_call", text))
		}
		switch {
		case m.Role != "tool":
			out = append(out, message{Role: m.Role, Content: m.Content})
		case afterResult: // many templates insist that the roles alternate
			out[len(out)-1].Content += "\n" + tagged("tool_response", m.Content)
		default:
			out = append(out, message{Role: "user", Content: tagged("tool_response", m.Content)})
		}
		afterResult = m.Role == "tool"
	}
	in.Messages = out
	return nil
}

func (p *Preparer) listTools(in *input) error {
	var lines []string
	for _, tool := range in.Tools {
		v, err := jsontree.Parse(tool)
		if err != nil {
			return BadJSON("a tool", err)
		}
		lines = append(lines, string(v.Append(nil)))
	}
	text := "You can call these functions:\n" + tagged("tools", strings.Join(lines, "\n"))
	if !p.writesCalls {
		text += howToCall
	}
	if in.Messages[0].Role != "system" {
		in.Messages = slices.Insert(in.Messages, 0, message{Role: "system"})
	}
	in.Messages[0].Content, in.Tools = addLine(in.Messages[0].Content, text), nil
	return nil
}

func tagged(tag, text string) string { return "<" + tag + ">\n" + text + "\n</" + tag + ">" }

func addLine(text, line string) string {
	if text == "" {
		return line
	}
	return text + "\n" + line
}
