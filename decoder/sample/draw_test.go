package sample

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tokensOf returns the token for each of the draws 0, 1, 2…, which are as far
// from random as draws can be.
func tokensOf(t *testing.T, step Step, draws int) []int32 {
	t.Helper()
	var s Sampler
	step.Top, step.Audit = 0, false
	tokens := make([]int32, draws)
	for i := range tokens {
		step.Draw = uint64(i)
		result, err := s.Sample(step)
		if err != nil {
			t.Fatal(err)
		}
		tokens[i] = result.Token
	}
	return tokens
}

// chiSquaredScore is the chi-squared statistic of the tokens as a standard normal
// score, by the cube-root approximation of Wilson and Hilferty.
func chiSquaredScore(t *testing.T, tokens []int32, support []Candidate) float64 {
	t.Helper()
	counts := map[int32]float64{}
	for _, id := range tokens {
		counts[id]++
	}
	statistic := 0.0
	for _, c := range support {
		expected := c.P * float64(len(tokens))
		require.Greater(t, expected, 5.0, "too few draws for the test to hold")
		statistic += (counts[c.ID] - expected) * (counts[c.ID] - expected) / expected
		delete(counts, c.ID)
	}
	require.Empty(t, counts, "drawn from outside the support")
	freedom := float64(len(support) - 1)
	variance := 2 / (9 * freedom)
	return (math.Cbrt(statistic/freedom) - 1 + variance) / math.Sqrt(variance)
}

func TestDrawsPassChiSquared(t *testing.T) {
	const bound = 3.3 // p = 0.001, counting both tails
	for name, step := range map[string]Step{
		"four tokens": stepOf([]float32{2.1, 1.5, 0.3, -0.2}),
		"flat":        stepOf(make([]float32, 64)),
		"long tail":   stepOf(zipfRow(160, 1.2)),
		"truncated":   stepOf(zipfRow(160, 1.2), Temperature(0.8), TopP(0.9)),
	} {
		tokens := tokensOf(t, step, 40_000)
		assert.Less(t, math.Abs(chiSquaredScore(t, tokens, mustSample(t, step).Support)), bound, name)
	}
}

func TestChiSquaredSeesAWrongTemperature(t *testing.T) {
	row := []float32{2.1, 1.5, 0.3, -0.2}
	tokens := tokensOf(t, stepOf(row, Temperature(1.1)), 40_000)
	assert.Greater(t, chiSquaredScore(t, tokens, mustSample(t, stepOf(row)).Support), 5.0)
}

// In a flat row a wobble reorders every rank, which a walk along the ranked
// support would turn into a different token nearly every time.
func TestLastBitWobbleKeepsTheChoices(t *testing.T) {
	row := slices.Repeat([]float32{3}, 200)
	wobbled := slices.Clone(row)
	for i := range wobbled {
		wobbled[i] = math.Nextafter32(wobbled[i], float32(mix(uint64(i))%2*6))
	}
	assert.Equal(t, tokensOf(t, stepOf(row), 2000), tokensOf(t, stepOf(wobbled), 2000))
}

func TestRemovingTokensChangesOnlyTheirOwnChoices(t *testing.T) {
	row := zipfRow(200, 1)
	cut := stepOf(row, TopP(0.8))
	kept := idsOf(mustSample(t, cut))
	after, changed := tokensOf(t, cut, 2000), 0
	for i, before := range tokensOf(t, stepOf(row), 2000) {
		if slices.Contains(kept, before) {
			require.Equal(t, before, after[i])
		} else {
			changed++
		}
	}
	assert.InDelta(t, 400, changed, 80)
}

func TestLn(t *testing.T) {
	for x := 1e-300; x < 1e300; x *= 1.7 {
		require.InEpsilon(t, math.Log(x), ln(x), 1e-15, x)
	}
	assert.Zero(t, ln(1))
	assert.InEpsilon(t, 0x1p-53, wait(0), 1e-15)
	assert.Less(t, wait(1<<52-1), float64(never))
}
