//go:build !llama

package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tokenjig/tokenjig/decoder/model"
)

func TestDefaultBuildSaysHowToRunGGUF(t *testing.T) {
	_, err := model.Open(t.Context(), "model.gguf", model.Options{})
	assert.ErrorContains(t, err, "go build -tags llama")
}
