package tokenizer

// A .tiktoken file lists "base64 rank" pairs and nothing else, so the split
// pattern and the control tokens of the OpenAI vocabularies are stated here.

import (
	"bytes"
	"encoding/base64"
	"strconv"

	"github.com/tokenjig/tokenjig/internal/pretoken"
	"github.com/tokenjig/tokenjig/tokenizer/internal/encode"
)

const endOfText = "<|endoftext|>"

type openAIVocabulary struct {
	pattern  string
	controls map[string]int32
}

var openAI = map[string]openAIVocabulary{
	"o200k_base": {pretoken.O200k, map[string]int32{endOfText: 199999, "<|endofprompt|>": 200018}},
	"cl100k_base": {pretoken.Cl100k, map[string]int32{
		endOfText: 100257, "<|fim_prefix|>": 100258, "<|fim_middle|>": 100259, "<|fim_suffix|>": 100260, "<|endofprompt|>": 100276,
	}},
	"r50k_base": {pretoken.GPT2, map[string]int32{endOfText: 50256}},
}

// describe adds to the ranks what their file does not say.
func (v openAIVocabulary) describe(d *draft) error {
	d.recipe = rankRecipe(v.pattern)
	d.EOS = []int32{v.controls[endOfText]}
	for spelling, id := range v.controls {
		if err := d.grow(int(id)); err != nil {
			return err
		}
		d.mark(id, spelling)
	}
	return nil
}

func rankRecipe(patterns ...string) *encode.Recipe {
	return &encode.Recipe{Model: encode.Ranks, WholeWords: true, Steps: encode.Isolating(patterns...)}
}

func readRanks(data []byte) (*draft, error) {
	d := &draft{}
	d.Tokens = make([][]byte, 0, min(bytes.Count(data, []byte("\n"))+32, maxIDs))
	store := make([]byte, 0, len(data))
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 {
			continue
		}
		text, digits, _ := bytes.Cut(line, []byte(" "))
		rank, rankErr := strconv.Atoi(string(digits))
		grown, err := base64.StdEncoding.AppendDecode(store, text)
		if err != nil || rankErr != nil {
			return nil, invalid("line %d is not a base64 token, a space and a rank", number)
		}
		if err := d.grow(rank); err != nil {
			return nil, err
		}
		if d.Tokens[rank] != nil {
			return nil, invalid("line %d repeats rank %d", number, rank)
		}
		d.Tokens[rank], store = grown[len(store):], grown
	}
	return d, nil
}
