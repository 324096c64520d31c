// Package gguf reads the metadata of a GGUF file, and stops before the weights.
//
// No length in the file is trusted: memory grows only with the bytes really read.
package gguf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

// Magic begins every GGUF file.
const Magic = "GGUF"

// Value is an array, or a scalar as an array of one.
type Value struct {
	Strings []string
	Numbers []float64 // Booleans too
	Bytes   []byte    // 8-bit integers
}

// Text is the value as a string, or empty.
func (v Value) Text() string {
	if len(v.Strings) != 1 {
		return ""
	}
	return v.Strings[0]
}

// Flag is the value as a Boolean, or the given default.
func (v Value) Flag(otherwise bool) bool {
	if len(v.Numbers) != 1 {
		return otherwise
	}
	return v.Numbers[0] != 0
}

// The types of values.
const (
	typeUint8 = iota
	typeInt8
	typeUint16
	typeInt16
	typeUint32
	typeInt32
	typeFloat32
	typeBool
	typeString
	typeArray
	typeUint64
	typeInt64
	typeFloat64
)

var widths = map[uint64]uint64{
	typeUint8: 1, typeInt8: 1, typeBool: 1, typeUint16: 2, typeInt16: 2,
	typeUint32: 4, typeInt32: 4, typeFloat32: 4, typeUint64: 8, typeInt64: 8, typeFloat64: 8,
}

// maxItems is above any vocabulary or list of merges.
const maxItems = 1 << 22

// A reader yields zeros after its first error.
type reader struct {
	r    io.Reader
	left uint64
	buf  bytes.Buffer
	err  error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// take returns the next n bytes, which last until the next call.
func (r *reader) take(n uint64) []byte {
	if n > r.left {
		r.fail("the metadata is damaged or too large")
	}
	if r.err != nil {
		return nil
	}
	r.left -= n
	r.buf.Reset()
	if _, r.err = io.CopyN(&r.buf, r.r, int64(n)); errors.Is(r.err, io.EOF) {
		r.err = errors.New("the file is cut short")
	}
	return r.buf.Bytes()
}

func (r *reader) unsigned(width uint64) uint64 {
	var padded [8]byte
	copy(padded[:], r.take(width))
	return binary.LittleEndian.Uint64(padded[:])
}

func (r *reader) text() string { return string(r.take(r.unsigned(8))) }

func (r *reader) number(kind uint64) float64 {
	raw := r.unsigned(widths[kind])
	switch kind {
	case typeFloat32:
		return float64(math.Float32frombits(uint32(raw)))
	case typeFloat64:
		return math.Float64frombits(raw)
	case typeInt16, typeInt32, typeInt64:
		spare := 64 - 8*widths[kind]
		return float64(int64(raw<<spare) >> spare)
	}
	return float64(raw)
}

func (r *reader) value() (v Value) {
	kind, count := r.unsigned(4), uint64(1)
	if kind == typeArray {
		kind, count = r.unsigned(4), r.unsigned(8)
	}
	switch {
	case kind == typeUint8 || kind == typeInt8:
		return Value{Bytes: bytes.Clone(r.take(count))}
	case kind != typeString && widths[kind] == 0:
		r.fail("a value has the unknown or nested type %d", kind)
	case count > maxItems:
		r.fail("an array has %d items; the limit is %d", count, maxItems)
	}
	for ; count > 0 && r.err == nil; count-- {
		if kind == typeString {
			v.Strings = append(v.Strings, r.text())
		} else {
			v.Numbers = append(v.Numbers, r.number(kind))
		}
	}
	return v
}

// Read returns the values whose keys have the prefix, by the rest of the key. It
// reads at most maxBytes.
func Read(file io.Reader, prefix string, maxBytes uint64) (map[string]Value, error) {
	r := &reader{r: file, left: maxBytes}
	if string(r.take(4)) != Magic {
		r.fail("the file does not begin with %s", Magic)
	}
	if version := r.unsigned(4); version != 2 && version != 3 {
		r.fail("version %#x; little-endian files of versions 2 and 3 are supported", version)
	}
	r.unsigned(8) // the number of tensors
	values := map[string]Value{}
	for count := r.unsigned(8); count > 0 && r.err == nil; count-- {
		key, wanted := strings.CutPrefix(r.text(), prefix)
		if value := r.value(); wanted {
			values[key] = value
		}
	}
	return values, r.err
}
