// Checking a stream of text, and saying why a byte was refused.

package fsm

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/internal/limit"
)

// TextError tells where a text stops being the start of a valid document.
type TextError struct {
	// Offset is that of the first impossible byte, or the text's length if it ends too soon.
	Offset int64
	// Tool names the tool whose call it is in, if it is in one.
	Tool string
	// Pointer is the JSON pointer, into the document, of the value being read there.
	Pointer string
	// Expected lists what could have come instead.
	Expected string
	// SchemaPointer and Keyword name the rule that is broken. They are empty for
	// a fault of syntax or spelling, and where no single rule is to blame.
	SchemaPointer, Keyword string
}

func (e *TextError) Error() string {
	message := fmt.Sprintf("byte %d, at %q: expected %s", e.Offset, e.Pointer, e.Expected)
	if e.Keyword != "" {
		message += fmt.Sprintf(" (%q at %q)", e.Keyword, e.SchemaPointer)
	}
	return message
}

func (e *TextError) Unwrap() error { return ErrRefused }

const (
	chunkBytes = 32 << 10
	// blameBytes is the most text that is kept in order to name the broken keyword.
	blameBytes = 4 << 20
)

// Check reads one JSON value in any spelling, and returns a [*TextError] at the
// first byte that no valid document has. Memory does not grow with the text,
// beyond the keys of open objects and values that must be compared.
func Check(g *grammar.Grammar, r io.Reader) error {
	m := NewReader(g)
	c := checker{Machine: m, state: m.Start()}
	for chunk := make([]byte, chunkBytes); ; {
		n, readErr := r.Read(chunk)
		if err := c.feed(chunk[:n]); err != nil {
			return err
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return c.end()
		case readErr != nil:
			return readErr
		}
	}
}

// Explain tells why the machine refuses a text as the start of a document. It
// returns nil if it does not.
func (m *Machine) Explain(text []byte) *TextError {
	c := checker{Machine: m, state: m.Start()}
	var refusal *TextError
	errors.As(c.feed(text), &refusal)
	return refusal
}

type checker struct {
	*Machine
	state  State
	path   path
	offset int64
	text   []byte // all that was taken, unless that is more than blameBytes
}

func (c *checker) feed(chunk []byte) error {
	next, n, err := c.state.Feed(chunk)
	c.state, c.offset = next, c.offset+int64(n)
	c.path.feed(chunk[:n])
	if c.offset <= blameBytes {
		c.text = append(c.text, chunk[:n]...)
	}
	if errors.Is(err, ErrRefused) {
		return c.refusal(chunk[n:])
	}
	return err
}

func (c *checker) end() (err error) {
	defer limit.Catch(&err)
	if c.state.inner().CanEnd() {
		return nil
	}
	return c.refusal(nil)
}

// refusal describes the current state. Rest is the text from the refused byte on.
func (c *checker) refusal(rest []byte) (err error) {
	defer limit.Catch(&err)
	if c.inner.Graph().Turn != nil {
		return c.refusalInTurn(rest)
	}
	e := &TextError{Offset: c.offset, Pointer: c.path.pointer(rest), Expected: list(c.state.inner().Expected())}
	if c.offset <= blameBytes {
		e.SchemaPointer, e.Keyword = blame(c.inner.Graph(), c.text, rest, e.Pointer)
	}
	return e
}

func list(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " or " + items[len(items)-1]
}
