// Explaining a refusal in a tool envelope. Inside a call or an answer it is that
// of the JSON so far, under that value's own schema.

package fsm

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/machine"
)

func init() {
	machine.Refusal = func(p *machine.Splitter, offset int64, rest []byte) error {
		return refusalIn(p, offset, rest)
	}
}

// refusalIn describes a splitter's position. Rest is the text from the refused byte on.
func refusalIn(p *machine.Splitter, offset int64, rest []byte) *TextError {
	e := &TextError{Offset: offset, Tool: p.Tool, Expected: list(p.Expected())}
	value, g := p.Value()
	if g == nil {
		return e
	}
	// More than one byte would make the error depend on how the text is cut.
	rest = slices.Clip(rest[:min(len(rest), 1)])
	var at path
	at.feed(value)
	if e.Pointer = at.pointer(rest); len(value) <= blameBytes && p.InJSON() {
		e.SchemaPointer, e.Keyword = blame(g, value, rest, e.Pointer)
	}
	return e
}

// refusalInTurn is refusal for a machine of tools.
func (c *checker) refusalInTurn(rest []byte) *TextError {
	if c.offset > blameBytes {
		return &TextError{Offset: c.offset, Expected: list(c.state.inner().Expected())}
	}
	p := machine.Splitter{State: c.inner.Start()}
	for _, b := range c.text {
		p.Take(b, func(machine.Part, []byte) {})
	}
	return refusalIn(&p, c.offset, rest)
}
