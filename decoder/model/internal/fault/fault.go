// Package fault holds the errors that the back ends share, and their one check
// of a query. Package model documents the errors.
package fault

import (
	"errors"
	"fmt"
)

// The kinds of failure.
var (
	ErrOptions  = errors.New("cannot open model")
	ErrBackend  = errors.New("model back end failed")
	ErrTooLong  = errors.New("too long for the model's context")
	ErrTemplate = errors.New("cannot apply the chat template")
)

// CheckTokens refuses a sequence that llama.cpp cannot evaluate. The context
// must keep room for the token that comes next.
func CheckTokens(tokens []int32, vocabulary, context int) error {
	if len(tokens) == 0 {
		return fmt.Errorf("%w: the model needs a prompt of at least one token", ErrBackend)
	}
	if len(tokens) >= context {
		return fmt.Errorf("%w: %d tokens fill a context of %d", ErrTooLong, len(tokens), context)
	}
	for _, id := range tokens {
		if id < 0 || int(id) >= vocabulary {
			return fmt.Errorf("%w: token %d is outside the vocabulary of %d", ErrBackend, id, vocabulary)
		}
	}
	return nil
}
