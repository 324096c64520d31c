// The replies of llama-server, OpenAI, vLLM and Ollama. They differ in where
// they keep the entries, and in how a stream says that it has ended.

package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/tokenizer"
)

// maxOpenStreams bounds the streams that one file may interleave.
const maxOpenStreams = 1024

type message struct {
	ID    any
	Error any

	Choices []choice
	// Response is Ollama's text, or a line of an OpenAI batch.
	Response json.RawMessage

	// llama-server's /completion
	Probabilities []entry `json:"completion_probabilities"`
	Content       json.RawMessage
	Index         int
	Stop          *bool
	StopType      string `json:"stop_type"`
	Timings       struct {
		Written int `json:"predicted_n"`
	}

	// Ollama
	Logprobs   []entry
	Message    struct{ Content string }
	Done       *bool
	DoneReason string `json:"done_reason"`
}

type choice struct {
	Index        int
	Text         string
	Message      *struct{ Content string }
	Delta        struct{ Content string }
	FinishReason string `json:"finish_reason"`
	Logprobs     struct {
		Content []entry
		// The completions API has parallel lists.
		Tokens []string
		Chosen []*float64           `json:"token_logprobs"`
		Top    []map[string]float64 `json:"top_logprobs"`
	}
}

// part is what one message adds to one output.
type part struct {
	stream  streamKey
	entries []entry
	text    string
	reason  string
	last    bool
}

type streamKey struct {
	id    string
	index int
}

func (m *message) parts() ([]part, error) {
	if m.Error != nil {
		text, _ := json.Marshal(m.Error) // it came from JSON
		return nil, malformed("it is an error: %.300s", text)
	}
	var batch struct{ Body *message }
	if json.Unmarshal(m.Response, &batch) == nil && batch.Body != nil {
		batch.Body.Response = nil
		return batch.Body.parts()
	}
	if m.Choices == nil {
		p := part{
			stream: streamKey{index: m.Index}, entries: append(m.Probabilities, m.Logprobs...),
			text: text(m.Content) + text(m.Response) + m.Message.Content, reason: m.StopType + m.DoneReason,
			last: *cmp.Or(m.Stop, m.Done, new(true)),
		}
		return []part{p}, nil
	}
	var parts []part
	for _, c := range m.Choices {
		id, _ := m.ID.(string)
		p := part{streamKey{id, c.Index}, c.Logprobs.Content, c.Text + c.Delta.Content, c.FinishReason, c.FinishReason != ""}
		if c.Message != nil {
			p.text, p.last = c.Message.Content, true
		}
		for i, token := range c.Logprobs.Tokens {
			e := entry{Token: token}
			if i < len(c.Logprobs.Chosen) {
				e.Logprob = c.Logprobs.Chosen[i]
			}
			if i < len(c.Logprobs.Top) {
				for _, other := range slices.Sorted(maps.Keys(c.Logprobs.Top[i])) {
					e.Top = append(e.Top, entry{Token: other, Logprob: new(c.Logprobs.Top[i][other])})
				}
			}
			p.entries = append(p.entries, e)
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// text is empty for anything but a JSON string.
func text(raw json.RawMessage) (s string) {
	_ = json.Unmarshal(raw, &s)
	return s
}

var finishes = map[string]decoder.Finish{
	"stop": decoder.FinishEndToken, "eos": decoder.FinishEndToken, "word": decoder.FinishStopString,
	"length": decoder.FinishLength, "limit": decoder.FinishLength, "tool_calls": decoder.FinishToolCalls,
	"content_filter": decoder.FinishCancelled, "abort": decoder.FinishCancelled,
}

// reply is an output in the making.
type reply struct {
	stream streamKey
	steps  []Step
	text   []byte
	// written is the server's own count of tokens, if it gives one.
	written int
}

var errLeft = errors.New("the caller left")

// Logprobs yields each output in the saved replies of llama-server, OpenAI, vLLM
// or Ollama: JSON, JSON Lines or server-sent events. A stream that never ends
// has decoder.FinishCancelled. An error comes last.
func Logprobs(r io.Reader, t *tokenizer.Tokenizer) iter.Seq2[Output, error] {
	return func(yield func(Output, error) bool) {
		c := collector{resolver: newResolver(t), yield: yield}
		err := eachMessage(r, c.take)
		for ; err == nil && len(c.open) > 0; c.open = c.open[1:] {
			err = c.finish(c.open[0], decoder.FinishCancelled)
		}
		if err == nil && c.outputs == 0 {
			err = errNoLogprobs
		}
		if err != nil && !errors.Is(err, errLeft) {
			yield(Output{}, err)
		}
	}
}

var errNoLogprobs = malformed(`it has no logprobs; ask for them with "logprobs" and "top_logprobs", or "n_probs"`)

type collector struct {
	*resolver
	yield   func(Output, error) bool
	open    []*reply
	outputs int
}

func (c *collector) take(m *message) error {
	parts, err := m.parts()
	if err != nil {
		return err
	}
	for _, p := range parts {
		i := slices.IndexFunc(c.open, func(r *reply) bool { return r.stream == p.stream })
		if i < 0 {
			if i = len(c.open); i == maxOpenStreams {
				return malformed("more than %d streams are open at once", maxOpenStreams)
			}
			c.open = append(c.open, &reply{stream: p.stream})
		}
		r := c.open[i]
		if len(parts) == 1 {
			r.written = m.Timings.Written
		}
		for _, e := range p.entries {
			if r.steps, err = c.appendSteps(r.steps, e); err != nil {
				return err
			}
		}
		if r.text = append(r.text, p.text...); p.last {
			c.open = slices.Delete(c.open, i, i+1)
			if err := c.finish(r, finishes[p.reason]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *collector) finish(r *reply, finish decoder.Finish) error {
	var written []byte
	for _, s := range r.steps {
		written = append(written, c.vocab.Spelling(s.Token)...)
	}
	// Servers leave reasoning and stop strings out of the text, but it cannot have more than the tokens.
	switch text := bytes.TrimSpace(r.text); {
	case len(r.steps) == 0 && len(text) == 0:
		return nil
	case len(r.steps) == 0:
		return errNoLogprobs
	case utf8.Valid(written) && !bytes.Contains(written, text):
		return malformed("its logprobs do not spell its text; the server has left tokens out")
	}
	c.outputs++
	steps := func(yield func(Step, error) bool) {
		for _, s := range r.steps {
			if !yield(s, nil) {
				return
			}
		}
	}
	missing := max(r.written-1-len(r.steps), 0) // the end token need not be there
	if !c.yield(Output{Finish: finish, Missing: missing, Steps: steps}, nil) {
		return errLeft
	}
	return nil
}
