package tokenizer

import (
	"encoding/hex"
	"strings"

	"github.com/tokenjig/tokenjig/tokenizer/internal/encode"
)

// An alphabet is the way in which a file spells the bytes of a piece.
type alphabet struct {
	byteLevel    bool // one printable character for each byte; otherwise text, with "▁" for a space
	byteFallback bool // <0xNN> is that byte
}

// byteOfLetter undoes GPT-2's alphabet: the visible characters of Latin-1 stand
// for themselves, and the other bytes, in order, take U+0100 and up.
var byteOfLetter = func() map[rune]byte {
	letters := map[rune]byte{}
	next := rune(0x100)
	for b := range rune(256) {
		if b > ' ' && b < 0x7f || b > 0xa0 && b != 0xad {
			letters[b] = byte(b)
		} else {
			letters[next] = byte(b)
			next++
		}
	}
	return letters
}()

func (a alphabet) pieceBytes(piece string) []byte {
	if !a.byteLevel {
		return a.addedBytes(piece)
	}
	out := make([]byte, 0, len(piece))
	for _, letter := range piece {
		b, ok := byteOfLetter[letter]
		if !ok {
			return []byte(piece) // as the tokenizers package decodes it
		}
		out = append(out, b)
	}
	return out
}

// addedBytes is for added tokens, which are never in the byte-level alphabet.
func (a alphabet) addedBytes(content string) []byte {
	if a.byteLevel {
		return []byte(content)
	}
	return []byte(strings.ReplaceAll(content, encode.Metaspace, " "))
}

func fallbackByte(piece string) (byte, bool) {
	if len(piece) != len("<0x00>") || !strings.HasPrefix(piece, "<0x") || piece[5] != '>' {
		return 0, false
	}
	b, err := hex.DecodeString(piece[3:5])
	if err != nil {
		return 0, false
	}
	return b[0], true
}
