package llamaserver

// The server has no endpoint for its vocabulary. A full row of probabilities
// lists every id with its bytes, ignore_eos reveals the end ids, and the rest
// comes from encoding and decoding small texts.

import (
	"context"
	"regexp"
	"slices"

	"github.com/tokenjig/tokenjig/internal/pretoken"
	"github.com/tokenjig/tokenjig/tokenizer"
)

// byteLevelBPE is llama.cpp's LLAMA_VOCAB_TYPE_BPE.
const byteLevelBPE = 2

// tagLike matches what no model learns as an ordinary token.
var tagLike = regexp.MustCompile(`^(<.*\pL.*>|\[.*\pL.*\])$`)

// splitProbe is cut differently by each family of patterns.
const splitProbe = "{\"getHTTPCode\": 1234567, \"It's\": [ 20,  3]}\n\nI'LL don't.\n//x\t(a)  \n  b_c  7 naïve 世界"

func (m *Model) readVocabulary(ctx context.Context, name, eosSpelling string, kind int) (*tokenizer.Tokenizer, error) {
	letter, err := m.tokenize(ctx, tokenizeRequest{Content: "a"})
	if err != nil {
		return nil, err
	}
	m.anchor = letter[len(letter)-1]
	request := m.rawRequest(letter, m.size)
	request.IgnoreEOS = true
	request.Fields = append(request.Fields, "generation_settings/logit_bias")
	var reply struct {
		completionReply
		Steps []struct {
			Top []struct {
				ID    int32
				Bytes []byte
			} `json:"top_logprobs"`
		} `json:"completion_probabilities"`
		Biases []struct {
			Token int32
			Bias  *float64 // null for a ban
		} `json:"generation_settings/logit_bias"`
	}
	if err := m.call(ctx, completionPath, request, &reply); err != nil {
		return nil, err
	}
	if len(reply.Steps) != 1 || len(reply.Steps[0].Top) != m.size {
		return nil, m.failed(completionPath, "odd reply: it does not list all %d tokens", m.size)
	}
	v := tokenizer.Vocabulary{Name: name, Tokens: make([][]byte, m.size), Markers: map[int32]string{}}
	for _, token := range reply.Steps[0].Top {
		if token.ID < 0 || int(token.ID) >= m.size || v.Tokens[token.ID] != nil || token.Bytes == nil {
			return nil, m.failed(completionPath, "odd reply: token %d is unknown, repeated or without bytes", token.ID)
		}
		v.Tokens[token.ID] = token.Bytes
	}
	if err := m.readMarkers(ctx, &v); err != nil {
		return nil, err
	}
	for _, bias := range reply.Biases {
		if bias.Bias == nil {
			v.EOS = append(v.EOS, bias.Token)
		}
	}
	if len(v.EOS) == 0 {
		return nil, m.failed(completionPath, "odd reply: no end token")
	}
	if main := slices.IndexFunc(v.EOS, func(id int32) bool { return v.Markers[id] == eosSpelling }); main > 0 {
		v.EOS[0], v.EOS[main] = v.EOS[main], v.EOS[0]
	}
	return m.chooseEncoder(ctx, v, kind)
}

// readMarkers finds the spellings of the control and added tokens.
func (m *Model) readMarkers(ctx context.Context, v *tokenizer.Vocabulary) error {
	for i, token := range v.Tokens {
		id := int32(i)
		switch {
		case len(token) == 0:
			var reply struct{ Content string }
			if err := m.call(ctx, "detokenize", map[string][]int32{"tokens": {id}}, &reply); err != nil {
				return err
			}
			v.Markers[id] = reply.Content
		case tagLike.Match(token):
			// A server started with --special gives bytes to its control tokens too.
			var whole [2]bool
			for j, special := range []bool{true, false} {
				ids, err := m.tokenize(ctx, tokenizeRequest{Content: string(token), ParseSpecial: special})
				if err != nil {
					return err
				}
				whole[j] = slices.Equal(ids, []int32{id})
			}
			if whole[0] {
				v.Markers[id] = string(token)
			}
			if whole[0] && !whole[1] {
				v.Tokens[id] = nil
			}
		}
	}
	return nil
}

// chooseEncoder builds the tokenizer whose Encode agrees with the server on a
// probe. If none does, Encode takes the longest tokens: forced text keeps its
// bytes, but may be cut otherwise than the model would.
func (m *Model) chooseEncoder(ctx context.Context, v tokenizer.Vocabulary, kind int) (*tokenizer.Tokenizer, error) {
	if kind == byteLevelBPE {
		want, err := m.tokenize(ctx, tokenizeRequest{Content: splitProbe})
		if err != nil {
			return nil, err
		}
		for _, family := range pretoken.Families {
			v.Split = family.Patterns
			if t, err := tokenizer.New(v); err == nil && slices.Equal(t.Encode(splitProbe), want) {
				return t, nil
			}
		}
	}
	v.Split, v.Fallback = nil, byteRun(v.Tokens)
	t, err := tokenizer.New(v)
	if err != nil {
		return nil, m.failed(completionPath, "odd reply: %w", err)
	}
	return t, nil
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
