// Package pretoken holds the patterns by which tokenizers cut text
// into words, for the sources that do not state their own.
package pretoken

import "slices"

const (
	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	lead        = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	symbols     = ` ?[^\s\p{L}\p{N}]+`
	blanks      = `|\s*[\r\n]+|\s+(?!\S)|\s+`
)

// The patterns, by the first vocabulary to use each.
const (
	GPT2   = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+|` + symbols + `|\s+(?!\S)|\s+`
	Cl100k = contraction + `|` + lead + `\p{L}+|\p{N}{1,3}|` + symbols + `[\r\n]*` + blanks
	Qwen2  = contraction + `|` + lead + `\p{L}+|\p{N}|` + symbols + `[\r\n]*` + blanks
	O200k  = lead + upper + `*` + lower + `+` + contraction + `?|` + lead + upper + `+` + lower + `*` + contraction +
		`?|\p{N}{1,3}|` + symbols + `[\r\n/]*` + blanks
	Tekken = lead + upper + `*` + lower + `+|` + lead + upper + `+` + lower + `*|\p{N}|` + symbols + `[\r\n/]*` + blanks
	Digit  = `\p{N}`
	// Words puts each space before its word, as SentencePiece's merges mostly do.
	Words = ` ?[^ ]+| +(?![^ ])| +`
)

// Known tells whether pattern is one of the above, which take linear time.
func Known(pattern string) bool {
	return slices.Contains([]string{GPT2, Cl100k, Qwen2, O200k, Tekken, Digit, Words}, pattern)
}

// A Family is one way to cut text, applying each pattern in turn.
type Family struct {
	// Names are the values of tokenizer.ggml.pre that stand for it in GGUF files.
	Names    []string
	Patterns []string
	// WholeWords takes a word that is a token as it is, without merging.
	WholeWords bool
}

// Families lists the known ways, the commonest first.
var Families = []Family{
	{[]string{"llama3", "llama-v3", "llama-bpe", "falcon3", "pixtral"}, []string{Cl100k}, true},
	{[]string{"qwen2", "deepseek-r1-qwen", "stablelm2", "hunyuan"}, []string{Qwen2}, false},
	{[]string{"gpt-4o", "llama4"}, []string{O200k}, false},
	{[]string{"smollm", "starcoder", "refact", "command-r", "codeshell", "exaone"}, []string{Digit, GPT2}, false},
	{[]string{"gpt-2", "phi-2", "mpt", "olmo", "jais"}, []string{GPT2}, false},
	{[]string{"dbrx", "smaug-bpe", "glm4", "chatglm-bpe"}, []string{Cl100k}, false},
	{[]string{"tekken"}, []string{Tekken}, true},
}
