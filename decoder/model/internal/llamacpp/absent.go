//go:build !llama

package llamacpp

import (
	"fmt"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model/internal/fault"
)

// Model has no values in this build.
type Model interface {
	decoder.ChatModel
	ChatTemplate() string
	Close() error
}

// Open always fails in this build.
func Open(path string, _ Options) (Model, error) {
	return nil, fmt.Errorf("%w: this build is pure Go and cannot run %q in process; "+
		"install llama.cpp and run `go build -tags llama ./cmd/tokenjig` (see docs/models.md), "+
		"or start `llama-server -m FILE.gguf` and pass --model http://127.0.0.1:8080", fault.ErrOptions, path)
}
