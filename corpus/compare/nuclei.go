// How exact top-p is on a partial row. Each step that was taken over HTTP is
// decided twice more: on the full row, and on that row cut down to the ids that
// llama-server listed. Both have the same arithmetic, so only the cut can show.

package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/sample"
)

type nuclei struct {
	full  decoder.Model
	kept  []decoder.Step
	steps int
	by    []*difference
}

// difference sums, for one temperature, how the two decisions differ.
type difference struct {
	temperature            float64
	sameNucleus, sameToken int
	distance, worst        float64 // in total variation
}

func newNuclei(full decoder.Model) *nuclei {
	return &nuclei{full: full, by: []*difference{{temperature: temperature}, {temperature: 1}, {temperature: 1.5}}}
}

func (n *nuclei) keep(s decoder.Step, _ decoder.Decision) error {
	s.Mask, s.History, s.Forced = slices.Clone(s.Mask), slices.Clone(s.History), slices.Clone(s.Forced)
	s.Row = decoder.Row{IDs: slices.Clone(s.Row.IDs)}
	n.kept = append(n.kept, s)
	return nil
}

// compare takes up the steps kept since its last call.
func (n *nuclei) compare(ctx context.Context, prompt []int32) error {
	defer func() { n.kept = nil }()
	for _, cut := range n.kept {
		whole := cut
		var err error
		if whole.Row, err = n.full.Logits(ctx, decoder.Query{Tokens: slices.Concat(prompt, cut.History), PromptLen: len(prompt)}); err != nil {
			return err
		}
		if cut.Row.IDs == nil {
			cut.Row = whole.Row
		}
		for _, id := range cut.Row.IDs {
			cut.Row.Logits = append(cut.Row.Logits, whole.Row.Logits[id])
		}
		for _, d := range n.by {
			if err := d.add(whole, cut); err != nil {
				return err
			}
		}
		n.steps++
	}
	return nil
}

func (d *difference) add(whole, cut decoder.Step) error {
	whole.Policy.Processors = []sample.Processor{sample.Temperature(d.temperature), sample.TopP(topP)}
	cut.Policy = whole.Policy
	exact, err := whole.Decide(sample.All)
	if err != nil {
		return err
	}
	got, err := cut.Decide(sample.All)
	if err != nil {
		return err
	}
	gaps := map[int32]float64{}
	for _, c := range exact.Support {
		gaps[c.ID] = c.P
	}
	for _, c := range got.Support {
		gaps[c.ID] -= c.P
	}
	distance := 0.0
	for _, gap := range gaps {
		distance += math.Abs(gap) / 2
	}
	d.sameNucleus += count(len(gaps) == len(exact.Support) && len(gaps) == len(got.Support))
	d.sameToken += count(exact.Token == got.Token)
	d.distance, d.worst = d.distance+distance, max(d.worst, distance)
	return nil
}

func (n *nuclei) print(w io.Writer) {
	fmt.Fprintf(w, "\nTop-p %g over HTTP against a full row, on %d steps:\n\n", topP, n.steps)
	fmt.Fprintln(w, "| Temperature | Same nucleus | Same token | Total variation, mean | Worst |\n|---|---|---|---|---|")
	for _, d := range n.by {
		fmt.Fprintf(w, "| %g | %d | %d | %.5f | %.3f |\n", d.temperature, d.sameNucleus, d.sameToken, d.distance/float64(n.steps), d.worst)
	}
}
