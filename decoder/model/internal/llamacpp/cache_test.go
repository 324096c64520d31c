package llamacpp

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// query runs the cache as the model does, and returns the slot and the size of each batch.
func query(c *cache, tokens []int32, promptLen int) (s *slot, batches []int) {
	p := c.plan(tokens, promptLen)
	c.apply(p, promptLen)
	s = &c.slots[p.to]
	for batch := s.next(tokens); len(batch) > 0; batch = s.next(tokens) {
		batches = append(batches, len(batch))
		s.add(batch)
	}
	return s, batches
}

func TestCacheEvaluatesOnlyWhatIsNew(t *testing.T) {
	c := &cache{slots: make([]slot, 2)}
	prompt := make([]int32, 300)
	batches := func(promptLen int, rest ...int32) []int {
		_, sizes := query(c, slices.Concat(prompt, rest), promptLen)
		return sizes
	}
	assert.Equal(t, []int{128, 128, 44, 2}, batches(300, 1, 2), "the prompt, and forced tokens")
	assert.Equal(t, []int{1}, batches(300, 1, 2, 3), "one step")
	assert.Equal(t, []int{1}, batches(300, 1, 2, 4), "a sibling beam")
	assert.Equal(t, []int{3}, batches(300, 1, 2, 3, 5, 6, 7), "the first beam again, with forced tokens")
	assert.Equal(t, []int{44}, batches(300), "the same prompt")
	assert.Equal(t, []int{48}, batches(304, 1, 2, 3, 9), "the next turn")
	c.anyPrefix = true
	assert.Equal(t, []int{1}, batches(305, 1, 2, 3, 9, 9), "the next turn, reusing everything")
}

func TestPromptIsBatchedAlikeWhateverCameBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &cache{slots: make([]slot, rapid.IntRange(1, 3).Draw(t, "slots"))}
		for range 20 {
			tokens := make([]int32, rapid.SampledFrom([]int{1, 5, 128, 129, 200, 256, 300}).Draw(t, "length"))
			tokens[rapid.IntRange(0, len(tokens)-1).Draw(t, "at")] = rapid.Int32Range(0, 1).Draw(t, "token")
			promptLen := min(len(tokens), rapid.SampledFrom([]int{1, 100, 128, 200, 300}).Draw(t, "prompt"))

			got, batches := query(c, tokens, promptLen)
			want, _ := query(&cache{slots: make([]slot, 1)}, tokens[:promptLen], promptLen)
			require.NotEmpty(t, batches)
			require.Equal(t, tokens, got.tokens)
			require.Equal(t, want.ends, got.ends[:len(want.ends)])
		}
	})
}
