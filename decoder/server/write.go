package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"
)

const eventStream = "text/event-stream"

func (x *exchange) streaming() bool { return x.w.Header().Get("Content-Type") == eventStream }

// write sends data at once. A client that stops reading counts as gone.
func (x *exchange) write(data []byte) error {
	control := http.NewResponseController(x.w)
	_ = control.SetWriteDeadline(time.Now().Add(transferTime)) // a wrapped writer may have neither deadlines nor a flush
	if _, err := x.w.Write(data); err != nil {
		return errClientLeft
	}
	if x.streaming() {
		_ = control.Flush()
	}
	return nil
}

func (x *exchange) begin(status int, contentType string) {
	x.status = status
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(status)
}

// appendJSON ends with a line feed.
func appendJSON(prefix string, value any) []byte {
	text := bytes.NewBufferString(prefix)
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // our replies hold only strings, integers and Booleans
	return text.Bytes()
}

func (x *exchange) writeJSON(status int, value any) error {
	x.begin(status, "application/json")
	return x.write(appendJSON("", value))
}

func (x *exchange) writeEvent(value any) error {
	return x.write(append(appendJSON("data: ", value), '\n'))
}

// fail ends the exchange. In a stream the status is already sent, so the error
// is its last event, with no finish reason and no [DONE].
func (x *exchange) fail(f *failure) {
	x.failure = f
	switch f.status {
	case http.StatusUnauthorized:
		x.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		x.w.Header().Set("Retry-After", "1")
	}
	if x.streaming() {
		_ = x.writeEvent(f.body())
	} else if x.status == 0 {
		_ = x.writeJSON(f.status, f.body())
	}
}
