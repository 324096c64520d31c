// Replies in OpenAI's shape. Text streams as it comes, but a call is sent only
// once it is whole: clients join the pieces of a call and run what they have, so
// one that a limit or a failure cut off must never have begun.

package server

import (
	"crypto/rand"
	"net/http"
	"time"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/grammar"
)

type (
	completion struct {
		ID       string   `json:"id"`
		Object   string   `json:"object"`
		Created  int64    `json:"created"`
		Model    string   `json:"model"`
		Choices  []choice `json:"choices"`
		Usage    *usage   `json:"usage,omitempty"`
		Tokenjig *report  `json:"tokenjig,omitempty"`
	}
	choice struct {
		Index    int      `json:"index"`
		Message  *message `json:"message,omitempty"`
		Delta    *message `json:"delta,omitempty"`
		Finish   *string  `json:"finish_reason"`
		Logprobs any      `json:"logprobs"`
	}
	message struct {
		Role      string     `json:"role,omitempty"`
		Content   *string    `json:"content"`
		Reasoning string     `json:"reasoning_content,omitempty"`
		Calls     []toolCall `json:"tool_calls,omitempty"`
	}
	toolCall struct {
		Index    *int     `json:"index,omitempty"`
		ID       string   `json:"id"`
		Type     string   `json:"type"`
		Function function `json:"function"`
	}
	function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
	usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	}
	// report is what OpenAI's shape has no place for.
	report struct {
		PolicyID    string            `json:"policy_id"`
		GrammarID   string            `json:"grammar_id,omitempty"`
		Seed        int64             `json:"seed"`
		Complete    bool              `json:"complete"`
		ForceClosed bool              `json:"force_closed"`
		CutCall     string            `json:"cut_call,omitempty"`
		Warnings    []grammar.Warning `json:"warnings,omitempty"`
		Notice      string            `json:"notice,omitempty"`
	}
)

const (
	// heartbeat keeps proxies from closing a stream that is silent during a long call.
	heartbeat   = 5 * time.Second
	maxWarnings = 20
)

type reply struct {
	*exchange
	req           *request
	grammar       *grammar.Grammar
	model, notice string
	lastBeat      time.Time
}

func (r *reply) completion(choices ...choice) completion {
	object := "chat.completion"
	if r.req.stream {
		object += ".chunk"
	}
	return completion{ID: "chatcmpl-" + r.id, Object: object, Created: r.started.Unix(), Model: r.model, Choices: append([]choice{}, choices...)}
}

// open begins the stream. That waits for the first token, so that whatever
// fails earlier gets a status of its own.
func (r *reply) open() error {
	if r.streaming() {
		return nil
	}
	r.w.Header().Set("Cache-Control", "no-store")
	r.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	r.begin(http.StatusOK, eventStream)
	r.lastBeat = time.Now()
	return r.writeEvent(r.completion(choice{Delta: &message{Role: "assistant"}}))
}

func (r *reply) send(e decoder.Event) error {
	if err := r.open(); err != nil {
		return err
	}
	var delta message
	switch e.Kind {
	case decoder.EventText:
		delta.Content = &e.Text
	case decoder.EventReasoning:
		delta.Reasoning = e.Text
	case decoder.EventCallEnd:
		delta.Calls = []toolCall{newToolCall(*e.Call, &e.Index)}
	default:
		if time.Since(r.lastBeat) < heartbeat {
			return nil
		}
		r.lastBeat = time.Now()
		return r.write([]byte(":\n")) // no blank line, which some clients take for an empty event
	}
	return r.writeEvent(r.completion(choice{Delta: &delta}))
}

func newToolCall(call decoder.Call, index *int) toolCall {
	const idLength = 9 // Mistral's templates take no other
	return toolCall{index, rand.Text()[:idLength], "function", function{call.Name, string(call.Arguments)}}
}

func (r *reply) finish(result *decoder.Result) error {
	used := &usage{result.PromptTokens, len(result.Tokens), result.PromptTokens + len(result.Tokens)}
	last := r.completion(choice{Finish: new(finishReason(result))})
	last.Tokenjig = r.report(result)
	if !r.req.stream {
		last.Choices[0].Message, last.Usage = wholeMessage(result), used
		return r.writeJSON(http.StatusOK, last)
	}
	last.Choices[0].Delta = &message{}
	chunks := []completion{last}
	if r.req.streamUsage {
		chunks = append(chunks, r.completion())
		chunks[1].Usage = used
	}
	if err := r.open(); err != nil {
		return err
	}
	for _, chunk := range chunks {
		if err := r.writeEvent(chunk); err != nil {
			return err
		}
	}
	return r.write([]byte("data: [DONE]\n\n"))
}

func wholeMessage(result *decoder.Result) *message {
	m := &message{Role: "assistant", Content: &result.Text, Reasoning: result.Reasoning}
	for _, call := range result.Calls {
		m.Content, m.Calls = orNull(result.Text), append(m.Calls, newToolCall(call, nil))
	}
	return m
}

func finishReason(result *decoder.Result) string {
	switch {
	case result.Finish == decoder.FinishLength || !result.Complete:
		return "length"
	case len(result.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func (r *reply) report(result *decoder.Result) *report {
	out := &report{
		PolicyID: result.PolicyID, GrammarID: result.Policy.Grammar, Seed: int64(*result.Policy.Seed),
		Complete: result.Complete, ForceClosed: result.ForceClosed, CutCall: result.CutCall, Notice: r.notice,
	}
	if r.grammar != nil {
		warnings := r.grammar.Warnings()
		out.Warnings = warnings[:min(len(warnings), maxWarnings)]
	}
	return out
}
