package graph

import "github.com/tokenjig/tokenjig/internal/script"

// Turn is a model's turn in an envelope: a script, and what goes into its holes.
type Turn struct {
	Spec   script.Spec
	Script *script.Script // of Spec, for generation
	Reader *script.Script // of Spec, for any spelling
	Names  []string       // sorted
	Tools  []Tool         // by Names
	Answer *Graph
	// ReasoningTokens, if not zero, bounds a reasoning block.
	ReasoningTokens int
}

// Tool is the arguments of one tool. Some object satisfies Graph, and only objects are written.
type Tool struct {
	Graph *Graph
	// Shortest returns about how many bytes the arguments need.
	Shortest func() int
}
