// Package llamacpp runs a GGUF model in process, through cgo and libllama. It
// needs the build tag "llama"; without it, Open says how to get that build.
package llamacpp

// Options configures Open; package model documents the fields.
type Options struct {
	Threads, Context, Sequences int
	ReusePrompts                bool
}
