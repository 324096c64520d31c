// Splitting a text into its parts as the machine takes it. There is no second
// parser: each byte goes where the step that took it says.

package machine

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsonstr"
	"github.com/tokenjig/tokenjig/internal/script"
)

// Part says what a piece of text is; package decoder/envelope describes them.
type Part uint8

// The parts of a turn.
const (
	PartText Part = iota
	PartReasoning
	PartAnswer
	PartCallStart // the text is the tool's name
	PartArguments
	PartCallEnd // the text is all of the arguments
)

// Splitter follows a text from its start, and tells its parts.
type Splitter struct {
	State
	held      []byte // may yet be an opener or a tag, or is an unfinished character
	part      Part   // of held
	arguments []byte // of the current call, as JSON; or the answer
	Tool      string // of the current call, once it has started
	quoted    bool   // a bare value has been given its opening quote
}

// Emit receives whole characters. It must not keep text.
type Emit func(part Part, text []byte)

// Clone returns an independent copy.
func (p *Splitter) Clone() Splitter {
	clone := *p
	clone.held, clone.arguments = slices.Clone(p.held), slices.Clip(p.arguments)
	return clone
}

// Value returns the JSON so far of the arguments or the answer that the
// splitter is in, and their graph, which is nil anywhere else.
func (p *Splitter) Value() ([]byte, *graph.Graph) {
	switch {
	case p.phase == inEnvelope || p.phase == inName:
		return nil, nil
	case p.env != nil && p.InJSON():
		return slices.Concat(p.arguments, p.held), p.m.graph
	}
	return p.arguments, p.m.graph
}

// InJSON reports whether the next byte would be a part of Value as it stands.
func (p *Splitter) InJSON() bool { return p.phase < inEnvelope }

// Refusal returns the *fsm.TextError for a byte that a splitter does not take,
// the first of rest. Package fsm sets it, so that splitters stay out of its API.
var Refusal func(p *Splitter, offset int64, rest []byte) error

// Take advances over one byte. If it reports false, nothing has changed.
func (p *Splitter) Take(b byte, emit Emit) bool {
	before, after := p.State, p.State
	if !after.Step(b) {
		return false
	}
	p.State = after
	if before.phase == inName && after.phase != inName {
		p.Tool = before.text.words[before.lo]
		emit(PartCallStart, []byte(p.Tool))
		if len(p.arguments) > 0 {
			emit(PartArguments, p.arguments)
		}
	}
	switch {
	case after.env == nil:
		p.arguments = append(p.arguments, b)
		p.hold(PartAnswer, b, 0, emit)
	case before.phase < inEnvelope || after.phase < inEnvelope:
		p.hold(PartArguments, b, 0, emit)
	case before.phase == inTags:
		p.takeTag(&before.env.tags, b, emit)
	case after.phase == inTags:
		p.add([]byte("{"), emit)
	case before.FreeText() != nil:
		p.takeFree(before.env.node, b, emit)
	}
	if p.Tool != "" && after.phase == inEnvelope && after.env.node.EndsCall {
		emit(PartCallEnd, p.arguments)
		p.Tool, p.arguments = "", nil
	}
	return true
}

// Flush tells what was held back in case it began an opener. An unfinished character is dropped.
func (p *Splitter) Flush(emit Emit) {
	if p.part == PartText || p.part == PartReasoning {
		p.release(len(p.held), emit)
	}
	p.held = nil
}

func (p *Splitter) takeFree(n *script.Node, b byte, emit Emit) {
	part, edge := PartText, n.Step(b)
	if n.Role == script.Reasoning {
		part = PartReasoning
	}
	if edge.Opener == 0 {
		p.hold(part, b, edge.To.Held, emit)
		return
	}
	p.release(len(p.held)+1-edge.Opener, emit)
	p.held = p.held[:0]
}

// hold adds b to what is held, and tells all but the last keep bytes.
func (p *Splitter) hold(part Part, b byte, keep int, emit Emit) {
	p.part, p.held = part, append(p.held, b)
	p.release(len(p.held)-keep, emit)
}

// release tells the whole characters among the first n bytes that are held.
func (p *Splitter) release(n int, emit Emit) {
	text := wholeCharacters(p.held[:max(n, 0)])
	if len(text) == 0 {
		return
	} else if p.part == PartArguments {
		p.add(text, emit)
	} else {
		emit(p.part, text)
	}
	p.held = append(p.held[:0], p.held[len(text):]...)
}

func wholeCharacters(text []byte) []byte {
	for start := len(text) - 1; start >= 0; start-- {
		if utf8.RuneStart(text[start]) {
			if utf8.FullRune(text[start:]) {
				return text
			}
			return text[:start]
		}
	}
	return nil
}

// add extends the current call's arguments.
func (p *Splitter) add(text []byte, emit Emit) {
	if p.arguments = append(p.arguments, text...); p.Tool != "" {
		emit(PartArguments, text)
	}
}

// takeTag tells the JSON that one byte of the tags stands for.
func (p *Splitter) takeTag(before *tags, b byte, emit Emit) {
	after := &p.env.tags
	switch {
	case p.phase != inTags:
		p.add([]byte("}"), emit)
	case before.mode == afterAngle && after.mode == bareKey && len(p.arguments) > len("{"):
		p.add([]byte(","), emit)
	case before.mode < bareKey || before.owed != "" && b == before.owed[0]:
	case after.mode == before.mode:
		if p.part, p.held = PartArguments, append(p.held, b); after.scalar == nil && (after.ending == nil || after.ending.InText()) {
			p.releaseBare(len(p.held)-int(after.held), "", emit)
		}
	case before.mode == bareKey:
		p.releaseBare(len(p.held), `":`, emit)
	case before.ending.InText():
		p.releaseBare(len(p.held)-int(before.held), `"`, emit)
	default:
		scalar := p.held[:len(p.held)-int(before.held)]
		p.add(bytes.ToLower(scalar), emit)
		p.held = p.held[:0]
	}
}

// releaseBare is release for a bare string, which ends here if there is a closer.
func (p *Splitter) releaseBare(n int, closer string, emit Emit) {
	content := wholeCharacters(p.held[:n])
	var text []byte
	if !p.quoted {
		text = append(text, '"')
	}
	if text = append(jsonstr.Append(text, string(content)), closer...); len(text) > 0 {
		p.add(text, emit)
	}
	if p.quoted = closer == ""; p.quoted {
		p.held = append(p.held[:0], p.held[len(content):]...)
	} else {
		p.held = p.held[:0]
	}
}
