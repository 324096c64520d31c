// Package mask computes which tokens of a vocabulary a grammar allows next.
//
// An [Engine] belongs to one vocabulary and is shared by all goroutines. A
// [Matcher] follows one sequence: Fill gives the mask, Accept takes a token.
// Masks depend on the grammar, the vocabulary and the tokens so far, and never
// on what the caches hold.
package mask

import (
	"sync"

	"github.com/tokenjig/tokenjig/internal/machine"
	"github.com/tokenjig/tokenjig/internal/script"
	"github.com/tokenjig/tokenjig/internal/strmask"
	"github.com/tokenjig/tokenjig/tokenizer"
)

const defaultCacheBytes = 256 << 20

// Engine holds a vocabulary's tables, and the caches that all grammars share.
// It is safe for concurrent use.
type Engine struct {
	tokenizer *tokenizer.Tokenizer
	bytes     [][]byte // by id; empty for the ids that are no text
	tokens    *trie
	twins     []twin
	everyByte bool // each byte is a token
	closers   *closers
	strings   *strmask.Index

	gaps     cache[regionKey[uint64], region]
	numbers  cache[regionKey[[16]byte], region]
	texts    cache[regionKey[machine.TextKey], region]
	endings  cache[machine.TextKey, endings]
	free     cache[*script.Node, freeText]
	escaped  cache[bareKey, []patch]
	machines machines

	bareTokens   func() map[string]*bareTokens // by the text that ends a bare key or value
	plainLengths func() []uint8                // by id
}

// twin is a token with the same bytes as an earlier one.
type twin struct{ id, original int32 }

// EngineOption changes a default of [NewEngine].
type EngineOption func(*engineOptions)

type engineOptions struct{ cacheBytes int }

// WithCacheBytes bounds the engine's caches; the default is 256 MB. A smaller
// budget costs time and never changes a mask.
func WithCacheBytes(n int) EngineOption {
	return func(o *engineOptions) { o.cacheBytes = max(n, 0) }
}

// NewEngine builds the tables for a vocabulary.
func NewEngine(t *tokenizer.Tokenizer, opts ...EngineOption) *Engine {
	o := engineOptions{cacheBytes: defaultCacheBytes}
	for _, opt := range opts {
		opt(&o)
	}
	e := &Engine{tokenizer: t, bytes: make([][]byte, t.Size())}
	for id := range e.bytes {
		e.bytes[id] = t.Bytes(int32(id))
	}
	for _, id := range t.EOS() {
		e.bytes[id] = nil
	}
	ids := make([]int32, 0, len(e.bytes))
	for id, text := range e.bytes {
		if len(text) > 0 {
			ids = append(ids, int32(id))
		}
	}
	share := o.cacheBytes / 16
	e.tokens, e.closers, e.strings = newTrie(e.bytes, ids), newClosers(e.bytes), strmask.New(e.bytes, 8*share)
	e.gaps.budget, e.numbers.budget, e.texts.budget, e.endings.budget = share/2, share, 2*share, share/2
	e.machines.budget, e.free.budget, e.escaped.budget = 3*share, share/2, share/2
	e.bareTokens, e.plainLengths = sync.OnceValue(e.findBareTokens), sync.OnceValue(e.countPlainLengths)
	e.everyByte = true
	for b := range 256 {
		at := e.tokens.child(0, byte(b))
		e.everyByte = e.everyByte && at >= 0 && e.tokens.nodes[at].id >= 0
	}
	for at, n := range e.tokens.nodes {
		if n.id >= 0 {
			for _, id := range e.tokens.here(int32(at))[1:] {
				e.twins = append(e.twins, twin{id, n.id})
			}
		}
	}
	return e
}

// Tokenizer returns the engine's vocabulary.
func (e *Engine) Tokenizer() *tokenizer.Tokenizer { return e.tokenizer }

// CacheBytes estimates the memory that the caches hold now.
func (e *Engine) CacheBytes() int {
	return e.strings.CacheBytes() + e.gaps.size() + e.numbers.size() + e.texts.size() + e.endings.size() +
		e.free.size() + e.escaped.size() + e.machines.size()
}
