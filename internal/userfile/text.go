package userfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Text returns data as UTF-8 without a byte-order mark. It does not guess at
// legacy code pages, as a wrong guess would change what a schema allows.
func Text(data []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, errorAt(text, len(text), "%w", err)
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return nil, errorAt(text, i, "the byte 0x%02X is not UTF-8; save the file as UTF-8", text[i])
		}
		i += size
	}
	return text, nil
}

// unixLines turns the line ends of Windows and of the old Mac OS into line feeds.
func unixLines(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
}

// NewReader drops a byte-order mark and turns UTF-16 and UTF-32 into UTF-8.
// Without a mark it goes by the zero bytes of a first character in ASCII.
// Anything else passes through unchanged.
func NewReader(r io.Reader) io.Reader {
	in := bufio.NewReader(r)
	head, err := in.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return &wideReader{err: err}
	}
	for _, e := range wideEncodings {
		if len(head) < e.width {
			continue
		}
		first := e.unit(head)
		if first == '\ufeff' {
			_, _ = in.Discard(e.width) // peeked, so it cannot fail
		}
		if first == '\ufeff' || 0 < first && first < utf8.RuneSelf {
			return &wideReader{in: in, wideEncoding: e}
		}
	}
	if strings.HasPrefix(string(head), "\ufeff") {
		_, _ = in.Discard(len("\ufeff"))
	}
	return in
}

type wideEncoding struct {
	width int
	order binary.ByteOrder
}

// UTF-32 comes first, as its little-endian form begins like UTF-16's.
var wideEncodings = []wideEncoding{
	{4, binary.LittleEndian}, {4, binary.BigEndian}, {2, binary.LittleEndian}, {2, binary.BigEndian},
}

func (e wideEncoding) unit(b []byte) rune {
	if e.width == 2 {
		return rune(e.order.Uint16(b))
	}
	return rune(e.order.Uint32(b))
}

// wideReader fails on broken input. The usual decoders put U+FFFD in its
// place, which would let a broken document pass for a valid one.
type wideReader struct {
	wideEncoding
	in      *bufio.Reader
	decoded bytes.Buffer
	err     error
}

func (w *wideReader) Read(p []byte) (int, error) {
	// Wait for more input only while there is nothing to hand out.
	for w.err == nil && w.decoded.Len() < len(p) && (w.decoded.Len() == 0 || w.in.Buffered() > 0) {
		var r rune
		if r, w.err = w.readRune(); w.err == nil {
			w.decoded.WriteRune(r)
		}
	}
	if w.decoded.Len() == 0 {
		return 0, w.err
	}
	return w.decoded.Read(p)
}

func (w *wideReader) readRune() (rune, error) {
	r, err := w.readUnit()
	if err != nil || utf8.ValidRune(r) {
		return r, err
	}
	if w.width == 2 {
		low, _ := w.readUnit() // a failure gives 0, which completes no pair
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, nil
		}
	}
	return 0, fmt.Errorf("the unit 0x%04X is not a character in UTF-%d", uint32(r), 8*w.width)
}

func (w *wideReader) readUnit() (rune, error) {
	b, err := w.in.Peek(w.width)
	if len(b) > 0 && errors.Is(err, io.EOF) {
		return 0, fmt.Errorf("the UTF-%d text ends inside a character", 8*w.width)
	}
	if err != nil {
		return 0, err
	}
	r := w.unit(b)
	_, err = w.in.Discard(w.width)
	return r, err
}
