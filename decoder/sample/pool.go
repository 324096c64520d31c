// The pool starts as the whole row, or as the few tokens of a sparse mask, and
// shrinks with each cut. It stays in order of id, which settles every tie.

package sample

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/tokenjig/tokenjig/decoder/sample/internal/kernel"
)

// A mask is sparse if it allows under one token in so many. Above that, vector
// passes over the whole row are quicker than picking tokens out.
const sparseRatio = 8

// load checks the row and fills the pool with the tokens that the mask allows.
func (s *Sampler) load(step *Step) error {
	row, size := step.Logits, cmp.Or(step.Vocabulary, len(step.Logits))
	if step.Vocabulary == 0 && allowsFrom(step.Mask, size) {
		return fmt.Errorf("%w: the mask allows tokens past its %d logits", ErrShortRow, size)
	}
	s.scores, s.weights = sized(s.scores, size), sized(s.weights, size)
	s.ids, s.positions = sized(s.ids, size), sized(s.positions, size)
	s.temperature = 1

	mask := s.fit(step.Mask, size)
	s.dense = allowsAtLeast(mask, size/sparseRatio)
	var clean bool
	if s.dense {
		s.top, clean = kernel.Admit(s.scores, row[:size], mask)
		clean = clean && kernel.Clean(row[size:])
	} else if clean = kernel.Clean(row); clean {
		s.pick(row, mask)
	}
	if !clean {
		id := slices.IndexFunc(row, func(logit float32) bool { return !(logit <= math.MaxFloat32) })
		return &LogitError{ID: int32(id), Value: row[id]}
	}
	return nil
}

// fit returns the mask with exactly the bits of size tokens.
func (s *Sampler) fit(mask []uint32, size int) []uint32 {
	s.words = sized(s.words, (size+31)/32)
	if mask == nil {
		s.words[0] = math.MaxUint32
		for done := 1; done < len(s.words); done *= 2 {
			copy(s.words[done:], s.words[:done])
		}
	} else {
		clear(s.words[copy(s.words, mask):])
	}
	s.words[len(s.words)-1] &= math.MaxUint32 >> (len(s.words)*32 - size)
	return s.words
}

func allowsFrom(mask []uint32, id int) bool {
	return id/32 < len(mask) && (mask[id/32]>>(id%32) != 0 || allowsAtLeast(mask[id/32+1:], 1))
}

func allowsAtLeast(mask []uint32, n int) bool {
	for _, word := range mask {
		if n -= bits.OnesCount32(word); n <= 0 {
			return true
		}
	}
	return false
}

// pick fills the pool by visiting only the allowed tokens.
func (s *Sampler) pick(row []float32, mask []uint32) {
	scores, ids, n := s.scores, s.ids, 0
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			id := i*32 + bits.TrailingZeros32(word)
			scores[n], ids[n] = row[id], int32(id)
			n++
		}
	}
	s.scores, s.ids = scores[:n], ids[:n]
	s.top = kernel.Highest(s.scores)
}

func (s *Sampler) id(position int) int32 {
	if s.dense {
		return int32(position)
	}
	return s.ids[position]
}

// find returns the position of a token that is still in play.
func (s *Sampler) find(id int32) (position int, ok bool) {
	position, ok = int(id), int(id) < len(s.scores)
	if !s.dense {
		position, ok = slices.BinarySearch(s.ids, id)
	}
	return position, ok && s.scores[position] != kernel.NegInf
}

// atLeast returns the positions whose score reaches floor.
func (s *Sampler) atLeast(floor float32) []int32 {
	return kernel.Between(s.positions, s.scores, floor, math.MaxFloat32)
}

// keep shrinks the pool to the given positions, which ascend.
func (s *Sampler) keep(positions []int32) {
	if len(positions) == len(s.scores) {
		return
	}
	s.scores = gather(s.scores, s.scores, positions)
	if s.dense {
		s.ids, s.dense = append(s.ids[:0], positions...), false
	} else {
		s.ids = gather(s.ids, s.ids, positions)
	}
}

// gather sets dst[i] to src[positions[i]]. As positions ascend, dst may be src.
func gather[T any](dst, src []T, positions []int32) []T {
	dst = dst[:len(positions)]
	for i, position := range positions {
		dst[i] = src[position]
	}
	return dst
}

// sized returns buffer with length n, or a zeroed one if that is too small.
func sized[T any](buffer []T, n int) []T {
	if cap(buffer) < n {
		return make([]T, n, max(n, 2*cap(buffer)))
	}
	return buffer[:n]
}
