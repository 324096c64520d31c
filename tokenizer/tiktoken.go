package tokenizer

// A .tiktoken file lists "base64 rank" pairs and nothing else, so the split
// pattern and the control tokens of the OpenAI vocabularies are stated here.

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"

	"github.com/tokenjig/tokenjig/internal/pretoken"
	"github.com/tokenjig/tokenjig/tokenizer/internal/encode"
)

const endOfText = "<|endoftext|>"

type openAIVocabulary struct {
	digest   string // of the ranks, by which a file of them is recognised
	pattern  string
	controls map[string]int32
}

var openAI = map[string]openAIVocabulary{
	"o200k_base": {"26c46ba79c305ec802b1de004ef73e12", pretoken.O200k, map[string]int32{
		endOfText: 199999, "<|endofprompt|>": 200018,
	}},
	"cl100k_base": {"f3dd1966b4808b8346f45bfbc45533a3", pretoken.Cl100k, map[string]int32{
		endOfText: 100257, "<|fim_prefix|>": 100258, "<|fim_middle|>": 100259, "<|fim_suffix|>": 100260, "<|endofprompt|>": 100276,
	}},
	"r50k_base": {"e424375bafc3e423128be739985d6bac", pretoken.GPT2, map[string]int32{endOfText: 50256}},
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

// readTiktoken reads any file of ranks, and tells whether it is one of OpenAI's.
// Any other is cut by cl100k's pattern, which changes no token's bytes.
func readTiktoken(data []byte) (d *draft, known bool, err error) {
	if d, err = readRanks(data); err != nil {
		return nil, false, err
	}
	sum := sha256.Sum256(bytes.Join(d.Tokens, []byte("\n")))
	for _, v := range openAI {
		if v.digest == hex.EncodeToString(sum[:16]) {
			return d, true, v.describe(d)
		}
	}
	d.recipe = rankRecipe(pretoken.Cl100k)
	return d, false, nil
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
		gap := max(bytes.IndexAny(line, " \t"), 0)
		rank, rankErr := strconv.Atoi(string(bytes.TrimSpace(line[gap:])))
		grown, err := base64.StdEncoding.AppendDecode(store, line[:gap])
		if err != nil || rankErr != nil || gap == 0 {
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
