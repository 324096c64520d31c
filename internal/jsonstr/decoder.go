// Package jsonstr reads and writes the inside of a JSON string, a byte at a time.
//
// A token can end in the middle of an escape, a surrogate pair or a UTF-8
// sequence. So a Decoder knows which code points the pending character can
// still become, and refuses a byte as soon as there are none.
package jsonstr

import (
	"unicode/utf16"
	"unicode/utf8"
)

// Event is what one byte meant.
type Event uint8

const (
	// Bad means that no string continues with this byte.
	Bad Event = iota
	// More means that the character is not finished.
	More
	// Char means that the byte finished a character.
	Char
	// Close means that the byte was the closing quote.
	Close
)

// Range is the code points from Lo to Hi, both included.
type Range struct{ Lo, Hi rune }

// Decoder is a position inside one character. The zero value stands between
// characters. Decoders are comparable.
type Decoder struct {
	bits  uint32 // the payload read so far
	phase phase
	left  uint8 // continuation bytes or hex digits still to come
	size  uint8 // bytes in the whole UTF-8 sequence
}

type phase uint8

const (
	between       phase = iota
	inUTF8              // after a lead byte
	inEscape            // after a backslash
	inUnit              // after \u
	pairBackslash       // after a high surrogate, which bits holds
	pairU               // after a high surrogate and a backslash
	inLowUnit           // bits holds the high surrogate, then the digits of the low one
)

const (
	highFirst = 0xD800
	lowFirst  = 0xDC00
	lowLast   = 0xDFFF
	del       = 0x7F // the first code point after printable ASCII
)

// firstOfSize and lastOfSize bound the code points of a UTF-8 sequence by its size.
var (
	firstOfSize = [5]rune{2: 0x80, 3: 0x800, 4: 0x10000}
	lastOfSize  = [5]rune{2: 0x7FF, 3: 0xFFFF, 4: utf8.MaxRune}
)

// unescaped maps the letter of a two-byte escape to its character.
var unescaped = [256]byte{
	'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t',
}

// Step reads one byte. The rune is set only for Char, and the next Decoder is
// non-zero only for More. Under literal, printable ASCII must be written as
// itself, apart from \" and \\.
func (d Decoder) Step(b byte, literal bool) (next Decoder, r rune, ev Event) {
	switch d.phase {
	case between:
		switch {
		case b < ' ':
			return Decoder{}, 0, Bad
		case b == '"':
			return Decoder{}, 0, Close
		case b == '\\':
			return Decoder{phase: inEscape}, 0, More
		case b < utf8.RuneSelf:
			return Decoder{}, rune(b), Char
		}
		return lead(b)
	case inUTF8:
		return d.continuation(b)
	case inEscape:
		if b == 'u' {
			return Decoder{phase: inUnit, left: 4}, 0, More
		}
		if c := unescaped[b]; c != 0 && (c != '/' || !literal) {
			return Decoder{}, rune(c), Char
		}
	case pairBackslash:
		if b == '\\' {
			return Decoder{phase: pairU, bits: d.bits}, 0, More
		}
	case pairU:
		if b == 'u' {
			return Decoder{phase: inLowUnit, bits: d.bits, left: 4}, 0, More
		}
	case inUnit, inLowUnit:
		return d.digit(b, literal)
	}
	return Decoder{}, 0, Bad
}

func lead(b byte) (Decoder, rune, Event) {
	switch {
	case b < 0xC2 || b > 0xF4:
		return Decoder{}, 0, Bad
	case b < 0xE0:
		return Decoder{phase: inUTF8, bits: uint32(b & 0x1F), left: 1, size: 2}, 0, More
	case b < 0xF0:
		return Decoder{phase: inUTF8, bits: uint32(b & 0x0F), left: 2, size: 3}, 0, More
	}
	return Decoder{phase: inUTF8, bits: uint32(b & 0x07), left: 3, size: 4}, 0, More
}

func (d Decoder) continuation(b byte) (Decoder, rune, Event) {
	if b&0xC0 != 0x80 {
		return Decoder{}, 0, Bad
	}
	d.bits = d.bits<<6 | uint32(b&0x3F)
	if d.left--; d.left == 0 {
		return Decoder{}, rune(d.bits), Char
	}
	if r := d.utf8Range(); r.Lo > r.Hi {
		return Decoder{}, 0, Bad
	}
	return d, 0, More
}

func (d Decoder) digit(b byte, literal bool) (Decoder, rune, Event) {
	var value byte
	switch lower := b | 0x20; {
	case '0' <= b && b <= '9':
		value = b - '0'
	case 'a' <= lower && lower <= 'f':
		value = lower - 'a' + 10
	default:
		return Decoder{}, 0, Bad
	}
	d.bits = d.bits<<4 | uint32(value)
	d.left--
	ranges, n := d.Ranges(literal)
	switch {
	case n == 0:
		return Decoder{}, 0, Bad
	case d.left > 0:
		return d, 0, More
	case d.phase == inUnit && utf16.IsSurrogate(rune(d.bits)):
		return Decoder{phase: pairBackslash, bits: d.bits}, 0, More
	}
	return Decoder{}, ranges[0].Lo, Char
}

// Ranges returns, in rising order, the code points that the pending character
// can still become. After a bare backslash the last range spans the
// surrogates, which are no characters; no other range holds any.
func (d Decoder) Ranges(literal bool) (ranges [4]Range, n int) {
	add := func(lo, hi rune) {
		if lo <= hi {
			ranges[n] = Range{lo, hi}
			n++
		}
	}
	switch d.phase {
	case between:
	case inUTF8:
		r := d.utf8Range()
		add(r.Lo, r.Hi)
	case inEscape:
		if literal {
			return [4]Range{{0, ' ' - 1}, {'"', '"'}, {'\\', '\\'}, {del, utf8.MaxRune}}, 4
		}
		add(0, utf8.MaxRune)
	case inUnit:
		lo, hi := d.span(4)
		if literal {
			add(lo, min(hi, ' '-1))
			add(max(lo, del), min(hi, highFirst-1))
		} else {
			add(lo, min(hi, highFirst-1))
		}
		add(max(lo, lowLast+1), hi)
		if first, last := max(lo, highFirst), min(hi, lowFirst-1); first <= last {
			add(utf16.DecodeRune(first, lowFirst), utf16.DecodeRune(last, lowLast))
		}
	case pairBackslash, pairU:
		add(utf16.DecodeRune(rune(d.bits), lowFirst), utf16.DecodeRune(rune(d.bits), lowLast))
	case inLowUnit:
		high := rune(d.bits >> (4 * (4 - d.left)))
		lo, hi := d.span(4)
		if first, last := max(lo&0xFFFF, lowFirst), min(hi&0xFFFF, lowLast); first <= last {
			add(utf16.DecodeRune(high, first), utf16.DecodeRune(high, last))
		}
	}
	return ranges, n
}

// span returns the least and greatest payload, given that each unit still to
// come brings so many bits.
func (d Decoder) span(bitsPerUnit uint8) (lo, hi rune) {
	open := bitsPerUnit * d.left
	return rune(d.bits << open), rune(d.bits<<open | (1<<open - 1))
}

// utf8Range leaves out overlong forms, surrogates and values past Unicode. It
// is empty (Lo > Hi) for a prefix that can only become one of those.
func (d Decoder) utf8Range() Range {
	lo, hi := d.span(6)
	lo, hi = max(lo, firstOfSize[d.size]), min(hi, lastOfSize[d.size])
	if highFirst <= hi && hi <= lowLast {
		hi = highFirst - 1
	}
	return Range{lo, hi}
}
