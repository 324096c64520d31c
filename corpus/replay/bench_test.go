package replay_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/corpus/replay"
)

func BenchmarkWalkthrough(b *testing.B) {
	paths, err := filepath.Glob("../../docs/walkthrough/captures/*")
	require.NoError(b, err)
	r, err := replay.New(replay.Options{})
	require.NoError(b, err)
	steps := 0
	for b.Loop() {
		for report, err := range r.Files(slices.Values(paths)) {
			require.NoError(b, err)
			steps += len(report.Steps)
		}
	}
	b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "steps/s")
}
