package decoder

import (
	"errors"
	"fmt"

	"github.com/tokenjig/tokenjig/decoder/sample"
)

// Errors to match with errors.Is, beside those of packages mask and sample.
var (
	// ErrInvalid means that a policy or a request is refused before any token.
	// The error is a *FieldError.
	ErrInvalid = errors.New("invalid policy or request")
	// ErrEmptySupport means that the grammar, the vocabulary, the filter, the row
	// and the processors between them leave no token.
	ErrEmptySupport = sample.ErrEmptySupport
	// ErrModel means that the model failed or gave a broken row. Only such
	// errors are retried.
	ErrModel = errors.New("model failed")
	// ErrUnseen means that a partial row lists too little to decide on.
	ErrUnseen = errors.New("partial row leaves too much unseen")
	// ErrMismatch means that a record does not fit its step. The error is a *FieldError.
	ErrMismatch = errors.New("record does not match")
	// ErrNoCandidate means that best-of-n has no output to choose from.
	ErrNoCandidate = errors.New("no candidate is complete and passes the filter")
)

// FieldError names the field of a policy, request or record that is wrong.
type FieldError struct {
	// Err is ErrInvalid or ErrMismatch.
	Err error
	// Field is a path such as "split.enum[0]", or empty for the whole.
	Field  string
	Reason string
}

func (e *FieldError) Error() string {
	if e.Field == "" {
		return fmt.Sprintf("%v: %s", e.Err, e.Reason)
	}
	return fmt.Sprintf("%v: %s: %s", e.Err, e.Field, e.Reason)
}

// Unwrap returns Err.
func (e *FieldError) Unwrap() error { return e.Err }

func invalid(field, format string, args ...any) error {
	return &FieldError{ErrInvalid, field, fmt.Sprintf(format, args...)}
}
