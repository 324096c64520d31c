package replay_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/corpus/capture"
	"github.com/tokenjig/tokenjig/corpus/replay"
	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/envelope"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// vocab has each ASCII byte under its own code, a few longer tokens, a control token and an end token.
var vocab = func() *tokenizer.Tokenizer {
	var tokens [][]byte
	for b := range byte(128) {
		tokens = append(tokens, []byte{b})
	}
	tokens = append(tokens, bytes.Fields([]byte(`{" ": ", "} true false null red green 10 <b>`))...)
	n := int32(len(tokens))
	return must(tokenizer.New(tokenizer.Vocabulary{
		Name: "test", Tokens: append(tokens, nil, nil), Markers: map[int32]string{n: "<turn>", n + 1: "<end>"}, EOS: []int32{n + 1},
	}))
}()

// noise is a model whose rows depend on the tokens alone.
type noise struct{}

func (noise) ID() string                      { return "noise" }
func (noise) Tokenizer() *tokenizer.Tokenizer { return vocab }

func (noise) Logits(_ context.Context, q decoder.Query) (decoder.Row, error) {
	var seed uint64
	for _, id := range q.Tokens {
		seed = seed*1009 + uint64(id)
	}
	random, logits := rand.New(rand.NewPCG(seed, 1)), make([]float32, vocab.Size()+3)
	for i := range logits {
		if logits[i] = float32(2 * random.NormFloat64()); i <= ' ' {
			logits[i] -= 4
		}
	}
	return decoder.Row{Logits: logits}, nil
}

var noisy = decoder.New(noise{}, decoder.Options{})

func schema(text string) *grammar.Grammar {
	return must(grammar.Compile([]byte(text), grammar.Options{}))
}

func policy(fields string) decoder.Policy {
	return must(decoder.ParsePolicy([]byte("version: 1\n" + strings.ReplaceAll(fields, "; ", "\n"))))
}

func to(g *grammar.Grammar) func(*grammar.Grammar) (*grammar.Grammar, error) {
	return func(*grammar.Grammar) (*grammar.Grammar, error) { return g, nil }
}

func record(t *testing.T, req decoder.Request, top int) (string, decoder.Result) {
	path := filepath.Join(t.TempDir(), "a")
	recorder := must(capture.NewRecorder(path, capture.Options{Top: top}))
	defer recorder.Close()
	result := must(decoder.New(recorder.Model(noise{}), decoder.Options{}).Generate(t.Context(), recorder.Attach(req)))
	require.NoError(t, recorder.Commit(result))
	return path, result
}

// foreign records tokens as another sampler's. Each has 60% and `x` has 30%.
func foreign(t *testing.T, finish decoder.Finish, top int, texts ...string) string {
	path := filepath.Join(t.TempDir(), "a")
	w := must(capture.Create(path, vocab, capture.Options{Top: top}))
	for _, text := range texts {
		id, logits := vocab.EncodePrompt(text)[0], slices.Repeat([]float32{float32(math.Log(0.1 / float64(vocab.Size()-2)))}, vocab.Size())
		logits['x'], logits[id] = float32(math.Log(0.3)), float32(math.Log(0.6))
		require.NoError(t, w.Add(decoder.Row{Logits: logits}, id))
	}
	require.NoError(t, w.Commit(finish))
	return path
}

func try(path string, opts replay.Options) (*replay.Report, error) {
	f := must(capture.Open(path))
	defer f.Close()
	return must(replay.New(opts)).Replay(f)
}

func run(t *testing.T, path string, opts replay.Options) *replay.Report {
	t.Helper()
	report, err := try(path, opts)
	require.NoError(t, err)
	return report
}

var whole = []*tokenizer.Tokenizer{vocab}

const pair = `{"properties":{"c":{"enum":["red","green"]},"n":{"type":"integer","minimum":0,"maximum":%d},"s":{"type":"string","maxLength":%d}},
	"required":["c","n","s"],"additionalProperties":false,"type":"object"}`

var loose, tight = schema(fmt.Sprintf(pair, 999, 8)), schema(fmt.Sprintf(pair, 500, 6))

func TestEveryDecisionReproduces(t *testing.T) {
	tools := must(grammar.CompileTools(
		[]grammar.Tool{{Name: "paint", Parameters: loose.Schema()}},
		grammar.ToolOptions{Envelope: envelope.Hermes(), Choice: grammar.ChoiceRequired, SingleCall: true}))
	noVowels := func(_ []int32, mask []uint32) error {
		mask['a'/32] &^= 1<<('a'%32) | 1<<('i'%32) | 1<<('o'%32)
		return nil
	}
	for name, req := range map[string]decoder.Request{
		"plain":     {Grammar: loose, ID: "request"},
		"nucleus":   {Grammar: loose, Policy: policy(`processors: [{temperature: 1.3}, {top_p: 0.8}, {typical_p: 0.9}]`)},
		"penalties": {Grammar: loose, Policy: policy(`processors: [{repetition_penalty: 1.8}]; split: {enum: [{temperature: 0}]}`)},
		"bound":     {Grammar: loose, Policy: policy(`draw: bound`)},
		"budget":    {Grammar: loose, Policy: policy(`max_tokens: 20`)},
		"cut off":   {Grammar: loose, Policy: policy(`max_tokens: 9; on_budget: fail`)},
		"filter":    {Grammar: loose, Filter: noVowels},
		"prose":     {Policy: policy(`max_tokens: 40; min_tokens: 5; stop: [e]`)},
		"tools":     {Grammar: tools},
	} {
		for seed := range uint64(4) {
			req.Policy.Seed = &seed
			uncaptured := must(noisy.Generate(t.Context(), req))
			for _, top := range []int{0, 3} {
				path, result := record(t, req, top)
				require.Equal(t, uncaptured.Tokens, result.Tokens, name)
				choices := []replay.Options{{Tokenizers: whole}, {Tokenizers: whole, Revise: to(req.Grammar), Policy: &req.Policy}}
				if top > 0 && name != "bound" {
					choices = append(choices, replay.Options{}, replay.Options{Revise: to(req.Grammar), Policy: &req.Policy})
				}
				for i, opts := range choices {
					report, err := try(path, opts)
					require.NoError(t, err, "%s, seed %d, top %d, choice %d", name, seed, top, i)
					require.Equal(t, replay.Same, report.Verdict, "%s, seed %d, top %d, choice %d: %+v", name, seed, top, i, report.Divergence)
					assert.Equal(t, result.ModelCalls, report.Reproduced)
				}
			}
		}
	}
}

// With full rows, replay must foretell exactly where a real run parts from the recording.
func TestDivergenceIsThatOfARealRun(t *testing.T) {
	verdicts := map[replay.Verdict]int{}
	for seed := range uint64(25) {
		path, before := record(t, decoder.Request{Grammar: loose, Policy: decoder.Policy{Seed: &seed}}, 0)
		for _, change := range []decoder.Request{
			{Grammar: tight},
			{Grammar: schema(fmt.Sprintf(pair, 99999, 9))},
			{Grammar: loose, Policy: policy(`processors: [{temperature: 0.9}, {top_p: 0.97}]`)},
			{Grammar: loose, Policy: policy(`max_tokens: 28`)},
		} {
			report := run(t, path, replay.Options{Tokenizers: whole, Revise: to(change.Grammar), Policy: &change.Policy})
			verdicts[report.Verdict]++
			change.Policy.Seed = &seed
			after := must(noisy.Generate(t.Context(), change))
			if report.Verdict == replay.Same {
				require.Equal(t, before.Tokens, after.Tokens)
				continue
			}
			at := report.Divergence.Step
			require.Equal(t, before.Tokens[:at], after.Tokens[:at])
			require.NotNil(t, report.Divergence.Instead, "%+v", report.Divergence)
			require.Equal(t, after.Tokens[at], report.Divergence.Instead.ID)
			assert.Len(t, report.Steps, at+1, "no figures past the divergence")
		}
	}
	assert.Len(t, verdicts, 3)
}

func TestBoundsHoldTheFullRowsFigures(t *testing.T) {
	for seed := range uint64(10) {
		req := decoder.Request{Grammar: loose, Policy: decoder.Policy{Seed: &seed}}
		fullPath, _ := record(t, req, 0)
		topPath, _ := record(t, req, 8)
		full := run(t, fullPath, replay.Options{Tokenizers: whole, Revise: to(tight)})
		top := run(t, topPath, replay.Options{Revise: to(tight)})
		require.Len(t, top.Steps, len(full.Steps))
		for i, exact := range full.Steps {
			require.Equal(t, exact.Removed.Min, exact.Removed.Max)
			for _, b := range [][2]replay.Bounds{{exact.Removed, top.Steps[i].Removed}, {exact.NewlyRemoved, top.Steps[i].NewlyRemoved}} {
				require.LessOrEqual(t, b[1].Min, b[0].Min+1e-9)
				require.GreaterOrEqual(t, b[1].Max, b[0].Max-1e-9)
			}
		}
	}
}

func TestForbiddenIsToldFromMisspelled(t *testing.T) {
	const same, diverged, illegal = replay.Same, replay.Diverged, replay.Illegal
	for _, c := range []struct {
		schema, tokens string
		finish         decoder.Finish
		verdict        replay.Verdict
		step           int
		keyword        string
	}{
		{`{"type":"integer"}`, "10|<end>", "", same, 0, ""},
		{`{"type":"array"}`, "[|]|<end>", "", same, 0, ""},
		{`{"type":"array"}`, "[|1", decoder.FinishLength, same, 0, ""},
		{`{"type":"integer"}`, "10|.|0|<end>", "", diverged, 1, ""},
		{`{"type":"array"}`, "[|]|\n|<end>", "", diverged, 2, ""},
		{`{"type":"integer"}`, "10|.|5|<end>", "", illegal, 1, "type"},
		{`{"items":{"maximum":50}}`, "[|9|9|9|]", "", illegal, 2, "maximum"},
		{`{"maximum":50}`, "9|9|9", decoder.FinishEndToken, illegal, 1, "maximum"},
		{`{"minimum":50}`, "9|<end>", "", illegal, 1, "minimum"},
		{`{"items":{"type":"integer"}}`, "[|1|.|0|,|null|]", "", illegal, 5, "type"},
		{`{"required":["a"]}`, "{|}", "", illegal, 1, "required"},
		{`{"type":"array"}`, "[|<end>", "", illegal, 1, ""},
		{`{"type":"array"}`, "[", decoder.FinishEndToken, illegal, 1, ""},
		{`{"type":"string"}`, `"|<turn>|"`, "", illegal, 1, ""},
	} {
		for _, top := range []int{0, 2} {
			opts := replay.Options{Revise: to(schema(c.schema)), Tokenizers: whole[:1-top/2]}
			report := run(t, foreign(t, c.finish, top, strings.Split(c.tokens, "|")...), opts)
			if !assert.Equal(t, c.verdict, report.Verdict, c) {
				continue
			}
			switch c.verdict {
			case illegal:
				assert.Equal(t, c.step, report.Illegal.Step, c)
				assert.Equal(t, c.keyword, report.Illegal.Keyword, c)
			case diverged:
				assert.Equal(t, c.step, report.Divergence.Step, c)
				assert.Equal(t, replay.CauseSpelling, report.Divergence.Cause, c)
			}
		}
	}
}

func TestMassIsTracedToItsRule(t *testing.T) {
	report := run(t, foreign(t, "", 2, `"`, "red", `"`), replay.Options{Revise: to(schema(`{"type":"string","pattern":"^[^x]*$"}`))})
	assert.InDelta(t, 0.3, report.Steps[1].Removed.Min, 1e-6)
	assert.InDelta(t, 0.4, report.Steps[1].Removed.Max, 1e-6)
	assert.Equal(t, "/pattern", report.Costs[0].SchemaPointer)
	assert.InDelta(t, 0.6, report.Costs[0].Mass, 1e-6)
}

func TestNoneListedIsNotEmpty(t *testing.T) {
	boolean := to(schema(`{"type":"boolean"}`))
	report := run(t, foreign(t, "", 2, "null"), replay.Options{Revise: boolean})
	assert.Equal(t, replay.NoneListed, report.Illegal.Support)

	report = run(t, foreign(t, "", 0, "null"), replay.Options{Revise: boolean, Tokenizers: whole})
	assert.Empty(t, report.Illegal.Support)
	assert.Len(t, report.Illegal.Alternatives, 5)

	onlyX := policy(`processors: [{allowed_ids: [120]}]`)
	report = run(t, foreign(t, "", 0, "true"), replay.Options{Revise: boolean, Policy: &onlyX, Tokenizers: whole})
	assert.Equal(t, replay.EmptySupport, report.Divergence.Support)
}

func TestAnotherSamplersTokenNeedOnlyStayPossible(t *testing.T) {
	path := foreign(t, "", 0, "a", "b", "c")
	narrow, short := policy(`processors: [{top_k: 2}]`), policy(`stop: [b]`)
	report := run(t, path, replay.Options{Tokenizers: whole, Policy: &narrow})
	assert.Equal(t, replay.Same, report.Verdict)
	assert.Equal(t, 2, report.Steps[0].Nucleus.After)
	assert.NotEmpty(t, report.Steps[0].Nucleus.Left)

	banned := policy(`processors: [{allowed_ids: [97, 99]}]`)
	assert.Equal(t, 1, run(t, path, replay.Options{Tokenizers: whole, Policy: &banned}).Divergence.Step)
	assert.Equal(t, replay.CauseEnd, run(t, path, replay.Options{Tokenizers: whole, Policy: &short}).Divergence.Cause)
}

func TestWrongOrMissingTokenizerIsRefused(t *testing.T) {
	other := []*tokenizer.Tokenizer{must(tokenizer.FromBytes(slices.Repeat([][]byte{{'a'}}, vocab.Size()), 0))}
	for top, given := range map[int][]*tokenizer.Tokenizer{0: nil, 2: other} {
		_, err := try(foreign(t, "", top, "null"), replay.Options{Tokenizers: given})
		assert.ErrorIs(t, err, replay.ErrTokenizer)
	}
}

func TestADrawThatDoesNotReproduceIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	recorder := must(capture.NewRecorder(path, capture.Options{}))
	req := recorder.Attach(decoder.Request{Grammar: loose})
	honest := req.OnStep
	req.OnStep = func(s decoder.Step, d decoder.Decision) error {
		d.LogP = math.Nextafter(d.LogP, -100)
		return honest(s, d)
	}
	require.NoError(t, recorder.Commit(must(decoder.New(recorder.Model(noise{}), decoder.Options{}).Generate(t.Context(), req))))
	_, err := try(path, replay.Options{Tokenizers: whole})
	assert.ErrorIs(t, err, replay.ErrNotReproduced)
}

func TestFilesKeepTheirOrder(t *testing.T) {
	paths := slices.Repeat([]string{foreign(t, "", 2, "a"), "absent", foreign(t, "", 2, "a", "b")}, 8)
	var lengths []int
	for report, err := range must(replay.New(replay.Options{})).Files(slices.Values(paths)) {
		if lengths = append(lengths, 0); err == nil {
			lengths[len(lengths)-1] = report.Length
		}
	}
	assert.Equal(t, slices.Repeat([]int{1, 0, 2}, 8), lengths)
}

func TestSummaryAndPageStayBounded(t *testing.T) {
	var summary replay.Summary
	var page replay.Page
	for i := range 1000 {
		report := &replay.Report{Verdict: replay.Same, Length: i % 2, Labels: map[string]string{"user": fmt.Sprint(i)}}
		if i == 999 {
			report.Verdict, report.Name = replay.Illegal, "the last one"
		}
		summary.Add(report)
		page.Add(report)
	}
	assert.Equal(t, 999, summary.Total().Valid)
	assert.InDelta(t, 0.5, summary.Total().Length, 1e-9)
	require.Len(t, summary.Groups(), 101)
	assert.Equal(t, 900, summary.Groups()[0].Captures)

	var html strings.Builder
	require.NoError(t, page.Write(&html))
	assert.Equal(t, 200, strings.Count(html.String(), "<details"))
	assert.Contains(t, html.String(), "the last one")
}

func TestCapturedTextStaysTextInThePage(t *testing.T) {
	report := run(t, foreign(t, "", 2, `"`, "<b>", "\x1b"), replay.Options{Revise: to(schema(`{"type":"string"}`))})
	report.Name, report.Labels = "<b>\u202e", map[string]string{"<b>": "<b>"}
	page := replay.Page{Change: "<b>"}
	page.Add(report)
	var html strings.Builder
	require.NoError(t, page.Write(&html))
	assert.Equal(t, strings.Count(html.String(), "</b>"), strings.Count(html.String(), "<b>"))
	assert.Contains(t, html.String(), "&lt;b&gt;")
	assert.False(t, strings.ContainsAny(html.String(), "\x1b\u202e"))
}
