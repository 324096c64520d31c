package jsontree

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// plain marks the ASCII bytes that stand for themselves in a string.
var plain = func() (table [256]bool) {
	for b := ' '; b < utf8.RuneSelf; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()

// The short escapes, and what each stands for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

// quoted reads the string whose opening quote is next.
func (p *parser) quoted() (string, bool) {
	var unescaped []byte // nil until the first escape
	text, from := p.text, p.pos+1
	for i := from; ; {
		for i < len(text) && plain[text[i]] {
			i++
		}
		p.pos = i
		switch {
		case i == len(text) || text[i] < ' ':
			p.expected("a closing quote or an escape")
			return "", false
		case text[i] == '"':
			p.pos++
			if unescaped == nil {
				return text[from:i], true
			}
			return string(append(unescaped, text[from:i]...)), true
		case text[i] == '\\':
			if unescaped = p.escape(append(unescaped, text[from:i]...)); unescaped == nil {
				return "", false
			}
			i, from = p.pos, p.pos
		default:
			_, size := utf8.DecodeRuneInString(text[i:])
			if size == 1 {
				p.expected("valid UTF-8")
				return "", false
			}
			i += size
		}
	}
}

// escape appends the character of the escape that is next. It returns nil after a failure.
func (p *parser) escape(dst []byte) []byte {
	if p.pos+1 < len(p.text) {
		if i := strings.IndexByte(escapeLetters, p.text[p.pos+1]); i >= 0 {
			p.pos += 2
			return append(dst, escapedBytes[i])
		}
	}
	r, ok := codeUnit(p.text[p.pos:])
	if !ok {
		p.fail(p.pos, "invalid escape")
		return nil
	}
	p.pos += 6
	if !utf16.IsSurrogate(r) {
		return utf8.AppendRune(dst, r)
	}
	low, _ := codeUnit(p.text[p.pos:])
	if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
		p.pos += 6
		return utf8.AppendRune(dst, pair)
	}
	if !p.keepSurrogates {
		p.fail(p.pos-6, "lone surrogate")
		return nil
	}
	return append(dst, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
}

// codeUnit reads \uXXXX from the start of text.
func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

// EscapeSurrogates spells the lone surrogates that ParseSchema kept as \uXXXX.
func EscapeSurrogates(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	var out []byte
	for i := 0; i < len(s); i++ {
		if s[i] == 0xED && i+2 < len(s) && s[i+1] >= 0xA0 {
			out = appendCodeUnit(out, 0xD000|rune(s[i+1]&0x3F)<<6|rune(s[i+2]&0x3F))
			i += 2
		} else {
			out = append(out, s[i])
		}
	}
	return string(out)
}

func appendCodeUnit(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}

// AppendString appends s in quotes, with as few escapes as JSON allows.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	start := len(dst)
	for i := range len(s) {
		if b := s[i]; plain[b] || b >= utf8.RuneSelf {
			dst = append(dst, b)
		} else if short := strings.IndexByte(escapedBytes, b); short >= 0 {
			dst = append(dst, '\\', escapeLetters[short])
		} else {
			dst = appendCodeUnit(dst, rune(b))
		}
	}
	if !utf8.ValidString(s) {
		dst = append(dst[:start], EscapeSurrogates(string(dst[start:]))...)
	}
	return append(dst, '"')
}
