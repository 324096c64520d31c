package standin

// The n-gram counts which token follows each context in the examples. A context
// is the last so many bytes, not tokens, so that it reaches equally far in every
// vocabulary and does not depend on how forced text was cut.

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"math"
	"strings"

	"github.com/tokenjig/tokenjig/tokenizer"
)

// examples holds one document a line; \n stands for a line break.
//
//go:embed examples.txt
var examples string

// contextLengths goes from the longest context to the shortest.
var contextLengths = []int{32, 20, 12, 8, 4, 2, 1, 0}

const (
	// backoff is the weight of each context against the next longer one that was seen.
	backoff = 1e-3
	// rare is the weight of a document that is only for when a mask asks for it.
	rare = 1e-4
	// callOpener begins the examples that call a tool.
	callOpener = "<tool_call>"
)

type follower struct {
	id    int32
	count float64
}

type ngram map[string][]follower

func contextKey(p *position, length int) string {
	// A text that is shorter than its context is known to begin there.
	return string([]byte{byte(p.place), byte(length)}) + string(p.text[max(0, len(p.text)-length):])
}

func train(t *tokenizer.Tokenizer) ngram {
	n := ngram{}
	for line := range strings.Lines(examples) {
		text := strings.ReplaceAll(strings.TrimSpace(line), `\n`, "\n")
		var compact bytes.Buffer
		switch {
		case json.Compact(&compact, []byte(text)) == nil:
			n.learn(t, text, rare)
			n.learn(t, compact.String(), rare*rare)
		case strings.HasPrefix(text, callOpener):
			n.learn(t, text, rare*rare)
		default:
			n.learn(t, text, 1)
		}
	}
	return n
}

// learn counts a document. Punctuation gets tokens of its own, so that what is
// learnt about a value holds whatever comes after it.
func (n ngram) learn(t *tokenizer.Tokenizer, text string, weight float64) {
	var p position
	count := func(id int32) {
		for _, length := range contextLengths {
			n.add(contextKey(&p, length), id, weight)
		}
		p.feed(t.Bytes(id))
	}
	for text != "" {
		end := strings.IndexAny(text, `{}[],:"`)
		if end < 0 {
			end = len(text)
		}
		if p.place == beforeValue && text[0] == ' ' {
			end = 1
		}
		end = max(end, 1)
		for _, id := range t.Encode(text[:end]) {
			count(id)
		}
		text = text[end:]
	}
	for _, id := range t.EOS() {
		count(id)
	}
}

func (n ngram) add(key string, id int32, count float64) {
	for i := range n[key] {
		if n[key][i].id == id {
			n[key][i].count += count
			return
		}
	}
	n[key] = append(n[key], follower{id, count})
}

// predict returns the weight of each token that was seen in a like context.
func (n ngram) predict(p *position) map[int32]float64 {
	weights := map[int32]float64{}
	scale := 1.0
	for _, length := range contextLengths {
		followers := n[contextKey(p, length)]
		if len(followers) == 0 {
			continue
		}
		total := 0.0
		for _, f := range followers {
			total += f.count
		}
		for _, f := range followers {
			weights[f.id] += float64(scale * (f.count / total)) // the conversion forbids fusing
		}
		scale *= backoff
	}
	return weights
}

// floorLogits scores the tokens that no context predicts, far below those that
// one does. What ends something comes first, and then what is short and plain.
func floorLogits(t *tokenizer.Tokenizer) []float32 {
	const floor = -90
	logits := make([]float32, t.Size())
	for id := range logits {
		token := t.Bytes(int32(id))
		logit := floor - 2*min(len(token), 16)
		switch {
		case len(token) == 1 && strings.IndexByte(`"]}`, token[0]) >= 0:
			logit = floor + 12
		case len(token) == 0 || token[0] <= ' ' || bytes.ContainsFunc(token, isOdd):
			logit -= 40
		}
		logits[id] = float32(logit)
	}
	for _, id := range t.EOS() {
		logits[id] = floor + 12
	}
	return logits
}

func isOdd(r rune) bool { return r < ' ' || r > '~' || r == '\\' }

// logit is a logarithm that is the same on every processor: it is exact at the
// powers of two and linear between them.
func logit(weight float64) float32 {
	fraction, exponent := math.Frexp(weight)
	return float32((float64(exponent-2) + float64(2*fraction)) * math.Ln2)
}
