// Package userfile reads files as people save them, and hands the strict
// library what the clean file would have held. What could mean two things is
// refused with its line and column.
package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
)

// Error says where and why a file cannot be read.
type Error struct {
	Name  string
	Place // zero if not known
	Err   error
}

func (e *Error) Error() string {
	var place string
	if e.Name != "" {
		place = e.Name + ": "
	}
	if e.Line > 0 {
		place += fmt.Sprintf("line %d, column %d: ", e.Line, e.Column)
	}
	return place + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// errorAt places an error at a byte offset of text.
func errorAt(text []byte, offset int, format string, args ...any) *Error {
	return &Error{Place: firstPlace.after(text[:offset]), Err: fmt.Errorf(format, args...)}
}

// named returns err as an *Error about the file name.
func named(name string, err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = &Error{Err: err}
	}
	e.Name = name
	return e
}

func tooLarge() error { return &limit.Error{What: "bytes", Max: limit.Default.SchemaBytes} }

// ReadAll reads r to its end, unless it holds more than any schema may.
func ReadAll(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit.Default.SchemaBytes)+1))
	if len(data) > limit.Default.SchemaBytes {
		return nil, named(name, tooLarge())
	}
	return data, err
}

// ReadFile is ReadAll for the file at path.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(path, f)
}

// ReadJSON is JSON for the file at path.
func ReadJSON(path string) ([]byte, error) {
	data, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	return JSON(path, data)
}

// JSON turns YAML, or JSON with comments and trailing commas, in any Unicode
// encoding, into strict and compact JSON with the same key order and the same
// exact numbers. The name serves for messages, and its extension as a hint.
func JSON(name string, data []byte) ([]byte, error) {
	clean, err := toJSON(strings.ToLower(filepath.Ext(name)), data)
	if err != nil {
		return nil, named(name, err)
	}
	return clean, nil
}

func toJSON(extension string, data []byte) ([]byte, error) {
	text, err := Text(data)
	if err != nil {
		return nil, err
	}
	text = unfenced(unixLines(text))
	start := bytes.TrimSpace(text)
	if len(start) == 0 {
		return nil, errEmpty
	}
	clean, err := fromJSON(text)
	// Most broken JSON is valid YAML with another meaning, so YAML is no general fall-back.
	looksLikeJSON := strings.ContainsRune("{[/", rune(start[0]))
	if err != nil && (extension == ".yaml" || extension == ".yml" || !looksLikeJSON && !strings.HasPrefix(extension, ".json")) {
		return fromYAML(text)
	}
	return clean, err
}

var fence = regexp.MustCompile("^(\\s*)```\\w* *\n")

// unfenced empties the lines of a Markdown fence around the whole text, as it comes from a chat.
func unfenced(text []byte) []byte {
	opening := fence.FindSubmatch(text)
	body, closed := bytes.CutSuffix(bytes.TrimRight(text, " \t\n"), []byte("\n```"))
	if opening == nil || !closed || len(body) < len(opening[0]) {
		return text
	}
	return slices.Concat(opening[1], []byte("\n"), body[len(opening[0]):], []byte("\n"))
}

var errEmpty = errors.New("there is nothing to read")

func fromJSON(text []byte) ([]byte, error) {
	strict, err := blankExtras(text)
	if err != nil {
		return nil, err
	}
	if _, err := jsontree.ParseSchema(string(strict)); err != nil {
		if e, ok := errors.AsType[*jsontree.Error](err); ok {
			cause := e.Err
			if cause == nil {
				cause = errors.New(e.Reason)
			}
			return nil, &Error{Place: Place{e.Line, e.Column}, Err: cause}
		}
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, strict)
	return compact.Bytes(), err
}

// blankExtras turns each character of a comment, and each trailing comma, into
// a space, so that the strict parser's lines and columns are those of the file.
func blankExtras(text []byte) ([]byte, error) {
	out := make([]byte, 0, len(text))
	var last byte // the last byte that was neither whitespace nor comment
	comma := -1   // where last is in out, if it is a comma after a value
	for i := 0; i < len(text); {
		rest, n := text[i:], 1
		switch b := rest[0]; {
		case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")):
			if n = commentLen(rest); n < 0 {
				return nil, errorAt(text, i, "this comment is never closed")
			}
			out = append(out, bytes.Map(blank, rest[:n])...)
		case b == ' ' || b == '\t' || b == '\n':
			out = append(out, b)
		default:
			if comma >= 0 && (b == '}' || b == ']') {
				out[comma] = ' '
			}
			comma = -1
			if b == ',' && last != '{' && last != '[' {
				comma = len(out)
			}
			if b == '"' {
				n = stringLen(rest)
			}
			out, last = append(out, rest[:n]...), b
		}
		i += n
	}
	return out, nil
}

func blank(r rune) rune {
	if r == '\n' {
		return r
	}
	return ' '
}

// commentLen measures the comment that text starts with; -1 if it has no end.
func commentLen(text []byte) int {
	if text[1] == '/' {
		line, _, _ := bytes.Cut(text, []byte{'\n'})
		return len(line)
	}
	body, _, closed := bytes.Cut(text[2:], []byte("*/"))
	if !closed {
		return -1
	}
	return len(body) + len("/**/")
}

// stringLen measures the string that text starts with.
func stringLen(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}
