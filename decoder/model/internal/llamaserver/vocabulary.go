package llamaserver

// The server has no endpoint for its vocabulary. A full row of probabilities
// lists every id with its bytes, ignore_eos reveals the end ids, and the rest
// comes from encoding and decoding small texts.

import (
	"context"
	"regexp"
	"slices"

	"github.com/tokenjig/tokenjig/decoder/model/internal/vocabulary"
	"github.com/tokenjig/tokenjig/tokenizer"
)

// byteLevelBPE is llama.cpp's LLAMA_VOCAB_TYPE_BPE.
const byteLevelBPE = 2

// tagLike matches what no model learns as an ordinary token.
var tagLike = regexp.MustCompile(`^(<.*\pL.*>|\[.*\pL.*\])$`)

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
	var probed []int32
	if kind == byteLevelBPE {
		if probed, err = m.tokenize(ctx, tokenizeRequest{Content: vocabulary.Probe}); err != nil {
			return nil, err
		}
	}
	t, err := vocabulary.Build(v, probed)
	if err != nil {
		return nil, m.failed(completionPath, "odd reply: %w", err)
	}
	return t, nil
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
