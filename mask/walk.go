// Filling a mask: a walk of the vocabulary's trie beside the machine. It tries
// only the bytes that the state can take, and takes whole regions from the cache.

package mask

import (
	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/internal/machine"
)

type walker struct {
	*Engine
	dst bitset.Set
}

// fewTokens is the size of a subtree that is quicker to walk than to look up.
const fewTokens = 3

// fill overwrites dst with the tokens that s can take. Memo may spare it some work.
func (e *Engine) fill(dst bitset.Set, s *machine.State, memo *closerMemo) {
	w := walker{e, dst}
	if s.Leaf() == machine.TextLeaf && s.BetweenCharacters() {
		at, literal := s.Base()
		e.strings.Fill(dst, at, literal)
		w.addClosers(s, memo)
		if s.OnWords() {
			w.mendWords(0, s)
		}
	} else if at := s.FreeText(); at != nil {
		w.fillFree(s, at)
	} else if !w.fillBare(s) {
		clear(dst)
		w.visit(0, s)
	}
	for _, twin := range e.twins {
		if dst.Has(int(twin.original)) {
			dst.Add(int(twin.id))
		} else {
			dst.Remove(int(twin.id))
		}
	}
}

// visit allows the tokens below a node whose bytes so far have led to s.
func (w *walker) visit(at int32, s *machine.State) {
	n := &w.tokens.nodes[at]
	if n.children == 0 {
		return
	}
	kind := s.Leaf()
	if kind == machine.NoLeaf || n.end-n.first <= fewTokens {
		next := s.Next()
		w.descend(at, s, &next)
		return
	}
	r := w.region(at, s, kind)
	dst := w.dst
	for _, p := range r.inside {
		dst[p.word] |= p.bits
	}
	if after := s.AfterLeaf(); r.follow.Meets(&after) {
		for i := range r.exits {
			if x := &r.exits[i]; x.follow.Meets(&after) {
				w.leave(x, *s, x.follow.And(after))
			}
		}
	}
	if kind == machine.TextLeaf && s.OnWords() {
		w.mendWords(at, s)
	}
}

func (w *walker) descend(at int32, s *machine.State, among *machine.ByteSet) {
	for child, b := range w.tokens.children(at, among) {
		w.enter(child, b, s)
	}
}

// enter is apart from its loop so that the copied state stays on the stack.
func (w *walker) enter(child int32, b byte, s *machine.State) {
	if next := *s; next.Step(b) {
		w.allow(child)
		w.visit(child, &next)
	}
}

func (w *walker) leave(x *exit, s machine.State, among machine.ByteSet) {
	if s.Feed(x.path) {
		w.descend(x.node, &s, &among)
	}
}

func (w *walker) allow(at int32) {
	if id := w.tokens.nodes[at].id; id >= 0 {
		w.dst.Add(int(id))
	}
}

// mendWords corrects what a string's base language says of the tokens that
// follow a listed word. For all others it is right.
func (w *walker) mendWords(at int32, s *machine.State) {
	along := s.AlongWords()
	for child, b := range w.tokens.children(at, &along) {
		w.mend(child, b, s)
	}
}

func (w *walker) mend(child int32, b byte, s *machine.State) {
	next := *s
	ok, closed := next.Step(b), s.Leaves(b)
	if !ok || closed {
		for _, id := range w.tokens.below(child) {
			w.dst.Remove(int(id))
		}
	}
	switch {
	case !ok:
	case closed || next.Leaf() != machine.TextLeaf:
		w.allow(child)
		w.visit(child, &next)
	case next.OnWords():
		w.allow(child)
		w.mendWords(child, &next)
	}
}
