package tokenizer_test

// These tests compare us with the tokenizers package on real vocabularies.

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/llamatest"
	"github.com/tokenjig/tokenjig/tokenizer"
)

type reference struct {
	Cases []struct {
		Text        string
		Prompt, IDs []int32
	}
	Tokens []string
}

var replacements = regexp.MustCompile("\uFFFD+")

// lossy makes broken UTF-8 comparable between decoders.
func lossy(text string) string {
	return replacements.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "\uFFFD")
}

func TestAgreesWithTokenizersPackage(t *testing.T) {
	for _, c := range []struct {
		reference, path string
		size            int
		eos             []int32
	}{
		{"gpt2", "tokenizers/gpt2", 50257, []int32{50256}},
		{"smollm2", "tokenizers/smollm2/tokenizer.json", 49152, []int32{2}},
		{"smollm2", "smollm2.gguf", 49152, []int32{2, 0}},
		{"t5", "tokenizers/t5", 32128, []int32{1}},
		{"t5", "tokenizers/t5/vocab.gguf", 32100, []int32{1}},
		{"xlm-roberta", "tokenizers/xlm-roberta", 250002, []int32{2}},
		{"fallback-llama2", "tokenizers/fallback-llama2", 32000, []int32{2}},
		{"fallback-llama2", "tokenizers/fallback-llama2/vocab.gguf", 32000, []int32{2}},
		{"fallback-mistral", "tokenizers/fallback-mistral", 32000, []int32{2}},
		{"fallback-gemma", "tokenizers/fallback-gemma", 32000, []int32{2}},
		{"qwen-stages", "tokenizers/qwen-stages", 50261, []int32{50256}},
		{"rare-stages", "tokenizers/rare-stages", 50261, []int32{50256}},
	} {
		t.Run(c.path, func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(filepath.Join(llamatest.Optional(t, "tokenizers/"+c.reference), "reference.json"))
			require.NoError(t, err)
			var want reference
			require.NoError(t, json.Unmarshal(data, &want))
			tok, err := tokenizer.Open(llamatest.Optional(t, c.path))
			require.NoError(t, err)

			assert.Equal(t, c.size, tok.Size())
			assert.Equal(t, c.eos, tok.EOS())
			for id, text := range want.Tokens {
				if got := string(tok.Bytes(int32(id))); got != text {
					require.Equal(t, lossy(text), lossy(got), "token %d", id)
				}
			}
			require.Greater(t, len(want.Cases), 500)
			for _, example := range want.Cases {
				if got := tok.EncodePrompt(example.Text); !slices.Equal(got, example.Prompt) {
					t.Fatalf("EncodePrompt(%+q)\n got %v\nwant %v", example.Text, got, example.Prompt)
				}
				if got := tok.Encode(example.Text); example.IDs != nil && !slices.Equal(got, example.IDs) {
					t.Fatalf("Encode(%+q)\n got %v\nwant %v", example.Text, got, example.IDs)
				}
			}
		})
	}
}
