// Package encode turns text into token ids.
//
// Every supported tokenizer is the same pipeline: find the added tokens,
// normalise the text between them, cut it into words, and cover each word with
// pieces. A Recipe states the pipeline as data. Pieces are always raw bytes:
// the readers undo the byte-level alphabet and the "▁" that stands for a space.
package encode

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Model is the way in which a word is covered with pieces.
type Model uint8

// The models.
const (
	Longest Model = iota // the longest piece at each position
	Ranks                // merge the pair that makes the lowest id
	Merges               // merge the pair that is listed first
	Scores               // merge the pair that makes the highest score
	Unigram              // the cover with the highest sum of scores
)

// Recipe is the whole of a tokenizer but its tokens.
type Recipe struct {
	Model       Model
	Normalizers []Normalizer // for prompts only
	Steps       []Step
	// Merges lists pairs of ids, for the model of that name.
	Merges [][2]int32
	// Scores is by id, for the Scores and Unigram models.
	Scores []float64
	// Characters starts from whole characters, not from bytes.
	Characters bool
	// WholeWords takes a word that is a piece as it is.
	WholeWords bool
	// Fallback holds the ids that write one byte where no piece fits.
	Fallback map[int32]bool
	// Added holds the added tokens that are not among the model's pieces.
	Added map[int32]bool
	// Options holds the added tokens that are matched in a special way.
	Options map[int32]AddedOptions
	// Unknown stands in a prompt for what cannot be written; FuseUnknown makes
	// it stand for a whole run.
	Unknown                 int32
	HasUnknown, FuseUnknown bool
}

// AddedOptions says how an added token is found in a prompt.
type AddedOptions struct {
	StripLeft, StripRight bool // it swallows the blanks on that side
	SingleWord            bool // it may not touch a letter or digit
	Normalized            bool // it is looked for after normalising
}

// Check reports a part of the recipe that cannot be run.
func (r *Recipe) Check() error {
	for _, step := range r.Steps {
		if _, err := compile(step.Pattern); err != nil {
			return err
		}
	}
	for _, normalizer := range r.Normalizers {
		if _, err := normalizer.function(); err != nil {
			return err
		}
	}
	return nil
}

// AppendKey appends all that Encoder.Text depends on.
func (r *Recipe) AppendKey(dst []byte) []byte {
	dst = fmt.Append(dst, r.Model, r.Characters, r.WholeWords, r.Fallback, r.Added, len(r.Merges), len(r.Scores))
	for _, step := range r.Steps {
		if step.Pattern != "" && !step.PromptOnly {
			dst = fmt.Appendf(dst, "%q %d %t", step.Pattern, step.Keep, step.Invert)
		}
	}
	for _, pair := range r.Merges {
		dst = binary.BigEndian.AppendUint64(dst, pairKey(pair[0], pair[1]))
	}
	for _, score := range r.Scores {
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(score))
	}
	return dst
}
