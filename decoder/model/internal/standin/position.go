package standin

// A position follows JSON text loosely: far enough to tell keys from values and
// to know which keys an object has. The mask, not this, keeps the text valid.

import (
	"bytes"
	"strings"
)

// A place is a kind of position. The n-gram keeps its counts apart by place.
type place byte

const (
	atStart place = iota
	inProse
	beforeKey
	inKey
	afterKey
	beforeValue
	inString
	inScalar
	afterValue
)

type container struct {
	isArray bool
	start   int      // its offset in the text
	keys    []string // the last is the key of the open member
	commas  int
}

type position struct {
	text    []byte
	place   place
	open    []container
	start   int // of the key, string or scalar that is being written
	escaped bool
}

func (p *position) top() *container { return &p.open[len(p.open)-1] }

// partial is what there is so far of a key, string or scalar.
func (p *position) partial() []byte { return p.text[p.start:] }

func (p *position) feed(text []byte) {
	for _, b := range text {
		p.text = append(p.text, b)
		if p.place == inKey || p.place == inString {
			p.quoted(b)
		} else {
			p.bare(b)
		}
	}
}

func (p *position) quoted(b byte) {
	switch {
	case p.escaped || b != '"':
		p.escaped = !p.escaped && b == '\\'
	case p.place == inKey:
		p.top().keys = append(p.top().keys, string(bytes.TrimSuffix(p.partial(), []byte(`"`))))
		p.place = afterKey
	default:
		p.endValue()
	}
}

func (p *position) bare(b byte) {
	switch {
	case b == '{':
		p.open, p.place = append(p.open, container{start: len(p.text) - 1}), beforeKey
	case b == '"' && p.place == beforeKey:
		p.place, p.start = inKey, len(p.text)
	case p.place == inProse || b <= ' ':
	case b == '[':
		p.open, p.place = append(p.open, container{isArray: true}), beforeValue
	case b == '"':
		p.place, p.start = inString, len(p.text)
	case len(p.open) == 0 && p.place != inScalar && strings.IndexByte("-0123456789tfn", b) < 0:
		p.place = inProse
	case len(p.open) == 0:
		p.place = inScalar
	case b == '}' || b == ']':
		p.open = p.open[:len(p.open)-1]
		p.endValue()
	case b == ',' && !p.top().isArray:
		p.place = beforeKey
	case b == ',':
		p.top().commas++
		p.place = beforeValue
	case b == ':':
		p.place = beforeValue
	case p.place != inScalar:
		p.place, p.start = inScalar, len(p.text)-1
	}
}

func (p *position) endValue() {
	p.place = afterValue
	if len(p.open) == 0 {
		p.place = inProse
	}
}
