//go:build llama

package server_test

import (
	"testing"

	"github.com/tokenjig/tokenjig/internal/llamatest"
)

func TestToolLoopsInProcess(t *testing.T) {
	path, trained := llamatest.Real(t)
	toolLoops(t, path, trained)
}
