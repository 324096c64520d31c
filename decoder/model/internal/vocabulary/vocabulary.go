// Package vocabulary makes a tokenizer of the tokens that llama.cpp lists.
//
// llama.cpp does not tell how it encodes, and Encode must neither fail nor call
// out. So we take the known way that agrees with it on a probe.
package vocabulary

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/pretoken"
	"github.com/tokenjig/tokenjig/tokenizer"
)

// Probe is cut differently by each family of patterns.
const Probe = "{\"getHTTPCode\": 1234567, \"It's\": [ 20,  3]}\n\nI'LL don't.\n//x\t(a)  \n  b_c  7 naïve 世界"

// Build takes llama.cpp's encoding of Probe, or nil if the vocabulary is not
// byte-level BPE. If no family agrees, Encode takes the longest tokens: forced
// text keeps its bytes, but may be cut otherwise than the model would.
func Build(v tokenizer.Vocabulary, probed []int32) (*tokenizer.Tokenizer, error) {
	if probed != nil {
		for _, family := range pretoken.Families {
			v.Split = family.Patterns
			if t, err := tokenizer.New(v); err == nil && slices.Equal(t.Encode(Probe), probed) {
				return t, nil
			}
		}
	}
	v.Split, v.Fallback = nil, byteRun(v.Tokens)
	if probed == nil && v.Fallback != nil {
		v.Split = []string{pretoken.Words} // SentencePiece numbers its pieces in the order of merging
	}
	return tokenizer.New(v)
}

// byteRun returns the 256 ids in a row that SentencePiece gives to the bytes.
func byteRun(tokens [][]byte) []int32 {
	var run []int32
	for id, token := range tokens {
		if len(token) != 1 || int(token[0]) != len(run) {
			run = run[:0]
		}
		if len(token) == 1 && int(token[0]) == len(run) {
			run = append(run, int32(id))
		}
		if len(run) == 256 {
			return run
		}
	}
	return nil
}
