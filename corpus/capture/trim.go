// Cutting a row down to its best tokens. The logits keep their bits, as a
// repetition penalty depends on their sign; the normaliser is stored beside them.

package capture

import (
	"cmp"
	"math"
	"slices"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/internal/bitset"
)

// whole returns a step that keeps all of the row.
func whole(row decoder.Row, token int32) Step {
	s := Step{Token: token, Row: row, LogTotal: math.NaN()}
	if row.IDs != nil && row.LogProbs {
		s.LogTotal = 0
	}
	return s
}

// trim keeps the n best tokens, the n best that mask allows, and the chosen one.
// Unless n is 0 the row then lists its ids, and so needs no tokenizer.
func trim(row decoder.Row, token int32, mask []uint32, n int) Step {
	s := whole(row, token)
	if n == 0 || len(row.Logits) == 0 || row.IDs != nil && n >= len(row.Logits) {
		return s
	}
	allowed := func(i int) bool { return mask == nil || bitset.Allows(mask, idAt(&row, i)) }
	kept := append(best(row.Logits, n, func(int) bool { return true }), best(row.Logits, n, allowed)...)
	if row.IDs == nil {
		kept = append(kept, int(token))
	} else if i := slices.Index(row.IDs, token); i >= 0 {
		kept = append(kept, i)
	}
	slices.Sort(kept)
	kept = slices.Compact(kept)

	s.Row = decoder.Row{IDs: []int32{}, LogProbs: row.LogProbs}
	peak := max(float64(slices.Max(row.Logits)), -math.MaxFloat32)
	var total, dropped float64
	for i, logit := range row.Logits {
		weight := math.Exp(float64(logit) - peak)
		total += weight
		if len(kept) > 0 && kept[0] == i {
			s.Row.IDs, s.Row.Logits, kept = append(s.Row.IDs, idAt(&row, i)), append(s.Row.Logits, logit), kept[1:]
		} else if allowed(i) {
			dropped += weight
		}
	}
	s.Row.Unseen = row.Unseen + math.Exp(peak+math.Log(dropped))
	if row.IDs == nil && total > 0 {
		s.Row.LogProbs, s.LogTotal = false, peak+math.Log(total)
	}
	return s
}

// best returns the indexes of the n highest finite logits that pass, the lower index first among equals.
func best(logits []float32, n int, pass func(int) bool) []int {
	var found []int
	floor := float32(math.Inf(-1))
	cut := func() {
		slices.SortFunc(found, func(a, b int) int { return cmp.Or(cmp.Compare(logits[b], logits[a]), a-b) })
		if len(found) >= n {
			found, floor = found[:n], logits[found[n-1]]
		}
	}
	for i, logit := range logits {
		if logit > floor && pass(i) {
			if found = append(found, i); len(found) == 2*n {
				cut()
			}
		}
	}
	cut()
	return found
}
