package tokenizer

// The normalizer, pre-tokenizer and decoder of a tokenizer.json are each a stage
// or a sequence of stages. One that we do not know is refused, never skipped.

import (
	"regexp"
	"slices"

	"github.com/tokenjig/tokenjig/internal/pretoken"
	"github.com/tokenjig/tokenjig/tokenizer/internal/encode"
)

// maxStages is far above the dozen of real files, and bounds the encoder's recursion.
const maxStages = 256

// A stage has the fields of every type.
type stage struct {
	Type                                 string
	Normalizers, Pretokenizers, Decoders []*stage

	Pattern          struct{ String, Regex string }
	Content, Prepend string
	Behavior         string
	Invert           bool
	Replacement      string
	PrependScheme    string `json:"prepend_scheme"`
	AddPrefixSpace   *bool  `json:"add_prefix_space"`
	UseRegex         *bool  `json:"use_regex"`
	Split            *bool
	IndividualDigits bool   `json:"individual_digits"`
	StripLeft        bool   `json:"strip_left"`
	StripRight       bool   `json:"strip_right"`
	Charsmap         []byte `json:"precompiled_charsmap"`
}

func (s *stage) flat() []*stage {
	if s == nil {
		return nil
	}
	if s.Type != "Sequence" {
		return []*stage{s}
	}
	var stages []*stage
	for _, inner := range slices.Concat(s.Normalizers, s.Pretokenizers, s.Decoders) {
		stages = append(stages, inner.flat()...)
	}
	return stages
}

func (s *stage) pattern() string {
	if s.Pattern.Regex != "" {
		return s.Pattern.Regex
	}
	return regexp.QuoteMeta(s.Pattern.String)
}

func (s *stage) replaces(old, with string) bool {
	return s.Type == "Replace" && s.pattern() == old && s.Content == with
}

func unlessOff(flag *bool) bool { return flag == nil || *flag }

// alphabet reads the decoder or, if there is none, the pre-tokenizer that it would undo.
func (f *huggingFaceFile) alphabet() (alphabet, error) {
	letters := alphabet{byteFallback: f.Model.ByteFallback}
	stages, hasSpace, fused := f.Decoder.flat(), false, false
	if f.Decoder == nil {
		stages = slices.DeleteFunc(f.PreTokenizer.flat(), func(s *stage) bool { return s.Type != "ByteLevel" && s.Type != "Metaspace" })
	}
	for _, s := range stages {
		switch {
		case s.Type == "ByteLevel":
			letters.byteLevel = true
		case s.Type == "ByteFallback":
			letters.byteFallback = true
		case s.Type == "Metaspace" && s.Replacement == encode.Metaspace, s.replaces(encode.Metaspace, " "):
			hasSpace = true
		case s.Type == "Fuse":
			fused = true
		case s.Type == "Strip" && fused: // of the whole text, so only of the leading space
		default:
			return alphabet{}, unsupported("decoder %.40q, as it is set here", s.Type)
		}
	}
	if letters.byteLevel == hasSpace {
		return alphabet{}, unsupported("the decoder must be either ByteLevel or turn %q into a space", encode.Metaspace)
	}
	return letters, nil
}

func (f *huggingFaceFile) readStages(r *encode.Recipe) error {
	normalizers, preTokenizers := f.Normalizer.flat(), f.PreTokenizer.flat()
	if len(normalizers)+len(preTokenizers) > maxStages {
		return invalid("more than %d normalizers and pre-tokenizers", maxStages)
	}
	hidesSpaces := false
	for _, s := range normalizers {
		hidesSpaces = hidesSpaces || s.replaces(" ", encode.Metaspace)
		r.Normalizers = append(r.Normalizers, encode.Normalizer{
			Kind: s.Type, Pattern: s.pattern(), Text: s.Content + s.Prepend, Left: s.StripLeft, Right: s.StripRight, Charsmap: s.Charsmap,
		})
	}
	for i, s := range preTokenizers {
		if s.Type == "ByteLevel" && (i < len(preTokenizers)-1 || r.Characters) {
			return unsupported("ByteLevel must be the last pre-tokenizer, and the decoder too")
		}
		step, err := s.step()
		if err != nil {
			return err
		}
		// Running text is not normalised, so it has spaces that this step never meets.
		step.PromptOnly = hidesSpaces && s.Type == "Split" && step.Pattern == " "
		r.Steps = append(r.Steps, step)
	}
	return nil
}

var behaviors = map[string]encode.Keep{
	"": encode.Isolated, "Isolated": encode.Isolated, "Removed": encode.Removed, "Contiguous": encode.Contiguous,
	"MergedWithPrevious": encode.WithPrevious, "MergedWithNext": encode.WithNext,
}

var whitespaceSplit = encode.Step{Pattern: `\s`, Keep: encode.Removed}

func (s *stage) step() (encode.Step, error) {
	keep, ok := behaviors[s.Behavior]
	if !ok {
		return encode.Step{}, unsupported("split behavior %.40q", s.Behavior)
	}
	switch s.Type {
	case "Split":
		return encode.Step{Pattern: s.pattern(), Keep: keep, Invert: s.Invert}, nil
	case "Punctuation":
		return encode.Step{Pattern: "[\\p{P}$+<=>^`|~]", Keep: keep}, nil
	case "WhitespaceSplit":
		return whitespaceSplit, nil
	case "Digits":
		if !s.IndividualDigits {
			keep = encode.Contiguous
		}
		return encode.Step{Pattern: pretoken.Digit, Keep: keep}, nil
	case "ByteLevel":
		var step encode.Step
		if unlessOff(s.AddPrefixSpace) {
			step.Space = encode.Always
		}
		if unlessOff(s.UseRegex) {
			step.Pattern = pretoken.GPT2
		}
		return step, nil
	case "Metaspace":
		return s.metaspace()
	}
	return encode.Step{}, unsupported("pre-tokenizer %.40q", s.Type)
}

func (s *stage) metaspace() (encode.Step, error) {
	schemes := map[string]encode.Space{"": encode.Always, "always": encode.Always, "first": encode.First, "never": encode.Never}
	space, ok := schemes[s.PrependScheme]
	if !ok || s.Replacement != encode.Metaspace {
		return encode.Step{}, unsupported("Metaspace with the replacement %.10q and the scheme %.40q", s.Replacement, s.PrependScheme)
	}
	step := encode.Step{Metaspace: true, Keep: encode.WithNext}
	if unlessOff(s.AddPrefixSpace) {
		step.Space = space
	}
	if unlessOff(s.Split) {
		step.Pattern = " "
	}
	return step, nil
}
