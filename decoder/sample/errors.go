package sample

import (
	"errors"
	"fmt"
)

// Every error of this package matches one of these through errors.Is.
var (
	// ErrBadLogit means that the row holds NaN or +Inf. The error is a *LogitError.
	ErrBadLogit = errors.New("bad logit")
	// ErrShortRow means that the row does not cover the vocabulary or the mask.
	ErrShortRow = errors.New("logit row is too short")
	// ErrEmptySupport means that the mask, the row and the processors leave no token.
	ErrEmptySupport = errors.New("empty support")
	// ErrInvalid means that a parameter or a token id is out of range.
	ErrInvalid = errors.New("invalid sampling parameter")
)

// LogitError names the first logit of a row that is NaN or +Inf.
type LogitError struct {
	ID    int32
	Value float32
}

func (e *LogitError) Error() string {
	return fmt.Sprintf("%v: token %d has %v", ErrBadLogit, e.ID, e.Value)
}

// Unwrap returns ErrBadLogit.
func (e *LogitError) Unwrap() error { return ErrBadLogit }

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
