// From a logprob entry to ids. Most servers give a token's bytes and no id.

package ingest

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/tokenizer"
)

const (
	// unranked is the logprob that OpenAI gives a token outside its top 20.
	unranked = -9999
	// rounding is how far past 1 the probabilities of a row may sum, as in bfloat16.
	rounding = 0.05
)

type entry struct {
	ID      *int32
	Token   string
	Bytes   []uint8
	Logprob *float64
	Top     []entry `json:"top_logprobs"`
	// Prob is what llama-server gives after its samplers.
	Prob *float64
}

func (e *entry) text() []byte {
	if len(e.Bytes) > 0 {
		return e.Bytes
	}
	if escaped, ok := strings.CutPrefix(e.Token, "bytes:"); ok { // the completions API, for part of a character
		if text, err := strconv.Unquote(`"` + escaped + `"`); err == nil && escaped != "" {
			return []byte(text)
		}
	}
	return []byte(e.Token)
}

type resolver struct {
	vocab *tokenizer.Tokenizer
	ids   map[string]int32
}

func newResolver(t *tokenizer.Tokenizer) *resolver {
	r := &resolver{t, make(map[string]int32, t.Size())}
	for id := range int32(t.Size()) { // of twins the later wins, as byte fall-backs come first
		if text := t.Spelling(id); text != "" {
			r.ids[text] = id
		}
	}
	return r
}

// unnamed matches what a hosted model's own control tokens look like.
var unnamed = regexp.MustCompile(`^<\|.*\|>$|^$`)

// resolve returns -1 for a token that no tokenizer could be expected to have.
func (r *resolver) resolve(e *entry) (int32, error) {
	text := e.text()
	if number, ok := strings.CutPrefix(e.Token, "token_id:"); ok && e.ID == nil { // vLLM, on request
		if id, err := strconv.ParseInt(number, 10, 32); err == nil {
			if e.ID = new(int32(id)); string(text) == e.Token || bytes.ContainsRune(text, utf8.RuneError) {
				text = nil
			}
		}
	}
	if e.ID != nil {
		id := *e.ID
		if id < 0 || int(id) >= r.vocab.Size() {
			return 0, misfit(r.vocab, "it has no id %d", id)
		}
		if len(text) > 0 && string(text) != r.vocab.Spelling(id) {
			return 0, misfit(r.vocab, "its id %d is %q, and the file has %.100q", id, r.vocab.Spelling(id), text)
		}
		return id, nil
	}
	if id, ok := r.ids[string(text)]; ok {
		return id, nil
	}
	if unnamed.Match(text) || bytes.Contains(text, []byte("\uFFFD")) {
		return -1, nil
	}
	return 0, misfit(r.vocab, "it has no token %.100q", text)
}

func (r *resolver) appendSteps(steps []Step, e entry) ([]Step, error) {
	if e.Prob != nil {
		return nil, malformed("it has probabilities after sampling; turn post_sampling_probs off")
	}
	// llama-server joins the tokens of one character, and scores only the last.
	if e.ID != nil {
		own := r.vocab.Bytes(*e.ID)
		if before, ok := bytes.CutSuffix(e.text(), own); ok && len(own) > 0 && !utf8.Valid(before) {
			for _, id := range r.vocab.Encode(string(before)) {
				steps = append(steps, Step{Token: id})
			}
			e.Bytes = own
		}
	}
	token, err := r.resolve(&e)
	if err != nil {
		return nil, err
	}
	if token < 0 {
		return nil, malformed("the token %.100q has no id and no usable bytes; for vLLM, set return_tokens_as_token_ids", e.Token)
	}
	row, err := r.row(append(e.Top, e))
	return append(steps, Step{token, row}), err
}

func (r *resolver) row(entries []entry) (decoder.Row, error) {
	row := decoder.Row{IDs: []int32{}, LogProbs: true}
	listed := map[int32]bool{-1: true}
	var total float64
	for _, e := range entries {
		id, err := r.resolve(&e)
		if err != nil {
			return row, err
		}
		if listed[id] || e.Logprob == nil || *e.Logprob <= unranked {
			continue
		}
		listed[id], total = true, total+math.Exp(*e.Logprob)
		row.IDs, row.Logits = append(row.IDs, id), append(row.Logits, float32(*e.Logprob))
	}
	if total > 1+rounding {
		return row, malformed("a step's probabilities sum to %.3g, so they are no logprobs", total)
	}
	row.Unseen = max(1-total, 0)
	return row, nil
}
