package userfile

import (
	"io"
	"unicode/utf8"
)

// Place is a line and a column, both from 1. Columns count code points.
type Place struct{ Line, Column int }

var firstPlace = Place{1, 1}

func (p Place) after(text []byte) Place {
	for _, b := range text {
		if b == '\n' {
			p = Place{p.Line + 1, 1}
		} else if utf8.RuneStart(b) {
			p.Column++
		}
	}
	return p
}

// PlaceReader turns an offset in a stream into a line and column. It keeps
// only the latest read, which is where a streaming parser stops.
type PlaceReader struct {
	in     io.Reader
	latest []byte
	offset int64 // of latest
	place  Place // of latest
}

// NewPlaceReader returns a reader of the same bytes as in.
func NewPlaceReader(in io.Reader) *PlaceReader { return &PlaceReader{in: in, place: firstPlace} }

func (r *PlaceReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	if n > 0 {
		r.offset, r.place = r.offset+int64(len(r.latest)), r.place.after(r.latest)
		r.latest = append(r.latest[:0], p[:n]...)
	}
	return n, err
}

// Place returns the place of an offset that lies in the latest read, or at its end.
func (r *PlaceReader) Place(offset int64) Place {
	return r.place.after(r.latest[:min(max(offset-r.offset, 0), int64(len(r.latest)))])
}
