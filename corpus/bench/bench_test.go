package bench_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/corpus/bench"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/schemas"
	"github.com/tokenjig/tokenjig/tokenizer"
)

var quick = bench.Options{ColdCases: 2, ThroughputTime: time.Millisecond}

// byteTokenizer has a token for each byte, so a text has as many masks as bytes.
func byteTokenizer() *tokenizer.Tokenizer {
	tokens := make([][]byte, 257)
	for b := range 256 {
		tokens[b] = []byte{byte(b)}
	}
	t, err := tokenizer.FromBytes(tokens, 256)
	if err != nil {
		panic(err)
	}
	return t
}

func Example() {
	const file = `{"id":"flag","schema":{"type":"boolean"},"tests":[{"text":"true","valid":true}]}`
	cases, err := bench.ReadCases(strings.NewReader(file), grammar.Options{}, 0)
	if err != nil {
		panic(err)
	}
	report, err := bench.Run(context.Background(), byteTokenizer(), cases, bench.Options{ThroughputTime: time.Millisecond})
	if err != nil {
		panic(err)
	}
	fmt.Println(report.Results[0].Verdict, report.Warm.Mask.Count, report.ForcedShare)
	// Output: pass 4 0.75
}

const caseFile = `{"id":"passes","schema":{"maxLength":2},"tests":[{"text":"\"ab\"","valid":true},{"text":"\"abc\""}]}
{"id":"alt","schema":{"type":"integer"},"tests":[{"text":"1.0","alt":"1","valid":true}]}

{"id":"annotated","schema":{"format":"date"},"formats":"annotate","tests":[{"text":"\"x\"","valid":true}]}
{"id":"resource","schema":{"$ref":"urn:n"},"resources":{"urn:n":{"const":7}},"tests":[{"text":"7","valid":true}]}
{"id":"empty","schema":false}
{"id":"broken","schema":{"pattern":"("}}
{"id":"strict","schema":{"const":12},"tests":[{"text":"1","valid":true}]}
{"schema":{"title":"é"},"tests":[{"text":"1"}]}
`

func readCases(t *testing.T, data []byte) []bench.Case {
	t.Helper()
	cases, err := bench.ReadCases(bytes.NewReader(data), grammar.Options{}, 0)
	require.NoError(t, err)
	return cases
}

func TestRunJudgesEachCaseAndTimesThoseThatPass(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	report, err := bench.Run(t.Context(), byteTokenizer(), readCases(t, []byte(caseFile)), quick)
	require.NoError(t, err)
	assert.Equal(t, cores, runtime.GOMAXPROCS(0))

	verdicts := map[string]bench.Verdict{}
	for _, r := range report.Results {
		verdicts[r.ID] = r.Verdict
	}
	assert.Equal(t, map[string]bench.Verdict{
		"passes": bench.Pass, "alt": bench.Pass, "annotated": bench.Pass, "resource": bench.Pass, "empty": bench.Pass,
		"broken": bench.Refused, "strict": bench.RejectsValid, "line 9": bench.AcceptsInvalid,
	}, verdicts)

	const masks = len(`"ab"`) + len(`1.`) + len(`"x"`) + len(`7`)
	assert.Equal(t, [2]int{4, masks}, [2]int{report.Shared.First.Count, report.Shared.Mask.Count})
	assert.Equal(t, [2]int{4, masks}, [2]int{report.Warm.First.Count, report.Warm.Mask.Count})
	assert.Equal(t, 2, report.Cold.First.Count)
	assert.Positive(t, report.CacheBytes)
	assert.Positive(t, report.OneGoroutine)
	assert.Positive(t, report.TwoGoroutines)

	var line map[string]any
	encoded, err := json.Marshal(report.Results[0])
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &line))
	assert.Len(t, line["mask_ns"], 4)
	assert.IsType(t, float64(0), line["first_ns"])
}

func TestRunNeedsCasesAndStopsWithItsContext(t *testing.T) {
	_, err := bench.Run(t.Context(), byteTokenizer(), nil, quick)
	require.ErrorIs(t, err, bench.ErrNoCases)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = bench.Run(ctx, byteTokenizer(), readCases(t, []byte(caseFile)), quick)
	require.ErrorIs(t, err, context.Canceled)
}

func gzipped(t *testing.T, text string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.Bytes()
}

func TestCaseFilesAsPeopleSaveThem(t *testing.T) {
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+caseFile)))
	require.NoError(t, err)
	want := readCases(t, []byte(caseFile))
	for name, data := range map[string][]byte{
		"gzip":   gzipped(t, caseFile),
		"BOM":    []byte("\uFEFF" + caseFile),
		"CRLF":   []byte(strings.ReplaceAll(caseFile, "\n", "\r\n")),
		"UTF-16": wide,
	} {
		assert.Equal(t, want, readCases(t, data), name)
	}
	first, err := bench.ReadCases(strings.NewReader(caseFile), grammar.Options{}, 3)
	require.NoError(t, err)
	assert.Equal(t, want[:3], first)
}

func TestBadCaseFilesNameTheLine(t *testing.T) {
	const good = `{"schema":{}}` + "\n"
	whole := gzipped(t, good+good)
	for data, want := range map[string]string{
		good + "{":                          "line 2: a case is one JSON object",
		good + `{"id":"a"}`:                 `line 2: the case has no "schema"`,
		`{"schema":{},"tests":3}`:           "line 1: a case is one JSON object",
		"{\"schema\":{\"title\":\"\xE9\"}}": "line 1: not UTF-8",
		string(whole[:len(whole)-4]):        "unexpected EOF",
	} {
		_, err := bench.ReadCases(strings.NewReader(data), grammar.Options{}, 0)
		require.ErrorAs(t, err, new(*bench.CaseError))
		assert.ErrorContains(t, err, want)
	}
}

func TestSamplesAreValidVariedAndRepeatable(t *testing.T) {
	sources := []string{`{"type":"object","minProperties":2,"properties":{"a":{}}}`, `{"type":"string","pattern":"^é+[a-z]*$"}`}
	for _, name := range schemas.Names() {
		schema, _ := schemas.Lookup(name)
		sources = append(sources, string(schema))
	}
	for _, source := range sources {
		g, err := grammar.Compile([]byte(source), grammar.Options{})
		require.NoError(t, err)
		tests, err := bench.SampleTests(g, 8)
		require.NoError(t, err)
		again, err := bench.SampleTests(g, 8)
		require.NoError(t, err)
		require.Equal(t, tests, again)

		validator, distinct := jsonschema.MustCompileString("schema.json", source), map[string]bool{}
		for _, test := range tests {
			var value any
			decoder := json.NewDecoder(strings.NewReader(test.Text))
			decoder.UseNumber()
			require.NoError(t, decoder.Decode(&value), test.Text)
			assert.NoError(t, validator.Validate(value), test.Text)
			distinct[test.Text] = true
		}
		assert.Greater(t, len(distinct), 1, source)
	}
}
