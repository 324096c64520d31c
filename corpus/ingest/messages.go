// Splitting a saved reply into JSON messages, be it one value, an array, JSON
// Lines or a stream of server-sent events.

package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tokenjig/tokenjig/internal/userfile"
)

// maxMessage holds 4,096 steps of 1,000 logprobs each.
const maxMessage = 512 << 20

var errLongMessage = fmt.Errorf("one message is over the limit of %d bytes", maxMessage)

// eachMessage stops at the first error, from the input or from take.
func eachMessage(r io.Reader, take func(*message) error) error {
	in := bufio.NewReader(userfile.NewReader(r))
	first, err := skipBlanks(in)
	switch {
	case errors.Is(err, io.EOF):
		return malformed("it is empty")
	case err != nil:
		return err
	case first == '{' || first == '[':
		return eachValue(in, first == '[', take)
	}
	return eachEvent(in, take)
}

func skipBlanks(in *bufio.Reader) (byte, error) {
	for {
		if b, err := in.ReadByte(); err != nil || b > ' ' || b == 0 {
			return b, errors.Join(err, in.UnreadByte())
		}
	}
}

// budgetReader fails once a message has taken too much.
type budgetReader struct {
	in   io.Reader
	left int
}

func (r *budgetReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, errLongMessage
	}
	n, err := r.in.Read(p)
	r.left -= n
	return n, err
}

func eachValue(in io.Reader, isArray bool, take func(*message) error) error {
	budget := &budgetReader{in, maxMessage}
	values := json.NewDecoder(budget)
	if isArray {
		_, _ = values.Token() // the bracket, which has been seen
	}
	for n := 1; ; n++ {
		budget.left = maxMessage
		if isArray && !values.More() {
			if _, err := values.Token(); err != nil {
				return notJSON("message", n, io.ErrUnexpectedEOF)
			}
			isArray = false
		}
		var m message
		if err := values.Decode(&m); errors.Is(err, io.EOF) && !isArray {
			return nil
		} else if err != nil {
			return notJSON("message", n, err)
		}
		if err := take(&m); err != nil {
			return fmt.Errorf("message %d: %w", n, err)
		}
	}
}

func notJSON(unit string, n int, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return malformed("%s %d is cut off", unit, n)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return malformed("%s %d: %q cannot be a JSON %s", unit, n, wrong.Field, wrong.Value)
	}
	return malformed("%s %d is not JSON: %v", unit, n, err)
}

// eachEvent reads the data lines of server-sent events. Those of one event are
// joined, but a saved stream may have lost the blank lines between events.
func eachEvent(in io.Reader, take func(*message) error) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessage)
	var data []byte
	n, events := 0, 0
	for lines.Scan() {
		n++
		line := bytes.TrimSpace(lines.Bytes())
		field, isData := bytes.CutPrefix(line, []byte("data:"))
		if field = bytes.TrimSpace(field); isData && string(field) != "[DONE]" {
			data = append(data, field...)
		}
		if len(data) > maxMessage {
			return notJSON("line", n, errLongMessage)
		}
		if len(data) == 0 || len(line) > 0 && (!bytes.HasPrefix(field, []byte("{")) || !json.Valid(field) || len(field) < len(data)) {
			continue
		}
		if err := takeEvent(data, n, take); err != nil {
			return err
		}
		data, events = data[:0], events+1
	}
	switch {
	case lines.Err() != nil:
		return notJSON("line", n+1, lines.Err())
	case len(data) > 0:
		return takeEvent(data, n, take)
	case events == 0:
		return malformed("it is not JSON, an event stream, .npy or safetensors")
	}
	return nil
}

func takeEvent(data []byte, line int, take func(*message) error) error {
	var m message
	if err := json.Unmarshal(data, &m); err != nil {
		return notJSON("line", line, err)
	}
	if err := take(&m); err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return nil
}
