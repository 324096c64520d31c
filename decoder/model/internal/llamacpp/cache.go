package llamacpp

// The KV cache has a few slots, each holding one sequence. llama.cpp's
// arithmetic depends on how tokens are batched, so a query reuses only whole
// batches that it would have made itself: its prompt is cut at fixed positions,
// and what follows goes in one batch for each query.

import "slices"

// chunk is the most tokens in a batch, and so between two checks for cancellation.
const chunk = 128

type slot struct {
	tokens    []int32
	ends      []int // where each batch ended
	promptLen int
	used      uint64
}

type cache struct {
	slots []slot
	clock uint64
	// anyPrefix reuses every common token, however it was batched.
	anyPrefix bool
}

// A plan copies one slot over another, unless they are the same, and keeps the
// first tokens of the copy.
type plan struct{ from, to, keep int }

// reusable counts the tokens of s that a query need not evaluate. It always
// leaves the last, whose logits are wanted.
func (c *cache) reusable(s *slot, tokens []int32, promptLen int) int {
	common := 0
	for common < min(len(s.tokens), len(tokens)-1) && s.tokens[common] == tokens[common] {
		common++
	}
	if c.anyPrefix {
		return common
	}
	if s.promptLen != promptLen {
		common = min(common, s.promptLen, promptLen) / chunk * chunk
	}
	for _, end := range slices.Backward(s.ends) {
		if end <= common {
			return end
		}
	}
	return 0
}

// plan extends a slot in place if it can. Otherwise it takes the slot that has
// waited longest, as the source may belong to a sequence that is still running.
func (c *cache) plan(tokens []int32, promptLen int) plan {
	var best plan
	oldest := 0
	for i := range c.slots {
		s := &c.slots[i]
		keep := c.reusable(s, tokens, promptLen)
		if keep > best.keep || keep == best.keep && keep == len(s.tokens) {
			best = plan{i, i, keep}
		}
		if s.used < c.slots[oldest].used {
			oldest = i
		}
	}
	if best.keep == 0 {
		return plan{oldest, oldest, 0}
	}
	if best.keep < len(c.slots[best.from].tokens) {
		best.to = oldest
	}
	return best
}

// apply records a plan that has been carried out.
func (c *cache) apply(p plan, promptLen int) {
	from, to := &c.slots[p.from], &c.slots[p.to]
	batches, _ := slices.BinarySearch(from.ends, p.keep+1)
	c.clock++
	*to = slot{append(to.tokens[:0], from.tokens[:p.keep]...), append(to.ends[:0], from.ends[:batches]...), promptLen, c.clock}
}

// next returns the next batch of a query, which is empty once s holds all of it.
func (s *slot) next(tokens []int32) []int32 {
	done := len(s.tokens)
	end := min(done+chunk, len(tokens))
	if done < s.promptLen {
		end = min(end, s.promptLen)
	}
	return tokens[done:end]
}

func (s *slot) add(batch []int32) {
	s.tokens = append(s.tokens, batch...)
	s.ends = append(s.ends, len(s.tokens))
}
