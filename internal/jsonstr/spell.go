package jsonstr

import (
	"unicode/utf16"
	"unicode/utf8"
)

// escapeLetter maps a character to the letter of its two-byte escape.
var escapeLetter = [utf8.RuneSelf]byte{
	'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't',
}

// Append adds the shortest spelling of s, without quotes, to dst. The spelling
// is legal under literal. Bytes that are not UTF-8 become U+FFFD.
func Append(dst []byte, s string) []byte {
	for _, r := range s {
		if r < ' ' || r == '"' || r == '\\' {
			dst = appendEscape(dst, r)
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// Finish returns the bytes that finish the pending character as r, which must
// lie in Ranges. Between characters it returns the whole of r's spelling.
func (d Decoder) Finish(r rune) []byte {
	const unit = len(`\u0000`)
	switch d.phase {
	case inUTF8:
		return utf8.AppendRune(nil, r)[d.size-d.left:]
	case inEscape:
		return appendEscape(nil, r)[1:]
	case inUnit:
		return appendUnits(nil, r)[unit-int(d.left):]
	case pairBackslash:
		return appendUnits(nil, r)[unit:]
	case pairU:
		return appendUnits(nil, r)[unit+1:]
	case inLowUnit:
		return appendUnits(nil, r)[2*unit-int(d.left):]
	default:
		return Append(nil, string(r))
	}
}

func appendEscape(dst []byte, r rune) []byte {
	if r < utf8.RuneSelf && escapeLetter[r] != 0 {
		return append(dst, '\\', escapeLetter[r])
	}
	return appendUnits(dst, r)
}

// appendUnits writes r as one \u escape, or as a surrogate pair of them.
func appendUnits(dst []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	if r > 0xFFFF {
		high, low := utf16.EncodeRune(r)
		return appendUnits(appendUnits(dst, high), low)
	}
	return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
