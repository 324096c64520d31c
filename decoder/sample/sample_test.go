package sample

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/limit"
)

var (
	inf = float32(math.Inf(1))
	nan = float32(math.NaN())
)

func stepOf(logits []float32, processors ...Processor) Step {
	return Step{Logits: logits, Processors: processors, Top: All, Audit: true}
}

func logitsOf(probabilities ...float64) (logits []float32) {
	for _, p := range probabilities {
		logits = append(logits, float32(math.Log(p)))
	}
	return logits
}

func mustSample(t *testing.T, step Step) Result {
	t.Helper()
	result, err := new(Sampler).Sample(step)
	require.NoError(t, err)
	return result
}

func column[T any](result Result, field func(Candidate) T) (values []T) {
	for _, c := range result.Support {
		values = append(values, field(c))
	}
	return values
}

func idsOf(result Result) []int32 { return column(result, func(c Candidate) int32 { return c.ID }) }

func TestProbabilities(t *testing.T) {
	for name, c := range map[string]struct {
		step Step
		want []float64
	}{
		"softmax": {stepOf([]float32{2.1, 1.5, 0.3, -0.2}, Temperature(1)), []float64{0.551, 0.302, 0.091, 0.055}},
		"cold":    {stepOf([]float32{2, 1, 0.5, 0.3}, Temperature(0.5)), []float64{0.821, 0.111, 0.041, 0.027}},
		"hot":     {stepOf([]float32{2, 1, 0.5, 0.3}, Temperature(2)), []float64{0.399, 0.242, 0.188, 0.171}},
		"top-p":   {stepOf(logitsOf(.45, .25, .15, .08, .04, .03), TopP(0.9)), []float64{0.484, 0.269, 0.161, 0.086}},
		"top-k":   {stepOf(logitsOf(.5, .3, .15, .05), TopK(2)), []float64{0.625, 0.375}},
	} {
		got := column(mustSample(t, c.step), func(c Candidate) float64 { return c.P })
		require.Len(t, got, len(c.want), name)
		assert.InDeltaSlice(t, c.want, got, 0.0005, name)
	}
}

func TestSupports(t *testing.T) {
	five, tied, plain := logitsOf(.4, .25, .2, .1, .05), []float32{4, 4, 4, 0}, []float32{1, 3, 2}
	for name, c := range map[string]struct {
		step Step
		want []int32
	}{
		"top-p takes the crossing token": {stepOf([]float32{2.4, 1.5, 0.6, -0.2}, TopP(0.8)), []int32{0, 1}},
		"top-p reached exactly":          {stepOf(logitsOf(.5, .3, .15, .05), TopP(0.8)), []int32{0, 1}},
		"min-p 0.05":                     {stepOf(five, MinP(0.05)), []int32{0, 1, 2, 3, 4}},
		"min-p 0.3":                      {stepOf(five, MinP(0.3)), []int32{0, 1, 2}},
		"min-p reached exactly":          {stepOf(five, MinP(0.25)), []int32{0, 1, 2, 3}},
		"typical can drop the likeliest": {stepOf(five, Typical(0.4)), []int32{1, 2}},
		"top-k before top-p":             {stepOf(five, TopK(3), TopP(0.7)), []int32{0, 1}},
		"top-p before top-k":             {stepOf(five, TopP(0.7), TopK(3)), []int32{0, 1, 2}},
		"temperature before top-p":       {stepOf(five, Temperature(0.2), TopP(0.7)), []int32{0}},
		"top-p before temperature":       {stepOf(five, TopP(0.7), Temperature(0.2)), []int32{0, 1, 2}},
		"ties, greedy":                   {stepOf(tied, Temperature(0)), []int32{0}},
		"ties, top-k":                    {stepOf(tied, TopK(2)), []int32{0, 1}},
		"ties, top-p":                    {stepOf(tied, TopP(0.5)), []int32{0, 1}},
		"temperature 0 is greedy":        {stepOf(plain, Temperature(0)), []int32{1}},
		"top-k 0 is off":                 {stepOf(plain, TopK(0)), []int32{1, 2, 0}},
		"top-k above the size is off":    {stepOf(plain, TopK(99)), []int32{1, 2, 0}},
		"top-p 1 is off":                 {stepOf([]float32{0, -500}, TopP(1)), []int32{0, 1}},
		"top-p 1e-9 keeps one":           {stepOf(plain, TopP(1e-9)), []int32{1}},
		"the zero processor is off":      {stepOf(plain, Processor{}), []int32{1, 2, 0}},
		"partial row":                    {stepOf([]float32{-inf, -2, -inf, -1}, TopK(3)), []int32{3, 1}},
		"allowed ids":                    {stepOf(plain, AllowedIDs([]int32{2, 0, 2})), []int32{2, 0}},
		"bias lifts and bans":            {stepOf(plain, LogitBias([]Bias{{0, 5}, {1, math.Inf(-1)}})), []int32{0, 2}},
		"bias revives nothing":           {stepOf(plain, TopK(2), LogitBias([]Bias{{0, 100}})), []int32{1, 2}},
	} {
		result := mustSample(t, c.step)
		assert.Equal(t, c.want, idsOf(result), name)
		assert.Equal(t, len(c.want), result.Size, name)
		assert.Contains(t, c.want, result.Token, name)
	}
}

func TestAdjustedLogits(t *testing.T) {
	for name, c := range map[string]struct {
		processors []Processor
		history    []int32
		forced     []bool
		want       []float64
	}{
		"repetition":             {[]Processor{RepetitionPenalty(1.2)}, []int32{0}, nil, []float64{0.833, 0.2, -0.5}},
		"negative, seen twice":   {[]Processor{RepetitionPenalty(1.2)}, []int32{2, 2}, nil, []float64{1, 0.2, -0.6}},
		"forced is spared":       {[]Processor{RepetitionPenalty(2)}, []int32{0, 2, 2}, []bool{true, true, false}, []float64{1, 0.2, -1}},
		"forced counts":          {[]Processor{RepetitionPenaltyOfAll(2)}, []int32{0}, []bool{true}, []float64{0.5, 0.2, -0.5}},
		"frequency":              {[]Processor{FrequencyPenalty(0.25)}, []int32{0, 2, 0}, nil, []float64{0.5, 0.2, -0.75}},
		"presence":               {[]Processor{PresencePenalty(0.25)}, []int32{0, 2, 0}, nil, []float64{0.75, 0.2, -0.75}},
		"bias, then temperature": {[]Processor{LogitBias([]Bias{{0, 1}}), Temperature(0.5)}, nil, nil, []float64{4, 0.4, -1}},
		"temperature, then bias": {[]Processor{Temperature(0.5), LogitBias([]Bias{{0, 1}})}, nil, nil, []float64{3, 0.4, -1}},
	} {
		step := stepOf([]float32{1, 0.2, -0.5}, c.processors...)
		step.History, step.Forced = c.history, c.forced
		got := column(mustSample(t, step), func(c Candidate) float64 { return c.Logit })
		require.Len(t, got, len(c.want), name)
		assert.InDeltaSlice(t, c.want, got, 0.0005, name)
	}
}

func TestMaskComesBeforeTheCut(t *testing.T) {
	for _, p := range []Processor{TopK(1), TopP(0.1), Temperature(0), MinP(0.9), Typical(0.1)} {
		step := stepOf([]float32{9, 8, 1}, p)
		step.Mask = []uint32{0b100}
		assert.Equal(t, int32(2), mustSample(t, step).Token)
	}
}

func TestMaskedMass(t *testing.T) {
	step := stepOf(logitsOf(.5, .3, .15, .05), Temperature(0.1), TopK(1))
	assert.Zero(t, mustSample(t, step).MaskedMass)
	step.Mask = []uint32{0b1010}
	assert.InDelta(t, 0.65, mustSample(t, step).MaskedMass, 1e-6)
	step.Vocabulary = 3
	assert.InDelta(t, 0.70, mustSample(t, step).MaskedMass, 1e-6)

	step = stepOf(make([]float32, 1000))
	step.Mask = []uint32{0b11} // sparse, and shorter than the row
	assert.InDelta(t, 0.998, mustSample(t, step).MaskedMass, 1e-9)
}

func TestPaddingIsNeverSampled(t *testing.T) {
	row := make([]float32, 96)
	row[90] = 50
	for _, mask := range [][]uint32{nil, {math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32}} {
		step := stepOf(row, LogitBias([]Bias{{91, 100}}))
		step.Mask, step.Vocabulary = mask, 70
		result := mustSample(t, step)
		assert.Equal(t, 70, result.Size)
		assert.Equal(t, int32(69), slices.Max(idsOf(result)))
		assert.Less(t, result.Token, int32(70))
	}
}

func TestBadLogitAnywhere(t *testing.T) {
	const width = 75
	for _, bad := range []float32{nan, -nan, inf} {
		for _, mask := range [][]uint32{nil, {1}, {0xffff0000, 0xffff}, {}} {
			for id := range int32(width) {
				row := make([]float32, width)
				row[id] = bad
				_, err := new(Sampler).Sample(Step{Logits: row, Mask: mask, Vocabulary: 70})
				var named *LogitError
				require.ErrorIs(t, err, ErrBadLogit)
				require.ErrorAs(t, err, &named)
				require.Equal(t, id, named.ID)
			}
		}
	}
}

func TestErrorsLeaveTheSamplerUsable(t *testing.T) {
	row := []float32{1, 2, -inf}
	good := stepOf(row, FrequencyPenalty(1))
	good.History = []int32{1}
	want := mustSample(t, good)

	var s Sampler
	for _, c := range []struct {
		step Step
		want error
		text string
	}{
		{Step{}, ErrShortRow, "no logits"},
		{Step{Logits: row, Vocabulary: 4}, ErrShortRow, "3 logits for 4 tokens"},
		{Step{Logits: row, Mask: []uint32{0b1001}}, ErrShortRow, "mask"},
		{Step{Logits: row, Mask: []uint32{1, 0, 1}}, ErrShortRow, "mask"},
		{Step{Logits: []float32{0, nan}}, ErrBadLogit, "token 1 has NaN"},
		{Step{Logits: row, Mask: []uint32{0}}, ErrEmptySupport, "no allowed token"},
		{Step{Logits: row, Mask: []uint32{}}, ErrEmptySupport, "no allowed token"},
		{Step{Logits: row, Mask: []uint32{0b100}}, ErrEmptySupport, "no allowed token"},
		{stepOf(row, AllowedIDs(nil)), ErrEmptySupport, "allowed ids"},
		{stepOf(row, TopK(1), LogitBias([]Bias{{1, math.Inf(-1)}})), ErrEmptySupport, "logit bias"},
		{stepOf(row, Temperature(-1)), ErrInvalid, "temperature"},
		{stepOf(row, Temperature(math.NaN())), ErrInvalid, "temperature"},
		{stepOf(row, TopK(-1)), ErrInvalid, "top-k"},
		{stepOf(row, TopP(1.1)), ErrInvalid, "top-p"},
		{stepOf(row, MinP(-0.1)), ErrInvalid, "min-p"},
		{stepOf(row, Typical(2)), ErrInvalid, "typical-p"},
		{stepOf(row, RepetitionPenalty(0)), ErrInvalid, "repetition"},
		{stepOf(row, FrequencyPenalty(math.Inf(1))), ErrInvalid, "frequency"},
		{stepOf(row, PresencePenalty(math.NaN())), ErrInvalid, "presence"},
		{stepOf(row, LogitBias([]Bias{{0, math.Inf(1)}})), ErrInvalid, "logit bias"},
		{stepOf(row, LogitBias([]Bias{{3, 1}})), ErrInvalid, "outside the row"},
		{stepOf(row, AllowedIDs([]int32{-1})), ErrInvalid, "negative"},
		{Step{Logits: row, History: []int32{3}}, ErrInvalid, "history"},
		{Step{Logits: row, Forced: []bool{true}}, ErrInvalid, "forced"},
		{Step{Logits: row, Vocabulary: -1}, ErrInvalid, "vocabulary"},
		{Step{Logits: row, Top: -1}, ErrInvalid, "top"},
		{Step{Logits: make([]float32, limit.Default.RowLogits+1)}, limit.ErrExceeded, "logits in a row"},
	} {
		_, err := s.Sample(c.step)
		require.ErrorIs(t, err, c.want, c.text)
		require.ErrorContains(t, err, c.text)
		got, err := s.Sample(good)
		require.NoError(t, err)
		require.Equal(t, want, got, c.text)
	}
}

func TestLongestFlatRowDoesNotOverflow(t *testing.T) {
	n := limit.Default.RowLogits
	step := Step{Logits: make([]float32, n), Processors: []Processor{TopP(0.5)}, Audit: true}
	assert.InDelta(t, n/2, mustSample(t, step).Size, 2)
}

func TestWarmStepsDoNotAllocate(t *testing.T) {
	const n = 5000
	ids := []int32{1, 2, 3, 2}
	for i, processors := range [][]Processor{
		{Temperature(0.8), TopP(0.9)},
		{LogitBias([]Bias{{1, 2}}), RepetitionPenalty(1.1), TopK(40), MinP(0.01), Typical(0.9)},
		{AllowedIDs(ids), Temperature(0)},
	} {
		for _, mask := range [][]uint32{nil, {0xff}} {
			var s Sampler
			step := stepOf(zipfRow(n, 0.6), processors...)
			step.Mask, step.History = mask, ids
			assert.Zero(t, testing.AllocsPerRun(3, func() {
				if _, err := s.Sample(step); err != nil {
					t.Fatal(err)
				}
			}), fmt.Sprint("processors ", i))
		}
	}
}
