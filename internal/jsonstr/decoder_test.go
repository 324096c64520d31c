package jsonstr

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// feed returns the characters read, and the offset and event of the byte that
// stopped the reading; the offset is len(text) if none did.
func feed(d Decoder, text string, literal bool) (chars string, at int, last Event) {
	var read []rune
	last = Char
	for i := range len(text) {
		var r rune
		if d, r, last = d.Step(text[i], literal); last == Bad || last == Close {
			return string(read), i, last
		} else if last == Char {
			read = append(read, r)
		}
	}
	return string(read), len(text), last
}

func TestBadComesAtTheFirstImpossibleByte(t *testing.T) {
	for _, text := range []string{
		"\x80", "\xC0", "\xC1", "\xF5", "\t", "\n", "\xE0\x9F", "\xED\xA0", "\xF0\x8F", "\xF4\x90", "\xC3a",
		`\x`, `\U`, `\uDC`, `\udf`, `\uD800a`, `\uD800"`, `\uD800\n`, `\uD800\u0`, `\uD800\uDB`, `\uD800\uE`, `\u12g`,
	} {
		for _, literal := range []bool{false, true} {
			_, at, last := feed(Decoder{}, text, literal)
			assert.Equal(t, Bad, last, "%q", text)
			assert.Equal(t, len(text)-1, at, "%q", text)
		}
	}
	for _, text := range []string{`\/`, `\u002`, `\u004`, `\u005`, `\u007e`} {
		_, at, last := feed(Decoder{}, text, true)
		assert.Equal(t, Bad, last, "%q", text)
		assert.Equal(t, len(text)-1, at, "%q", text)
		_, at, _ = feed(Decoder{}, text, false)
		assert.Equal(t, len(text), at, "%q", text)
	}
}

// Every pending state is visited, with one choice of high surrogate in 64.
func TestRangesAreExactlyWhatCanFollow(t *testing.T) {
	for _, literal := range []bool{false, true} {
		var visit func(d Decoder)
		visit = func(d Decoder) {
			ranges, n := d.Ranges(literal)
			require.Positive(t, n)
			for _, span := range ranges[:n] {
				for _, r := range []rune{span.Lo, span.Hi} {
					chars, _, last := feed(d, string(d.Finish(r)), literal)
					if last != Char || chars != string(r) {
						t.Fatalf("%+v finishes as %q, not %q", d, chars, r)
					}
				}
			}
			covers := func(lo, hi rune) {
				for _, span := range ranges[:n] {
					if span.Lo <= lo && hi <= span.Hi {
						return
					}
				}
				t.Fatalf("%+v leads to %x-%x, outside %x", d, lo, hi, ranges[:n])
			}
			for b := range 256 {
				next, r, ev := d.Step(byte(b), literal)
				if ev == Char {
					covers(r, r)
				}
				if ev != More || 'A' <= b && b <= 'F' || next.phase == pairBackslash && next.bits%64 != 0 {
					continue
				}
				narrower, m := next.Ranges(literal)
				for _, span := range narrower[:m] {
					covers(span.Lo, span.Hi)
				}
				visit(next)
			}
		}
		for b := range 256 {
			if d, _, ev := (Decoder{}).Step(byte(b), literal); ev == More {
				visit(d)
			}
		}
	}
}

func TestEveryCharacterSurvivesEachSpelling(t *testing.T) {
	for r := rune(0); r <= utf8.MaxRune; r += 1 + r/2000 {
		if utf16.IsSurrogate(r) {
			continue
		}
		short, _, _ := feed(Decoder{}, string(Append(nil, string(r))), true)
		escaped, _, _ := feed(Decoder{}, string(appendUnits(nil, r)), false)
		require.Equal(t, string(r), short)
		require.Equal(t, string(r), escaped)
	}
	assert.Equal(t, `a\"\\/\n\u0001é`, string(Append(nil, "a\"\\/\n\x01é")))
}

func FuzzStep(f *testing.F) {
	for _, seed := range []string{`a\n\/`, `\uD83D\uDE00`, "é\xE6", `\ud800x`, `a"b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		chars, at, last := feed(Decoder{}, text+`"`, false)
		var want string
		err := json.Unmarshal([]byte(`"`+text+`"`), &want)
		if last == Close && at == len(text) {
			require.NoError(t, err)
			require.Equal(t, want, chars)
		} else if err == nil {
			// encoding/json repairs bad UTF-8 and lone surrogates.
			require.True(t, strings.ContainsRune(want, utf8.RuneError), "refused %q", text)
		}
	})
}
