//go:build llama

package model_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/internal/llamatest"
)

// BenchmarkStep times one step along a fixed answer of the real model. For
// partial rows it also reports the most mass that one left unseen, as a share of
// the listed mass, and the bound that it gave.
func BenchmarkStep(b *testing.B) {
	path, _ := llamatest.Real(b)
	local := open(b, path, model.Options{Threads: 1})
	remote := open(b, llamatest.Serve(b, path).URL, model.Options{})
	prompt, err := local.Prompt(b.Context(), []decoder.Message{{Role: "user", Content: "Describe the weather in Oslo."}}, nil)
	require.NoError(b, err)
	tokens := slices.Concat(prompt, local.Tokenizer().Encode("Winters in Oslo are cold and dark, with snow from December to March, "+
		"while the short summers bring long days, mild evenings and the odd thunderstorm."))
	all := slices.Repeat([]uint32{math.MaxUint32}, (local.Tokenizer().Size()+31)/32)
	few := append([]uint32{0, math.MaxUint32}, make([]uint32, len(all)-2)...)

	for _, c := range []struct {
		name  string
		model model.Model
		query decoder.Query
	}{
		{"in-process", local, decoder.Query{Mask: all}},
		{"http-allow-list", remote, decoder.Query{Mask: few}},
		{"http-top-40", remote, decoder.Query{Mask: all, Top: 40}},
		{"http-tolerance-0.01", remote, decoder.Query{Mask: all, Tolerance: 0.01}},
		{"http-full-row", remote, decoder.Query{Mask: all}},
	} {
		b.Run(c.name, func(b *testing.B) {
			q, step := c.query, 0
			ask := func() decoder.Row {
				q.Tokens, q.PromptLen = tokens[:len(prompt)+step], len(prompt)
				row, err := c.model.Logits(b.Context(), q)
				require.NoError(b, err)
				step = step%(len(tokens)-len(prompt)) + 1
				return row
			}
			ask() // reads the prompt
			var unseen, bound float64
			for b.Loop() {
				if row := ask(); q.Tolerance > 0 {
					b.StopTimer()
					full, err := remote.Logits(b.Context(), decoder.Query{Tokens: q.Tokens, PromptLen: q.PromptLen, Mask: all})
					require.NoError(b, err)
					unseen = max(unseen, mass(full.Logits[len(row.IDs):])/mass(row.Logits))
					bound = max(bound, row.Unseen/mass(row.Logits))
					b.StartTimer()
				}
			}
			if q.Tolerance > 0 {
				b.ReportMetric(unseen, "max-unseen")
				b.ReportMetric(bound, "max-bound")
			}
		})
	}
}

func mass(logits []float32) (sum float64) {
	for _, logit := range logits {
		sum += math.Exp(float64(logit))
	}
	return sum
}
