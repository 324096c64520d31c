// Rows of logits with the ids that go with them, as Transformers gives both.

package ingest

import (
	"io"
	"math"
	"slices"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/internal/limit"
	"github.com/tokenjig/tokenjig/tokenizer"
)

// Rows says which token a row of logits predicts.
type Rows uint8

// The layouts.
const (
	// RowsAuto is RowsGenerate if there are more ids than rows, and else an error.
	RowsAuto Rows = iota
	// RowsGenerate has a row for each of the last ids; any before them are the prompt.
	RowsGenerate
	// RowsForward has a row for each id, which predicts the next.
	RowsForward
)

// Layout says how ids and rows line up.
type Layout struct {
	Rows Rows
	// PromptTokens is how many of the ids are the prompt, under RowsForward.
	PromptTokens int
}

// pick returns the only tensor of a sort, or else the one with the best name.
func pick(tensors []Tensor, floats bool, what string, names ...string) (*Tensor, error) {
	tensors = slices.DeleteFunc(slices.Clone(tensors), func(t Tensor) bool { return t.isFloat() != floats })
	if len(tensors) == 1 {
		return &tensors[0], nil
	}
	for _, name := range names {
		if i := slices.IndexFunc(tensors, func(t Tensor) bool { return t.name == name }); i >= 0 {
			return &tensors[i], nil
		}
	}
	if len(tensors) == 0 {
		return nil, malformed("it holds no %s", what)
	}
	return nil, malformed("%d tensors could be the %s; name the right one %q", len(tensors), what, names[0])
}

// IDs reads the token ids among tensors.
func IDs(tensors []Tensor) ([]int32, error) {
	t, err := pick(tensors, false, "token ids", "ids", "sequences", "token_ids", "tokens", "input_ids")
	if err != nil {
		return nil, err
	}
	width := widths[t.kind]
	if len(t.squeezed()) > 1 || t.data.Size()/width > 16*int64(limit.Default.CaptureSteps) {
		return nil, malformed("the ids have the shape %v; save one sequence to a file", t.shape)
	}
	data, err := io.ReadAll(io.NewSectionReader(t.data, 0, t.data.Size()))
	if err != nil {
		return nil, err
	}
	var ids []int32
	for number := range slices.Chunk(data, int(width)) {
		id := t.integer(number)
		if id < 0 || id > math.MaxInt32 {
			return nil, malformed("%d is no token id", id)
		}
		ids = append(ids, int32(id))
	}
	return ids, nil
}

// Logits joins the logits among tensors with their ids. The output ends at its
// first end token, as padding may follow.
func Logits(tensors []Tensor, ids []int32, vocab *tokenizer.Tokenizer, layout Layout) (Output, error) {
	t, err := pick(tensors, true, "logits", "logits", "scores")
	if err != nil {
		return Output{}, err
	}
	shape := t.squeezed()
	if len(shape) == 0 || len(shape) > 2 || t.data.Size() == 0 {
		return Output{}, malformed("the logits have the shape %v; save one sequence to a file, as steps by vocabulary", t.shape)
	}
	width := shape[len(shape)-1]
	// Models pad their width to a round number, by up to a few thousand ids.
	if size := int64(vocab.Size()); width < size || width > size+max(size/32, 1024) {
		return Output{}, misfit(vocab, "it has %d ids, and a row has %d logits", size, width)
	}
	rowBytes := width * widths[t.kind]
	prompt, firstRow, err := layout.align(int(t.data.Size()/rowBytes), len(ids))
	if err != nil {
		return Output{}, err
	}
	if i := slices.IndexFunc(ids, func(id int32) bool { return int(id) >= vocab.Size() }); i >= 0 {
		return Output{}, misfit(vocab, "it has no id %d", ids[i])
	}
	out, tokens := Output{}, ids[prompt:]
	if prompt > 0 {
		out.Prompt = ids[:prompt]
	}
	if i := slices.IndexFunc(tokens, func(id int32) bool { return slices.Contains(vocab.EOS(), id) }); i >= 0 {
		tokens, out.Finish = tokens[:i+1], decoder.FinishEndToken
	}
	out.Steps = func(yield func(Step, error) bool) {
		raw, logits := make([]byte, rowBytes), make([]float32, width)
		for i, token := range tokens {
			_, err := t.data.ReadAt(raw, int64(firstRow+i)*rowBytes)
			for j, size := 0, int(widths[t.kind]); j < len(logits); j++ {
				logits[j] = t.float(raw[j*size:])
			}
			if !yield(Step{token, decoder.Row{Logits: logits}}, err) || err != nil {
				return
			}
		}
	}
	return out, nil
}

// align returns the index of the first output token, and that of its row.
func (l Layout) align(rows, ids int) (prompt, firstRow int, err error) {
	switch {
	case l.Rows == RowsForward && rows != ids, ids < rows:
		return 0, 0, malformed("%d rows do not fit %d ids", rows, ids)
	case l.Rows == RowsForward && (l.PromptTokens < 1 || l.PromptTokens >= ids):
		return 0, 0, malformed("a forward pass needs the number of prompt tokens, from 1 to %d", ids-1)
	case l.Rows == RowsForward:
		return l.PromptTokens, l.PromptTokens - 1, nil
	case l.PromptTokens != 0 && l.PromptTokens != ids-rows:
		return 0, 0, malformed("%d ids with %d generated rows leave a prompt of %d tokens, not %d", ids, rows, ids-rows, l.PromptTokens)
	case l.Rows == RowsAuto && rows == ids:
		return 0, 0, malformed("with %d rows and as many ids, say whether the rows are from generate (row i predicts id i) or a forward pass (id i+1)", rows)
	}
	return ids - rows, 0, nil
}
