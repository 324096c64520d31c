// Package chat prepares a conversation for a model's Jinja chat template.
//
// Two things happen before the template runs. If it ignores tools, they are
// written into the messages, in the Hermes envelope. And a seam is put inside
// every spelling of a control token in the caller's text: the rendered prompt is
// encoded in pieces, cut at the seams, so only the template can write one.
package chat

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model/internal/fault"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/tokenizer"
)

var (
	usesTools = regexp.MustCompile(`\btools\b`)
	usesCalls = regexp.MustCompile(`\btool_calls\b`)
)

// A Preparer holds what is known of one model. It is safe for goroutines.
type Preparer struct {
	listsTools, writesCalls bool
	controls                map[byte][]string // by first byte
}

// NewPreparer reads a template's abilities and a vocabulary's control tokens.
func NewPreparer(template string, t *tokenizer.Tokenizer) *Preparer {
	p := &Preparer{usesTools.MatchString(template), usesCalls.MatchString(template), map[byte][]string{}}
	for id := range int32(t.Size()) {
		if len(t.Bytes(id)) > 0 {
			continue
		}
		if spelling := t.Spelling(id); spelling != "" {
			p.controls[spelling[0]] = append(p.controls[spelling[0]], spelling)
		}
	}
	return p
}

// Conversation is ready for a template.
type Conversation struct {
	// Input is an object of "messages" and perhaps "tools", in OpenAI's shape,
	// but with each call's arguments as a value, not as a string.
	Input *jsontree.Value
	seam  string
}

// Pieces cuts the rendered prompt into the texts to encode one by one.
func (c *Conversation) Pieces(rendered string) []string { return strings.Split(rendered, c.seam) }

// Check refuses a conversation that no assistant's turn can follow.
func Check(messages []decoder.Message) error {
	if len(messages) == 0 {
		return fmt.Errorf("%w: there are no messages", fault.ErrTemplate)
	}
	for i, m := range messages {
		if !slices.Contains([]string{"system", "user", "assistant", "tool"}, m.Role) {
			return fmt.Errorf("%w: message %d has the unknown role %q", fault.ErrTemplate, i, m.Role)
		}
	}
	if messages[len(messages)-1].Role == "assistant" {
		return fmt.Errorf("%w: the last message is the assistant's own", fault.ErrTemplate)
	}
	return nil
}

// BadJSON reports a tool or call that is not JSON.
func BadJSON(what string, err error) error {
	return fmt.Errorf("%w: %s is not JSON: %w", fault.ErrTemplate, what, err)
}

// The input, before it gets its seams.
type (
	input struct {
		Messages []message         `json:"messages"`
		Tools    []json.RawMessage `json:"tools,omitempty"`
	}
	message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
		Calls   []call `json:"tool_calls,omitempty"`
		CallID  string `json:"tool_call_id,omitempty"`
	}
	call struct {
		ID       string   `json:"id,omitempty"`
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}
)

// Prepare returns the template's input.
func (p *Preparer) Prepare(messages []decoder.Message, tools []json.RawMessage) (*Conversation, error) {
	if err := Check(messages); err != nil {
		return nil, err
	}
	in := input{Tools: tools}
	for _, m := range messages {
		out := message{Role: m.Role, Content: m.Content, CallID: m.CallID}
		for _, c := range m.Calls {
			if len(bytes.TrimSpace(c.Arguments)) == 0 {
				c.Arguments = json.RawMessage("{}")
			}
			out.Calls = append(out.Calls, call{c.ID, "function", function{c.Name, c.Arguments}})
		}
		in.Messages = append(in.Messages, out)
	}
	if err := p.spellOut(&in); err != nil {
		return nil, err
	}
	data, err := json.Marshal(in)
	if err != nil {
		return nil, BadJSON("a tool or a call's arguments", err)
	}
	tree, err := jsontree.Parse(data)
	if err != nil {
		return nil, BadJSON("a tool or a call's arguments", err)
	}
	// No text can hold its own hash, and no template alters letters and digits.
	sum := sha256.Sum256(data)
	c := &Conversation{Input: tree, seam: fmt.Sprintf("seam%x", sum[:12])}
	p.addSeams(tree, c.seam)
	return c, nil
}

func (p *Preparer) addSeams(v *jsontree.Value, seam string) {
	v.Text = p.withSeams(v.Text, seam)
	for _, item := range v.Items {
		p.addSeams(item, seam)
	}
	for i, m := range v.Members {
		v.Members[i].Key = p.withSeams(m.Key, seam)
		p.addSeams(m.Value, seam)
	}
}

func (p *Preparer) withSeams(text, seam string) string {
	var out strings.Builder
	for text != "" {
		_, n := utf8.DecodeRuneInString(text)
		out.WriteString(text[:n])
		if slices.ContainsFunc(p.controls[text[0]], func(s string) bool { return strings.HasPrefix(text, s) }) {
			out.WriteString(seam)
		}
		text = text[n:]
	}
	return out.String()
}
