//go:build llama

package llamacpp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model/internal/chat"
	"github.com/tokenjig/tokenjig/decoder/model/internal/fault"
	"github.com/tokenjig/tokenjig/tokenizer"
)

const (
	// maxSequences is llama.cpp's own limit.
	maxSequences = 256
	// maxThreads is ggml's own limit.
	maxThreads = 512
	// maxContext keeps the cache of all sequences within llama.cpp's 32-bit sizes.
	maxContext = 1 << 22
)

// Model is a loaded model. Its queries take turns.
type Model struct {
	id, template string
	context      int
	tokenizer    *tokenizer.Tokenizer
	preparer     *chat.Preparer
	renderer     *renderer

	// mu is held for reading while the library is in use, and for writing by Close.
	mu      sync.RWMutex
	library *library // nil once closed
	jobs    chan func()
	cache   cache // belongs to the worker
}

// Open loads a GGUF file.
func Open(path string, opts Options) (*Model, error) {
	opts.Threads = cmp.Or(opts.Threads, min(runtime.GOMAXPROCS(0), 8))
	opts.Context, opts.Sequences = cmp.Or(opts.Context, 4096), cmp.Or(opts.Sequences, 4)
	if opts.Threads > maxThreads || opts.Sequences > maxSequences || opts.Context > maxContext {
		return nil, fmt.Errorf("%w: the limits are %d threads, %d sequences and a context of %d", fault.ErrOptions, maxThreads, maxSequences, maxContext)
	}
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%w: %w", fault.ErrOptions, err)
	}
	l, err := load(path, opts)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(path)
	t, err := l.tokenizer(name)
	if err != nil {
		l.free()
		return nil, err
	}
	begin, end := l.ends()
	m := &Model{
		id: l.id(name), template: l.template(), context: opts.Context, tokenizer: t,
		preparer: chat.NewPreparer(l.template(), t),
		renderer: newRenderer(l.template(), t.Spelling(begin), t.Spelling(end)),
		library:  l, jobs: make(chan func()),
		cache: cache{slots: make([]slot, opts.Sequences), anyPrefix: opts.ReusePrompts},
	}
	go m.work()
	return m, nil
}

// work stays on one thread, as OpenMP starts a pool for each thread that calls it.
func (m *Model) work() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for job := range m.jobs {
		job()
	}
}

// ID holds the file's name, and the model's number of parameters and size in bytes.
func (m *Model) ID() string { return m.id }

// Tokenizer is the model's vocabulary.
func (m *Model) Tokenizer() *tokenizer.Tokenizer { return m.tokenizer }

// ChatTemplate is the Jinja source in the file.
func (m *Model) ChatTemplate() string { return m.template }

// Close waits for the calls in progress and frees the model.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.library != nil {
		close(m.jobs)
		m.library.free()
		m.library = nil
	}
	return nil
}

var errClosed = fmt.Errorf("%w: the model is closed", fault.ErrBackend)

// Prompt renders and encodes a conversation.
func (m *Model) Prompt(_ context.Context, messages []decoder.Message, tools []json.RawMessage) ([]int32, error) {
	conversation, err := m.preparer.Prepare(messages, tools)
	if err != nil {
		return nil, err
	}
	text, err := m.renderer.render(conversation.Input)
	if err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.library == nil {
		return nil, errClosed
	}
	hasBegin := m.renderer.begin != "" && strings.HasPrefix(text, m.renderer.begin)
	var ids []int32
	for i, piece := range conversation.Pieces(text) {
		ids = append(ids, m.library.tokenize(piece, i == 0 && !hasBegin)...)
	}
	return ids, nil
}

// Logits returns a full row, evaluating only what the KV cache lacks.
func (m *Model) Logits(ctx context.Context, q decoder.Query) (row decoder.Row, err error) {
	if err := fault.CheckTokens(q.Tokens, m.tokenizer.Size(), m.context); err != nil {
		return row, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.library == nil {
		return row, errClosed
	}
	done := make(chan struct{})
	job := func() {
		defer close(done)
		row.Logits, err = m.evaluate(ctx, q)
	}
	select {
	case m.jobs <- job:
		<-done
		return row, err
	case <-ctx.Done():
		return row, ctx.Err()
	}
}

func (m *Model) evaluate(ctx context.Context, q decoder.Query) ([]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p := m.library.prepare(m.cache.plan(q.Tokens, q.PromptLen))
	m.cache.apply(p, q.PromptLen)
	s := &m.cache.slots[p.to]
	for {
		batch := s.next(q.Tokens)
		if err := m.library.decode(batch, len(s.tokens), p.to); err != nil {
			*s = slot{} // its next plan clears whatever was left
			return nil, err
		}
		if s.add(batch); len(s.tokens) == len(q.Tokens) {
			return m.library.logits()
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
}
