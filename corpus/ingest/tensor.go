// NumPy and safetensors files are each a header and then raw numbers. Only the
// header is read whole, and a shape is believed only if the file is that long.

package ingest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// maxHeader is far above what a few tensors need; a whole checkpoint's has some 100 KB.
const maxHeader = 16 << 20

const npyMagic = "\x93NUMPY"

// Tensor is an array in a file, which must stay open.
type Tensor struct {
	name  string
	kind  string // as safetensors spells it
	shape []int64
	data  *io.SectionReader
}

var le = binary.LittleEndian

var widths = map[string]int64{"F64": 8, "F32": 4, "F16": 2, "BF16": 2, "I64": 8, "U64": 8, "I32": 4, "U32": 4, "U16": 2}

// IsTensorFile reports whether a file that begins with head is in NumPy's or safetensors' format.
func IsTensorFile(head []byte) bool {
	// Text, also in UTF-16 or UTF-32, has no four zero bytes in a row.
	return bytes.HasPrefix(head, []byte(npyMagic)) || len(head) > 8 && le.Uint32(head[4:]) == 0 && head[8] == '{'
}

// OpenTensors lists the arrays of a .npy or safetensors file.
func OpenTensors(in io.ReaderAt, size int64) ([]Tensor, error) {
	head := make([]byte, 12)
	if _, err := in.ReadAt(head, 0); err != nil || !IsTensorFile(head) {
		return nil, malformed("it is no .npy or safetensors file")
	}
	start, length, parse := int64(8), int64(le.Uint32(head)), parseSafetensors
	if bytes.HasPrefix(head, []byte(npyMagic)) {
		start, length, parse = 12, int64(le.Uint32(head[8:])), parseNpy
		if head[6] == 1 {
			start, length = 10, int64(le.Uint16(head[8:]))
		}
	}
	if length > min(size-start, maxHeader) {
		return nil, malformed("its header claims %d bytes, in a file of %d", length, size)
	}
	header := make([]byte, length)
	if _, err := in.ReadAt(header, start); err != nil {
		return nil, err
	}
	return parse(header, io.NewSectionReader(in, start+length, size-start-length))
}

var (
	npyType  = regexp.MustCompile(`'descr': *'([<>|=])([a-zA-Z])(\d*)'`)
	npyShape = regexp.MustCompile(`'shape': *\(([\d, ]*)\)`)
	npyOrder = regexp.MustCompile(`'fortran_order': *True`)
)

func parseNpy(header []byte, data *io.SectionReader) ([]Tensor, error) {
	kind, shape := npyType.FindSubmatch(header), npyShape.FindSubmatch(header)
	if kind == nil || shape == nil {
		return nil, malformed("it holds no plain array")
	}
	width, _ := strconv.Atoi(string(kind[3])) // none for objects, whose type is then refused
	t := Tensor{kind: strings.ToUpper(string(kind[2])) + strconv.Itoa(8*width)}
	for _, field := range strings.Fields(strings.ReplaceAll(string(shape[1]), ",", " ")) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return nil, malformed("its shape is out of range")
		}
		t.shape = append(t.shape, n)
	}
	switch {
	case widths[t.kind] == 0 || kind[1][0] == '>' || kind[2][0] < 'a':
		return nil, malformed("its type is %s%s%s; save it as float32, and ids as int64", kind[1], kind[2], kind[3])
	case npyOrder.Match(header) && len(t.squeezed()) > 1:
		return nil, malformed("it is in Fortran order; save numpy.ascontiguousarray of it")
	}
	if err := t.place(data, 0, data.Size()); err != nil {
		return nil, err
	}
	return []Tensor{t}, nil
}

func parseSafetensors(header []byte, data *io.SectionReader) (tensors []Tensor, err error) {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, malformed("its header is not JSON: %v", err)
	}
	delete(entries, "__metadata__")
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var entry struct {
			Dtype   string
			Shape   []int64
			Offsets [2]int64 `json:"data_offsets"`
		}
		if err := json.Unmarshal(entries[name], &entry); err != nil {
			return nil, malformed("tensor %q: %v", name, err)
		}
		t := Tensor{name: name, kind: entry.Dtype, shape: entry.Shape}
		if widths[t.kind] == 0 {
			continue // such as a Boolean attention mask
		}
		if err := t.place(data, entry.Offsets[0], entry.Offsets[1]); err != nil {
			return nil, err
		}
		tensors = append(tensors, t)
	}
	return tensors, nil
}

// place finds the tensor's numbers between two offsets.
func (t *Tensor) place(data *io.SectionReader, from, to int64) error {
	if from < 0 || to < from || to > data.Size() {
		return malformed("it is truncated: tensor %q ends at byte %d of %d", t.name, to, data.Size())
	}
	size := widths[t.kind]
	for _, n := range t.shape {
		if n < 0 || n > 0 && size > (to-from)/n {
			return malformed("it is truncated: the shape %v needs more than the %d bytes that it has", t.shape, to-from)
		}
		size *= n
	}
	if size != to-from {
		return malformed("the shape %v needs %d bytes, but there are %d", t.shape, size, to-from)
	}
	t.data = io.NewSectionReader(data, from, size)
	return nil
}

func (t *Tensor) isFloat() bool { return strings.Contains(t.kind, "F") }

// squeezed is the shape without its dimensions of 1.
func (t *Tensor) squeezed() []int64 {
	return slices.DeleteFunc(slices.Clone(t.shape), func(n int64) bool { return n == 1 })
}

func (t *Tensor) float(b []byte) float32 {
	switch t.kind {
	case "F64":
		return float32(math.Float64frombits(le.Uint64(b)))
	case "F16":
		return float16.Frombits(le.Uint16(b)).Float32()
	case "BF16":
		return math.Float32frombits(uint32(le.Uint16(b)) << 16)
	}
	return math.Float32frombits(le.Uint32(b))
}

func (t *Tensor) integer(b []byte) int64 {
	switch widths[t.kind] {
	case 2:
		return int64(le.Uint16(b))
	case 4:
		return int64(int32(le.Uint32(b)))
	}
	return int64(le.Uint64(b))
}
