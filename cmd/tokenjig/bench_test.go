package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/corpus/bench"
)

func quickBench(args ...string) []string {
	return append([]string{"bench", "--tokenizer=r50k_base", "--cold-cases=1", "--throughput-time=1ms"}, args...)
}

func TestBenchTimesSampledDocuments(t *testing.T) {
	got := execute(t, "", quickBench("--json", "--samples=2", "weather", "sentiment")...)
	require.Equal(t, exitOK, got.code, got.stderr)
	var report bench.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.Equal(t, 2, report.Shared.First.Count)
	assert.Equal(t, 1, report.Cold.First.Count)
	assert.Greater(t, report.Warm.Mask.Count, 20)
}

func TestBenchTimesAGivenText(t *testing.T) {
	text := tempFile(t, "text.json", "\uFEFF[true]\r\n")
	got := execute(t, `{"type":"array"}`, quickBench("--schema=-", "--text", text)...)
	require.Equal(t, exitOK, got.code, got.stderr)
	assert.Regexp(t, `(?m)^ *warm +1 +\d+ +\d+ +3 `, got.stdout)
}

func TestBenchWritesEveryCaseAndReportsThoseThatFail(t *testing.T) {
	const cases = `{"id":"a","schema":{},"tests":[{"text":"1","valid":true}]}
{"id":"b\u001b","schema":{"type":"null"},"tests":[{"text":"1","valid":true}]}`
	out := filepath.Join(t.TempDir(), "out.jsonl")
	got := execute(t, cases, quickBench("--cases=-", "--out", out)...)
	assert.Equal(t, exitFinding, got.code)
	assert.Contains(t, got.stderr, `b\u001b: rejects_valid`)
	written, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.Regexp(t, `^\{"id":"a","verdict":"pass","first_ns":\d+,"mask_ns":\[\d+\]\}\n`, string(written))
	assert.Equal(t, 2, strings.Count(string(written), "\n"))
}

func TestBenchRefusesBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"brings its own":         {"--cases=-", "weather"},
		"exactly one schema":     {"--text=x.json"},
		"must be positive":       {"--samples=0"},
		"standard input: line 1": {"--cases=-"},
	} {
		got := execute(t, "{", quickBench(args...)...)
		assert.Equal(t, exitBadInput, got.code, want)
		assert.Contains(t, got.stderr, want)
	}
}
