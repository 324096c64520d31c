// One cache for the whole process. Everything here is immutable and named by a
// hash of its content, so the cache only saves work: when it is full it is
// emptied, and what callers still hold forgets its transitions and goes on.

package regex

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/tokenjig/tokenjig/internal/limit"
)

// hash is a truncated SHA-256, so that a hostile schema cannot make its states
// pass for another's.
type hash [16]byte

func (h hash) compare(o hash) int { return bytes.Compare(h[:], o[:]) }

// message is the input of a hash. It starts with a tag for the type of thing named.
type message []byte

const (
	tagClass byte = iota
	tagExpr
	tagRest
	tagTerm
	tagPartition
	tagState
	tagPattern
	tagCursor
)

func (m message) hash(h hash) message { return append(m, h[:]...) }
func (m message) int(n int64) message { return binary.AppendVarint(m, n) }

func (m message) sum() hash {
	full := sha256.Sum256(m)
	return hash(full[:len(hash{})])
}

// forgetter is a value that links to others only to save work.
type forgetter interface{ forget() }

type store struct {
	mu     sync.Mutex
	values map[hash]any
	linked []forgetter
	bytes  int
}

var cache = store{values: map[hash]any{}}

// entryBytes is the cost of a slot in store.values.
const entryBytes = 64

func lookup[T any](h hash) *T {
	cache.mu.Lock()
	v, _ := cache.values[h].(*T)
	cache.mu.Unlock()
	return v
}

// intern returns the cached value named h, which is v unless another goroutine was first.
func intern[T any](h hash, v *T, size int) *T {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if old, ok := cache.values[h].(*T); ok {
		return old
	}
	cache.reserve(size + entryBytes)
	cache.values[h] = v
	return v
}

// track records that f now holds links, which must go when the cache is emptied.
func track(f forgetter, size int) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	cache.reserve(size + entryBytes/2)
	cache.linked = append(cache.linked, f)
}

func (s *store) reserve(size int) {
	if s.bytes+size > limit.Default.PatternCacheBytes {
		s.empty()
	}
	s.bytes += size
}

func (s *store) empty() {
	for _, f := range s.linked {
		f.forget()
	}
	s.values, s.linked, s.bytes = map[hash]any{}, nil, 0
}

// work meters one question. A step is about 50 ns or 16 bytes.
type work struct{ steps int }

// nodeSteps is the price of hashing and allocating one node.
const nodeSteps = 16

func (w *work) spend(steps int) {
	if w.steps += steps; w.steps > limit.Default.PatternSteps {
		limit.Exceed("steps of work on a pattern", limit.Default.PatternSteps)
	}
}

// Each character of a text may cause some work free of charge, so that length
// alone never meets the limit. Writing keeps its states in order to backtrack,
// so its allowance stays below the price of a new one.
const (
	stepsPerCharRead    = 1024
	stepsPerCharWritten = 2 * nodeSteps
)

func (w *work) refund(steps int) { w.steps = max(w.steps-steps, 0) }
