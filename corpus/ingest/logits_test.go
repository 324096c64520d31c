package ingest_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/corpus/ingest"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func sized(t testing.TB, size int, eos int32) *tokenizer.Tokenizer {
	vocab, err := tokenizer.FromBytes(slices.Repeat([][]byte{{'a'}}, size), eos)
	require.NoError(t, err)
	return vocab
}

func logits(rowFile, idFile []byte, vocab *tokenizer.Tokenizer, layout ingest.Layout) (steps []ingest.Step, _ error) {
	idTensors, err := ingest.OpenTensors(bytes.NewReader(idFile), int64(len(idFile)))
	if err != nil {
		return nil, err
	}
	ids, err := ingest.IDs(idTensors)
	if err != nil {
		return nil, err
	}
	tensors, err := ingest.OpenTensors(bytes.NewReader(rowFile), int64(len(rowFile)))
	if err != nil {
		return nil, err
	}
	output, err := ingest.Logits(tensors, ids, vocab, layout)
	if err != nil {
		return nil, err
	}
	for step, err := range output.Steps {
		if err != nil {
			return nil, err
		}
		step.Row.Logits = slices.Clone(step.Row.Logits)
		steps = append(steps, step)
	}
	return steps, nil
}

// The files are from one greedy run (testdata/write_tensors.py), so each token is its row's best.
func TestWhatTransformersWrote(t *testing.T) {
	vocab, ids := sized(t, 40, 0), testdata(t, "ids.npy")
	want, err := logits(testdata(t, "generate.npy"), ids, vocab, ingest.Layout{})
	require.NoError(t, err)
	require.Len(t, want, 6)
	for _, step := range want {
		assert.Equal(t, slices.Max(step.Row.Logits), step.Row.Logits[step.Token])
	}
	for _, c := range []struct {
		rows, ids string
		layout    ingest.Layout
	}{
		{"generate-f16.npy", "ids.npy", ingest.Layout{}},
		{"generate.safetensors", "generate.safetensors", ingest.Layout{}},
		{"forward.safetensors", "forward.safetensors", ingest.Layout{Rows: ingest.RowsForward, PromptTokens: 3}},
	} {
		got, err := logits(testdata(t, c.rows), testdata(t, c.ids), vocab, c.layout)
		require.NoError(t, err, c.rows)
		require.Len(t, got, len(want), c.rows)
		for i := range got {
			assert.Equal(t, want[i].Token, got[i].Token, c.rows)
			assert.InDeltaSlice(t, want[i].Row.Logits, got[i].Row.Logits, 0.07, c.rows)
		}
	}
	ended, err := logits(testdata(t, "generate.npy"), ids, sized(t, 40, want[0].Token), ingest.Layout{})
	require.NoError(t, err)
	assert.Len(t, ended, 1)
}

func TestBadTensorsNameTheirCause(t *testing.T) {
	npy, safe, ids := testdata(t, "generate.npy"), testdata(t, "forward.safetensors"), testdata(t, "ids.npy")
	edit := func(from, to string) []byte { return bytes.Replace(npy, []byte(from), []byte(to), 1) }
	for cause, file := range map[string][]byte{
		"truncated: the shape": npy[:len(npy)-1],
		"truncated: tensor":    safe[:len(safe)-1],
		"header claims":        append([]byte("\xff\xff\xff\x7f"), safe[4:]...),
		"needs more than":      edit("(6, 1, 40), }                   ", "(9223372036854775807, 4, 40), } "),
		"Fortran":              edit("False", "True "),
		"type is >f4":          edit("<f4", ">f4"),
		"one sequence":         edit("(6, 1, 40)", "(3, 2, 40)"),
		"row has 20 logits":    edit("(6, 1, 40)", "(12,1, 20)"),
		"holds no logits":      ids,
		"say whether":          safe,
	} {
		_, err := logits(file, ids, sized(t, 40, 0), ingest.Layout{})
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzTensors(f *testing.F) {
	f.Add(testdata(f, "generate.npy"), testdata(f, "ids.npy"))
	f.Add(testdata(f, "generate.safetensors"), testdata(f, "generate.safetensors"))
	vocab := sized(f, 40, 0)
	f.Fuzz(func(t *testing.T, rowFile, idFile []byte) {
		steps, _ := logits(rowFile, idFile, vocab, ingest.Layout{})
		for _, step := range steps {
			require.GreaterOrEqual(t, len(step.Row.Logits), vocab.Size())
		}
	})
}
