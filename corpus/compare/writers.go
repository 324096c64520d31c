package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tokenjig/tokenjig/corpus/bench"
	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/sample"
	"github.com/tokenjig/tokenjig/grammar"
)

// Every mode samples so.
const (
	temperature = 0.7
	topP        = 0.9
)

type task struct {
	bench.Case
	prompt []int32
	seed   uint64
}

// output is one reply. Its steps and times leave out the model's first pass,
// which reads the prompt.
type output struct {
	Text    string `json:"text"`
	AtLimit bool   `json:"at_limit"`
	// Refusal is why there is no text.
	Refusal string        `json:"refusal,omitempty"`
	Steps   int           `json:"steps"`
	Time    time.Duration `json:"time_ns"`
	// Ours is the part of Time spent outside the model.
	Ours time.Duration `json:"ours_ns,omitempty"`
}

type writer func(context.Context, task) (output, error)

// native has llama-server write by itself, with or without its own constraint.
func native(o options, constrained bool) writer {
	return func(ctx context.Context, t task) (output, error) {
		fields := map[string]any{
			"prompt": t.prompt, "n_predict": o.maxTokens, "seed": t.seed, "cache_prompt": true,
			"samplers": []string{"temperature", "top_p"}, "temperature": temperature, "top_p": topP,
		}
		if constrained {
			fields["json_schema"] = json.RawMessage(t.Schema)
		}
		body, err := json.Marshal(fields)
		if err != nil {
			return output{}, err
		}
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(o.server, "/")+"/completion", bytes.NewReader(body))
		if err != nil {
			return output{}, err
		}
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return output{}, err
		}
		defer resp.Body.Close()
		var reply struct {
			Content string
			Stop    string `json:"stop_type"`
			Error   struct{ Message string }
			Timings struct {
				Tokens int     `json:"predicted_n"`
				Millis float64 `json:"predicted_ms"`
			}
		}
		if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
			return output{}, fmt.Errorf("status %d: %w", resp.StatusCode, err)
		}
		return output{
			Text: reply.Content, AtLimit: reply.Stop == "limit", Refusal: reply.Error.Message,
			Steps: max(reply.Timings.Tokens-1, 0), Time: time.Duration(reply.Timings.Millis * float64(time.Millisecond)),
		}, nil
	}
}

// masked writes with package decoder. If nuclei is set, it gets every step.
func masked(o options, m decoder.Model, nuclei *nuclei) writer {
	timed := &timedModel{Model: m}
	d := decoder.New(timed, decoder.Options{})
	return func(ctx context.Context, t task) (output, error) {
		*timed = timedModel{Model: m}
		start := time.Now()
		g, err := grammar.Compile(t.Schema, t.Options)
		if err != nil {
			return output{Refusal: err.Error()}, nil
		}
		req := decoder.Request{Tokens: t.prompt, Grammar: g, Policy: decoder.Policy{
			Seed: &t.seed, MaxTokens: o.maxTokens, Processors: []sample.Processor{sample.Temperature(temperature), sample.TopP(topP)},
		}}
		if nuclei != nil {
			req.OnStep = nuclei.keep
		}
		result, err := d.Generate(ctx, req)
		if err != nil {
			return output{Refusal: err.Error()}, nil
		}
		total := time.Since(start)
		out := output{
			Text: result.Text, AtLimit: result.Finish == decoder.FinishLength,
			Steps: max(len(result.Tokens)-1, 0), Time: total - timed.first, Ours: total - timed.all,
		}
		if nuclei != nil {
			err = nuclei.compare(ctx, t.prompt)
		}
		return out, err
	}
}

// timedModel sums the time in the model.
type timedModel struct {
	decoder.Model
	first, all time.Duration
}

func (m *timedModel) Logits(ctx context.Context, q decoder.Query) (decoder.Row, error) {
	start := time.Now()
	row, err := m.Model.Logits(ctx, q)
	if m.all += time.Since(start); m.first == 0 {
		m.first = m.all
	}
	return row, err
}
