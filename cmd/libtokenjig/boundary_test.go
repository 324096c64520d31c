//go:build cgo

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The interface itself is tested from C (testdata/misuse.c) and from Python.

func TestPanicBecomesStatus(t *testing.T) {
	const internal = 15
	assert.EqualValues(t, internal, guard(nil, func() error { panic("a bug") }))
	assert.ErrorContains(t, attempt(func() error { panic("a bug") }), "internal error: a bug")
}

func TestSecondCallerIsRefused(t *testing.T) {
	var object exclusive
	enter := func() error {
		object.enter()
		return nil
	}
	assert.NoError(t, attempt(enter))
	assert.ErrorIs(t, attempt(enter), errBusy)
}
