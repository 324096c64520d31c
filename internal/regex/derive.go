// Brzozowski derivatives: the derivative of a term by a character is the term
// for what may follow it. They are taken on demand and remembered, which makes
// the terms the states of a lazy DFA.

package regex

import "sync/atomic"

// place is what assertions need to know of the text so far. A nil place is past
// the start and serves terms without lookbehind.
type place struct {
	start    bool
	looks    []*expr
	trackers []*term // by look
	derived  map[*term]*term
}

// compile returns the term of the texts that hold a match of x.
func (w *work) compile(x *expr) *term {
	if !x.anchored() {
		x = concat(anyText, x)
	}
	at := &place{start: true, looks: w.lookbehinds(nil, x)}
	for _, body := range at.looks {
		at.trackers = append(at.trackers, w.compile(concat(body, endExpr)))
	}
	return w.settle(w.open(w.push(x, matched), at), at)
}

// settle attaches to t the trackers that it still needs.
func (w *work) settle(t *term, at *place) *term {
	if !t.behind {
		return t
	}
	return w.compound(kindBehind, at.looks, append([]*term{t}, at.trackers...)...)
}

// open turns a rest into a term by finding every step that can come first.
func (w *work) open(k *rest, at *place) *term {
	if k == matched {
		return allTerm
	}
	if at != nil && (at.start || k.behind) {
		return w.openAt(k, at)
	}
	t := k.opened.Load()
	if t == nil {
		t = w.openAt(k, nil)
		k.opened.Store(t)
		track(k, 0)
	}
	return t
}

func (w *work) openAt(k *rest, at *place) *term {
	steps := make([]*term, 0, 8)
	guard := allTerm
	for ; k != matched && guard != noneTerm; k = k.next {
		steps = w.firstRepeat(steps, guard, k.body, k.min, k.max, k.next, at)
		if k.min > 0 {
			guard = w.and(guard, w.passes(k.body, at))
		}
	}
	return w.or(append(steps, guard)...)
}

// first appends, under guard, the steps that start a non-empty match of x followed by k.
func (w *work) first(steps []*term, guard *term, x *expr, k *rest, at *place) []*term {
	w.spend(1)
	for ; x.op == opConcat && guard != noneTerm; x = x.subs[1] {
		head := x.subs[0]
		if head.op <= opRepeat {
			steps = w.first(steps, guard, head, w.push(x.subs[1], k), at)
		}
		guard = w.and(guard, w.passes(head, at))
	}
	switch {
	case guard == noneTerm || guard == endTerm:
	case x.op == opClass:
		steps = append(steps, w.guarded(guard, w.step(x.class, k)))
	case x.op == opRepeat:
		steps = w.firstRepeat(steps, guard, x.subs[0], x.min, x.max, k, at)
	case x.op == opAlt:
		for _, sub := range x.subs {
			steps = w.first(steps, guard, sub, k, at)
		}
	}
	return steps
}

func (w *work) firstRepeat(steps []*term, guard *term, body *expr, lo, hi int64, k *rest, at *place) []*term {
	steps = w.first(steps, guard, body, w.pushRepeat(body, max(lo-1, 0), minus(hi, 1), k), at)
	if lo > 1 && body.empty != neverEmpty {
		// Where the body matches nothing, the required rounds can be spent on the spot.
		steps = w.first(steps, w.and(guard, w.passes(body, at)), body, w.pushRepeat(body, 0, minus(hi, 1), k), at)
	}
	return steps
}

// passes returns what the remaining text must be for x to match the empty string here.
func (w *work) passes(x *expr, at *place) *term {
	if x.empty != maybeEmpty {
		return truth(x.empty == alwaysEmpty)
	}
	w.spend(1)
	switch x.op {
	case opStart:
		return truth(at != nil && at.start)
	case opEnd:
		return endTerm
	case opAhead:
		return w.open(w.push(x.subs[0], matched), at)
	case opNotAhead:
		return w.not(w.open(w.push(x.subs[0], matched), at))
	case opBehind, opNotBehind:
		w.spend(len(at.looks) / 8)
		return truth(at.trackers[indexOf(at.looks, x.subs[0])].nullable == (x.op == opBehind))
	}
	parts := make([]*term, len(x.subs))
	for i, sub := range x.subs {
		parts[i] = w.passes(sub, at)
	}
	if x.op == opAlt {
		return w.or(parts...)
	}
	return w.and(parts...)
}

// memo is what has been found out about a term.
type memo struct {
	partition *partition
	next      []atomic.Pointer[term] // by block
	skipped   atomic.Pointer[term]
	explored  atomic.Int64 // see work.reach
	endings   atomic.Pointer[endings]
	facts     facts
}

const memoBytes = 160

func (t *term) forget() { t.memo.Store(nil) }

func (w *work) memo(t *term) *memo {
	if m := t.memo.Load(); m != nil {
		return m
	}
	p := w.partition(w.classes(make([]*class, 0, 16), t))
	w.spend(nodeSteps + len(p.samples))
	m := &memo{partition: p, next: make([]atomic.Pointer[term], len(p.samples))}
	t.memo.Store(m)
	track(t, memoBytes+8*len(m.next))
	return m
}

// classes appends the classes that decide the derivatives of t.
func (w *work) classes(dst []*class, t *term) []*class {
	if t.kind == kindStep {
		return append(dst, t.class)
	}
	for _, sub := range t.subs {
		if sub.kind == kindStep {
			dst = append(dst, sub.class)
		} else {
			dst = append(dst, w.memo(sub).partition.classes...)
		}
	}
	return dst
}

// next returns the derivative of t, which stands alone, by the scalar value r.
func (w *work) next(t *term, r rune) *term {
	m := w.memo(t)
	slot := &m.next[m.partition.block(r)]
	d := slot.Load()
	if d == nil {
		d = w.derive(t, r, nil)
		slot.Store(d)
	}
	return d
}

// deriveSub is derive for a part of a term, with the cache that suits the part.
func (w *work) deriveSub(t *term, r rune, at *place) *term {
	switch {
	case len(t.subs) == 0:
		return w.derive(t, r, at)
	case !t.behind:
		return w.next(t, r)
	}
	d := at.derived[t]
	if d == nil {
		d = w.derive(t, r, at)
		at.derived[t] = d
	}
	return d
}

// derive returns the derivative of t by r; at is the place after r.
func (w *work) derive(t *term, r rune, at *place) *term {
	w.spend(1)
	switch t.kind {
	case kindNone, kindAll, kindEnd:
		return truth(t == allTerm)
	case kindStep:
		if !t.class.has(r) {
			return noneTerm
		}
		return w.open(t.rest, at)
	case kindNot:
		return w.not(w.deriveSub(t.subs[0], r, at))
	case kindGuarded:
		if !t.subs[1].class.has(r) {
			return noneTerm
		}
		return w.guarded(w.deriveSub(t.subs[0], r, at), w.derive(t.subs[1], r, at))
	case kindBehind:
		at = &place{looks: t.looks, derived: map[*term]*term{}}
		for _, tracker := range t.subs[1:] {
			at.trackers = append(at.trackers, w.next(tracker, r))
		}
		return w.settle(w.derive(t.subs[0], r, at), at)
	}
	parts := make([]*term, 0, 16)
	for _, sub := range t.subs {
		if d := w.deriveSub(sub, r, at); d != noneTerm {
			parts = append(parts, d)
		} else if t.kind == kindAnd {
			return noneTerm
		}
	}
	if t.kind == kindAnd {
		return w.and(parts...)
	}
	return w.or(parts...)
}

// skip returns the union of all derivatives of t: its members less their first character.
func (w *work) skip(t *term) *term {
	if t.kind == kindStep {
		return w.open(t.rest, nil)
	}
	m := w.memo(t)
	if s := m.skipped.Load(); s != nil {
		return s
	}
	var parts []*term
	if t.kind == kindOr {
		for _, sub := range t.subs {
			parts = append(parts, w.skip(sub))
		}
	} else {
		for _, r := range m.partition.samples {
			parts = append(parts, w.next(t, r))
		}
	}
	s := w.or(parts...)
	m.skipped.Store(s)
	return s
}
