// Arguments as tags, in which a string stands without quotes or escapes:
//
//	<parameter=KEY>\nVALUE\n</parameter>\n ... </function>
//
// The tags are translated for the tool's JSON machine as they come, so every
// keyword holds as it does for JSON. A bare value is ambiguous until it ends:
// "null" may be a string's start, and "\n</p" its content. So up to three
// readings run side by side: string content, another scalar, and the closing tag.

package machine

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tokenjig/tokenjig/internal/jsonstr"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
	"github.com/tokenjig/tokenjig/internal/regex"
	"github.com/tokenjig/tokenjig/internal/solve"
)

// The texts that end a bare key and a bare value. The line break may be left
// out: a model that forgets it would otherwise never get out of the string.
const (
	KeyEnd   = ">"
	ValueEnd = "\n</parameter>"
)

const (
	parameterOpen  = "<parameter="
	argumentsClose = "</function>"
)

type tagMode uint8

const (
	betweenTags tagMode = iota
	afterAngle
	closingTags
	bareKey
	bareValue
)

// tags is a position among the tags. The JSON machine's is in the State.
type tags struct {
	owed    string // text that comes before mode applies
	scalar  *State // the value read as no string
	ending  *State // where the value stood when its closing tag began, if it may end there
	inner   phase  // of the JSON machine
	mode    tagMode
	matched uint8 // bytes of the closing tag
	held    uint8 // those of them that were written
	noText  bool  // the value cannot be a string
}

func (t *tags) end() string {
	if t.mode == bareKey {
		return KeyEnd
	}
	return ValueEnd
}

// json returns the JSON machine's state on its own.
func (s *State) json() State {
	j := *s
	j.phase, j.env = s.env.tags.inner, nil
	return j
}

// resume makes s the state among the tags that j and t describe.
func (s *State) resume(j *State, t tags) bool {
	env := s.env
	if t.inner = j.phase; t != env.tags {
		env = &frame{env.turn, env.node, t}
	}
	*s = *j
	s.phase, s.env = inTags, env
	return true
}

// punctuate feeds the JSON machine what the tags only imply.
func (s *State) punctuate(b byte) bool {
	ok := s.Step(b)
	s.gap = gap{}
	return ok
}

func (s *State) beginTags(b byte) bool {
	j := *s
	return s.resume(&j, tags{}) && s.stepTags(b)
}

// leaveTaggedValue returns to the tags after an array or object.
func (s *State) leaveTaggedValue() {
	j := *s
	s.resume(&j, tags{owed: ValueEnd + "\n"})
}

func (s *State) stepTags(b byte) bool {
	j, t := s.json(), s.env.tags
	if s.m.reader && t.mode == betweenTags && (t.owed == "" || t.owed[0] == '\n' || t.owed[0] == '<') {
		if t.owed = strings.TrimPrefix(t.owed, "\n"); whitespace.Has(b) {
			return s.resume(&j, t)
		}
	} else if s.m.reader && t.mode == bareValue && b != '\n' {
		t.owed = ""
	}
	switch {
	case t.owed != "":
		if b != t.owed[0] {
			return false
		} else if t.owed = t.owed[1:]; t.owed == "" && t.mode == closingTags {
			s.phase = j.phase
			return s.close()
		}
	case t.mode >= bareKey:
		return s.stepBare(b, &j, t)
	case t.mode == betweenTags && b == '<':
		t.mode = afterAngle
	case t.mode == afterAngle && b == argumentsClose[1] && j.place.canClose:
		t = tags{owed: argumentsClose[2:], mode: closingTags}
	case t.mode == afterAngle && b == parameterOpen[1] && (j.phase == afterOpener || j.punctuate(',')) && j.punctuate('"'):
		t = tags{owed: parameterOpen[2:], mode: bareKey}
	default:
		return false
	}
	return s.resume(&j, t)
}

func (s *State) stepBare(b byte, j *State, t tags) bool {
	if t.scalar != nil && t.scalar.phase == beforeValue && (b == '{' || b == '[') && t.scalar.slot.first.Has(b) {
		env := &s.env.turn.frames[s.env.node.Index]
		*s = *t.scalar
		s.env = env
		return s.Step(b)
	}
	end := t.end()
	switch {
	case t.matched > 0 && b == end[t.matched]:
		t.matched, t.held = t.matched+1, t.held+1
	case b == end[0]:
		t.matched, t.held, t.ending = 1, 1, t.endingAt(j)
	case t.mode == bareValue && b == end[1]:
		t.matched, t.held, t.ending = 2, 1, t.endingAt(j)
	default:
		t.matched, t.held, t.ending = 0, 0, nil
	}
	if int(t.matched) == len(end) {
		if t.ending != nil {
			return s.endBare(*t.ending, t.mode)
		} else if t.noText || j.cursor.State != nil && j.takesOtherThan(b) {
			return false // the tag is content only where the schema spells it out
		}
		t.matched, t.held = 0, 0
	}
	t.noText = t.noText || !j.stepContent(b)
	t.scalar = t.scalar.afterScalarByte(b)
	return (!t.noText || t.scalar != nil || t.ending != nil) && s.resume(j, t)
}

// endingAt returns the reading with which the text can end here, if there is one.
func (t *tags) endingAt(j *State) *State {
	if t.scalar != nil {
		if end := *t.scalar; end.phase == afterValue || end.phase == inNumber && end.endNumber() {
			return &end
		}
	}
	if t.noText || !j.textCanEnd() {
		return nil
	}
	end := *j
	return &end
}

func (s *State) textCanEnd() bool {
	if s.AtWord() {
		return s.BetweenCharacters() && s.text.allowed.Has(int(s.lo))
	}
	return s.BetweenCharacters() && s.cursor.State != nil && s.cursor.Accepting()
}

func (s *State) endBare(j State, mode tagMode) bool {
	if j.InText() && !j.Step('"') {
		return false
	} else if mode == bareValue {
		return s.resume(&j, tags{owed: "\n"})
	} else if !j.punctuate(':') {
		return false
	}
	due := j
	t := tags{owed: "\n", mode: bareValue, noText: !j.Step('"')}
	if t.noText || due.slot.first != onlyStrings {
		t.scalar = &due
	}
	return s.resume(&j, t)
}

var onlyStrings = setOf(`"`)

// stepContent advances a string over one byte of its unescaped content.
func (s *State) stepContent(b byte) bool {
	if b >= ' ' && b != '"' && b != '\\' {
		return s.Step(b)
	}
	var room [len(`\u0000`)]byte
	return s.Feed(jsonstr.Append(room[:0], string(rune(b))))
}

func (s *State) takesOtherThan(b byte) bool {
	for other := range AllBytes.All {
		if next := *s; other != b && next.stepContent(other) {
			return true
		}
	}
	return false
}

// afterScalarByte returns the state of a number or literal after b, or nil. As
// chat templates print Python's Booleans, those may begin with a capital.
func (s *State) afterScalarByte(b byte) *State {
	if s == nil || s.phase == afterValue || s.phase == inNumber && !numberBytes.Has(b) || b <= ' ' || b == '"' {
		return nil
	} else if s.phase == beforeValue && (b == 'T' || b == 'F') {
		b += 'a' - 'A'
	}
	if next := *s; next.Step(b) {
		return &next
	}
	return nil
}

var (
	tagStarts = setOf("</p")
	capitals  = setOf("TF")
)

func (s *State) nextInTags() (next ByteSet) {
	switch t := &s.env.tags; {
	case t.owed != "":
		next.Add(t.owed[0])
		return next
	case t.mode < bareKey:
		return tagStarts
	case !t.noText && s.cursor.State != nil:
		return AllBytes
	}
	return s.AlongBare()
}

func (s *State) kindInTags() Kind {
	switch t := &s.env.tags; {
	case t.owed != "" || t.mode < bareKey:
		return KindStructure
	case !t.noText:
		j := s.json()
		return j.Kind()
	case t.scalar != nil:
		return t.scalar.Kind()
	}
	return KindStructure
}

func (s *State) expectedInTags() []string {
	j, t := s.json(), &s.env.tags
	switch {
	case t.mode < bareKey || t.owed != "" && t.mode == bareKey:
		return s.describeBytes()
	case t.scalar != nil && t.scalar.phase != afterValue:
		return t.scalar.Expected()
	case t.noText:
		return []string{strconv.Quote(t.end()[t.matched:])}
	case j.cursor.State == nil && j.BetweenCharacters() && !j.AtWord():
		return j.describeWords()
	}
	return []string{"text that the schema allows"}
}

// BareText tells, for a key or value among tags, where its content stands in a
// base language that is still open, and which text ends it.
func (s *State) BareText() (at regex.Cursor, literal bool, end string) {
	if s.phase != inTags {
		return regex.Cursor{}, false, ""
	} else if t := &s.env.tags; t.mode >= bareKey && t.owed == "" && !t.noText && s.cursor.State != nil {
		return s.cursor, s.text.literal, t.end()
	}
	return regex.Cursor{}, false, ""
}

// OnlyBase returns a state of BareText with no other reading than its base
// language. It must not be stepped over the text that ends it.
func (s *State) OnlyBase() State {
	j := s.json()
	j = j.Bare()
	bare := *s
	bare.resume(&j, tags{mode: s.env.tags.mode})
	return bare
}

// IsOnlyBase reports whether a state of BareText has the same future as OnlyBase, up to its end.
func (s *State) IsOnlyBase() bool {
	return !s.OnWords() && s.env.tags.scalar == nil && s.env.tags.matched == 0
}

// AlongBare returns a set that holds every byte that a bare key or value may
// take for another reason than its base language.
func (s *State) AlongBare() (next ByteSet) {
	t := &s.env.tags
	if !t.noText && s.OnWords() {
		next = s.AlongWords().Or(onlyStrings)
	}
	if t.scalar != nil {
		next = next.Or(t.scalar.Next()).Or(capitals)
	}
	next.Add('<')
	next.Add(t.end()[0])
	next.Add(t.end()[t.matched])
	return next
}

// advanceTags is advance among the tags.
func (w *writer) advanceTags() {
	switch t := w.env.tags; {
	case t.owed != "":
		w.write([]byte(t.owed)...)
	case t.mode == betweenTags:
		w.write('<')
	case t.mode == afterAngle:
		w.writeTags(w.ending().Members)
	case t.ending != nil:
		w.write([]byte(t.end()[t.matched:])...)
	case t.scalar != nil && t.scalar.phase == beforeValue:
		w.bareValue(w.ask(func(s *solve.Solver) *jsontree.Value { return s.Shortest(w.slot.Guard) }))
	case t.noText || t.scalar != nil && t.scalar.phase == afterValue:
		w.finishBare(*t.scalar, t.end())
	default:
		w.finishBare(w.json(), t.end())
	}
}

// maxDetours ends the search where a schema needs a string that cannot stand bare.
const maxDetours = 16

// writeTags writes the last members, after a "<". If one reads as another value
// than was meant, it stops, and the rest is planned anew.
func (w *writer) writeTags(members []jsontree.Member) {
	for _, m := range members {
		if w.write([]byte(parameterOpen[1:] + m.Key + KeyEnd + "\n")...); w.err != nil {
			return
		} else if w.phase != inTags || w.env.tags.mode != bareValue || !w.bareValue(m.Value) {
			if w.detours++; w.detours > maxDetours {
				limit.Exceed("ambiguous parameters in a completion", maxDetours)
			}
			return
		} else if w.strayed || w.err != nil {
			return
		}
		w.write([]byte(w.env.tags.owed + "<")...)
	}
	w.write([]byte(argumentsClose[1:])...)
}

// bareValue writes v, and reports whether it reads as v.
func (w *writer) bareValue(v *jsontree.Value) bool {
	text := v.Text
	switch {
	case v.Kind == jsontree.Array || v.Kind == jsontree.Object:
		w.value(v)
		return true
	case v.Kind != jsontree.String:
		text = string(v.Append(nil))
		if trial := *w.env.tags.scalar; !trial.Feed([]byte(text)) { // a number with more digits than are spelled
			w.write([]byte(w.slot.number.Completion() + ValueEnd)...)
			return false
		}
	case text != "" && (text[0] == '{' || text[0] == '[') && w.slot.first.Has(text[0]):
		w.write(text[0])
		return false
	}
	w.write([]byte(text + ValueEnd[:1])...)
	ending := w.env.tags.ending
	w.write([]byte(ValueEnd[1:])...)
	return ending != nil && ending.InText() == (v.Kind == jsontree.String)
}

// finishBare writes what finishes the scalar that j is in, as bare text.
func (w *writer) finishBare(j State, end string) {
	inner := writer{State: j}
	for inner.err == nil && inner.phase == j.phase && j.phase != afterValue {
		inner.advance()
	}
	text := inner.out
	if j.InText() {
		// The rest of an unfinished character is no JSON on its own.
		split := 0
		for split < len(text) && text[split]&0xc0 == 0x80 {
			split++
		}
		var rest string
		if inner.err == nil {
			inner.err = json.Unmarshal(append([]byte{'"'}, text[split:]...), &rest)
		}
		text = append(text[:split], rest...)
	}
	if w.err = inner.err; w.err == nil {
		w.write(append(text, end...)...)
	}
}
