package encode

// Normalizers rewrite a prompt before it is cut into words.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/text/unicode/norm"
)

// A Normalizer has the Kind that tokenizer.json gives it.
type Normalizer struct {
	Kind        string
	Pattern     string // Replace
	Text        string // Replace, Prepend
	Left, Right bool   // Strip
	Charsmap    []byte // Precompiled
}

func (n Normalizer) function() (func(string) string, error) {
	forms := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}
	if form, ok := forms[n.Kind]; ok {
		return form.String, nil
	}
	switch n.Kind {
	case "Lowercase":
		// Go's simple mapping lacks the one letter whose lower case is two.
		return func(text string) string { return strings.ToLower(strings.ReplaceAll(text, "İ", "i\u0307")) }, nil
	case "Prepend":
		return n.prepend, nil
	case "Strip":
		return n.strip, nil
	case "Replace":
		return n.replacer()
	case "Precompiled":
		table, err := readCharsmap(n.Charsmap)
		return table.apply, err
	}
	return nil, fmt.Errorf("normalizer %q", n.Kind)
}

func (n Normalizer) prepend(text string) string {
	if text == "" {
		return ""
	}
	return n.Text + text
}

func (n Normalizer) strip(text string) string {
	if n.Left {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if n.Right {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

func (n Normalizer) replacer() (func(string) string, error) {
	if n.Pattern == "" {
		return nil, errors.New("a Replace normalizer without a pattern")
	}
	re, err := compile(n.Pattern)
	return func(text string) string {
		var out strings.Builder
		for part, match := range spans(re, text) {
			if match {
				part = n.Text
			}
			out.WriteString(part)
		}
		return out.String()
	}, err
}

// A charsmap is SentencePiece's table of replacements: a double-array trie
// whose leaves point into a list of NUL-terminated strings.
type charsmap struct{ trie, replacements []byte }

func readCharsmap(data []byte) (charsmap, error) {
	if len(data) == 0 {
		return charsmap{}, nil
	}
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return charsmap{}, errors.New("a precompiled character map that is cut short")
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return charsmap{data[4:end], data[end:]}, nil
}

func (c charsmap) unit(index uint32) uint32 {
	if uint64(index) >= uint64(len(c.trie)/4) {
		return 0
	}
	return binary.LittleEndian.Uint32(c.trie[4*index:])
}

// lookup returns the replacement for the shortest prefix of text that has one.
func (c charsmap) lookup(text string) ([]byte, bool) {
	const isValue, hasLeaf, wideOffset = 1 << 31, 1 << 8, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & wideOffset >> 6) }
	at := offset(c.unit(0))
	for _, b := range []byte(text) {
		at ^= uint32(b)
		unit := c.unit(at)
		if b == 0 || unit&(isValue|0xff) != uint32(b) {
			break
		}
		at ^= offset(unit)
		if start := int(c.unit(at) &^ isValue); unit&hasLeaf != 0 && start < len(c.replacements) {
			replacement, _, _ := bytes.Cut(c.replacements[start:], []byte{0})
			return replacement, true
		}
	}
	return nil, false
}

// apply follows the tokenizers package: a short grapheme is looked up whole,
// any other by its characters.
func (c charsmap) apply(text string) string {
	const shortGrapheme = 5
	var out []byte
	for state := -1; text != ""; {
		var grapheme string
		grapheme, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
		if replacement, ok := c.lookup(grapheme); ok && len(grapheme) <= shortGrapheme {
			out = append(out, replacement...)
			continue
		}
		for _, r := range grapheme {
			replacement, ok := c.lookup(string(r))
			if !ok {
				replacement = []byte(string(r))
			}
			out = append(out, replacement...)
		}
	}
	return string(out)
}
