// From bytes to events. Each piece of text passes three stages: the envelope
// says what it is, a character that is not whole yet waits, and prose goes
// through the stop matcher. No stage depends on where the bytes were cut.

package decoder

import (
	"slices"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/decoder/stop"
	"github.com/tokenjig/tokenjig/grammar"
)

// output turns one sequence's bytes into events, and collects them.
type output struct {
	stops *stop.Matcher
	// isProse says that there is no grammar, so all text is subject to stops.
	isProse bool
	// tooEarly keeps the stops dormant until Policy.MinTokens.
	tooEarly bool
	partial  []byte // the start of a character

	text   []byte
	events []Event // not yet taken
}

func newOutput(g *grammar.Grammar, p Policy) (*output, error) {
	stops, err := stop.New(p.Stop, stop.Options{Keep: p.KeepStop})
	if err != nil {
		return nil, invalid("stop", "%v", err)
	}
	return &output{stops: stops, isProse: g == nil}, nil
}

func (o *output) clone() *output {
	c := *o
	c.stops, c.partial, c.text = o.stops.Clone(), slices.Clone(o.partial), slices.Clip(o.text)
	return &c
}

func (o *output) write(data []byte) {
	var text string
	text, o.partial = wholeCharacters(append(o.partial, data...))
	if o.isProse && !o.tooEarly {
		text, _ = o.stops.Feed(text)
	}
	o.emit(text)
}

func (o *output) emit(text string) {
	if text != "" {
		o.text = append(o.text, text...)
		o.events = append(o.events, Event{Kind: EventText, Text: text})
	}
}

func (o *output) take() []Event {
	events := o.events
	o.events = nil
	return events
}

func (o *output) stopped() bool { return o.stops.Matched() != "" }

// close releases what was held back. Half a character is dropped from an output
// that was cut off, and is a fault like any other in one that ended.
func (o *output) close(cut bool) {
	if !cut && len(o.partial) > 0 {
		o.partial = nil
		o.write([]byte(string(utf8.RuneError)))
	}
	o.emit(o.stops.Flush())
}

func (o *output) describe(r *Result) {
	r.Text, r.Stop = string(o.text), o.stops.Matched()
}

// wholeCharacters replaces each invalid byte by U+FFFD, and returns as rest a
// character that more bytes could still finish.
func wholeCharacters(data []byte) (text string, rest []byte) {
	if utf8.Valid(data) {
		return string(data), data[:0]
	}
	var whole []byte
	for len(data) > 0 && utf8.FullRune(data) {
		r, size := utf8.DecodeRune(data)
		whole, data = utf8.AppendRune(whole, r), data[size:]
	}
	return string(whole), data
}
