// The figures of a step. What a partial row does not list may lie on either
// side of a mask, so it is the gap between the bounds.

package replay

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tokenjig/tokenjig/corpus/capture"
	"github.com/tokenjig/tokenjig/internal/bitset"
)

const (
	alternatives = 5
	keptCosts    = 32
	// Tracing a token to its rule reads the whole text again, so it is done for
	// a few likely tokens a step, in texts of ordinary length.
	tracedTokens = 4
	tracedMass   = 0.005
	tracedBytes  = 32 << 10
)

// weights is a row as probabilities.
type weights struct {
	ids []int32
	p   []float64
	// scaled says that p is the model's probability. Otherwise it is only in proportion.
	scaled bool
	// unlisted is the mass outside the row.
	unlisted float64
}

func (r *weights) read(s *capture.Step) {
	logits := s.Row.Logits
	r.ids, r.p, r.scaled, r.unlisted = s.Row.IDs, r.p[:0], false, 1
	if len(logits) == 0 {
		return
	}
	peak := max(float64(slices.Max(logits)), -math.MaxFloat32)
	var total float64
	for _, logit := range logits {
		r.p = append(r.p, math.Exp(float64(logit)-peak))
		total += r.p[len(r.p)-1]
	}
	listed := 1.0
	if r.ids != nil {
		listed = min(total*math.Exp(peak-s.LogTotal), 1) // servers round
	}
	if total == 0 || math.IsNaN(listed) {
		return
	}
	r.scaled, r.unlisted = true, 1-listed
	for i := range r.p {
		r.p[i] *= listed / total
	}
}

func (r *weights) id(i int) int32 {
	if r.ids == nil {
		return int32(i)
	}
	return r.ids[i]
}

func (r *weights) index(id int32) int {
	if r.ids == nil && int(id) < len(r.p) {
		return int(id)
	}
	return slices.Index(r.ids, id)
}

func (r *weights) lists(id int32) bool { return r.index(id) >= 0 }

func (r *weights) probability(i int) float64 {
	if i < 0 || !r.scaled {
		return 0
	}
	return r.p[i]
}

func (r *weights) of(id int32) float64 { return r.probability(r.index(id)) }

// best returns the indexes of the n likeliest tokens above floor that pass.
func (r *weights) best(n int, floor float64, pass func(id int32) bool) (found []int) {
	for i, p := range r.p {
		if p <= floor || !pass(r.id(i)) {
			continue
		}
		at := len(found)
		for at > 0 && r.p[found[at-1]] < p {
			at--
		}
		if found = slices.Insert(found, at, i); len(found) > n {
			found, floor = found[:n], r.p[found[n-1]]
		}
	}
	return found
}

func (w *walk) measure(position int, s *capture.Step, was, now *choice) Step {
	row := &w.row
	wasAllowed := func(id int32) bool { return was == nil || bitset.Allows(was.open, id) }
	var removed, newly, legal, spread float64
	for i, p := range row.p {
		switch id := row.id(i); {
		case !bitset.Allows(now.open, id):
			if removed += p; wasAllowed(id) {
				newly += p
			}
		case p > 0:
			legal, spread = legal+p, spread-p*math.Log2(p)
		}
	}
	if !row.scaled {
		removed, newly = 0, 0
	}
	step := Step{
		Token: w.token(s.Token, row.of(s.Token)), Support: now.support, Nucleus: w.nucleus(was, now),
		Removed:      Bounds{min(removed, 1), min(removed+row.unlisted, 1)},
		NewlyRemoved: Bounds{min(newly, 1), min(newly+row.unlisted, 1)},
	}
	if was != nil && w.sameMasks(was, now) {
		step.NewlyRemoved.Max = step.NewlyRemoved.Min
	}
	if legal > 0 {
		step.Entropy = max(spread/legal+math.Log2(legal), 0)
	}
	if w.rules == nil || !row.scaled || w.starts[position] > tracedBytes {
		return step
	}
	before := slices.Clip(w.text[:w.starts[position]])
	for _, i := range row.best(tracedTokens, tracedMass, func(id int32) bool { return !bitset.Allows(now.open, id) }) {
		cost := Cost{Mass: row.p[i]}
		if why := w.rules.writer.Explain(append(before, w.vocab.Bytes(row.id(i))...)); why != nil {
			cost.SchemaPointer, cost.Keyword = why.SchemaPointer, why.Keyword
			if why.Keyword != "" {
				cost.Tool = why.Tool
			}
		}
		if wasAllowed(row.id(i)) {
			cost.Newly = cost.Mass
		}
		w.costs.add(cost)
	}
	return step
}

// sameMasks reports whether no unlisted token can be newly masked. An excerpt's
// masks say nothing of those.
func (w *walk) sameMasks(was, now *choice) bool {
	sameGrammar := w.rules == w.oldRules || w.rules != nil && w.oldRules != nil && w.rules.ID() == w.oldRules.ID()
	return (w.exact || sameGrammar) && slices.Equal(was.open, now.open)
}

func (w *walk) nucleus(was, now *choice) *Nucleus {
	if was == nil || was == now || len(w.row.p) == 0 {
		return nil
	}
	n := Nucleus{Before: was.Size, After: now.Size, Entered: w.onlyIn(now, was), Left: w.onlyIn(was, now)}
	if n.Before == n.After && n.Entered == nil && n.Left == nil {
		return nil
	}
	return &n
}

// onlyIn lists the likeliest candidates of a that are surely not b's.
func (w *walk) onlyIn(a, b *choice) (tokens []Token) {
	for _, c := range a.Support {
		if len(tokens) < alternatives && (!bitset.Allows(b.step.Mask, c.ID) || b.Size <= len(b.Support) && !b.lists(c.ID)) {
			tokens = append(tokens, w.token(c.ID, w.row.of(c.ID)))
		}
	}
	return tokens
}

// costs sums by rule.
type costs map[[3]string]Cost

func (cs costs) add(c Cost) {
	key := [3]string{c.Tool, c.SchemaPointer, c.Keyword}
	c.Mass, c.Newly = c.Mass+cs[key].Mass, c.Newly+cs[key].Newly
	cs[key] = c
}

// top ranks what the change costs before what was always paid.
func (cs costs) top(n int) []Cost {
	all := slices.SortedFunc(maps.Values(cs), func(a, b Cost) int {
		return cmp.Or(cmp.Compare(b.Newly, a.Newly), cmp.Compare(b.Mass, a.Mass),
			cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.SchemaPointer, b.SchemaPointer), cmp.Compare(a.Keyword, b.Keyword))
	})
	return all[:min(n, len(all))]
}
