// Repeating a fault from its tokens alone, and cutting those down.

package fuzz

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// examine returns the fault of this kind that tokens show, or nil. The two kinds of being stuck count as one.
func (p *prober) examine(kind Kind, tokens []int32, budget, effort int) *Finding {
	if slices.ContainsFunc(tokens, func(id int32) bool { return id < 0 || int(id) >= p.lexicon.Size() }) {
		return nil
	}
	f := p.attempt(func() {
		c := p.begin(budget)
		switch last := len(tokens) - 1; {
		case c == nil:
			if kind == Budget && last < 0 {
				p.checkFit(budget)
			}
		case kind == Refused:
			if !p.follow(c, tokens) || !p.mayEnd(c) {
				p.checkRefusal(tokens)
			}
		case kind == Disagreement || kind == Failure:
			if p.skip(c, tokens[:max(last, 0)]) {
				p.examineLast(c, tokens[max(last, 0):], kind == Failure, effort)
			}
		case kind == Invalid || kind == RepeatedKey:
			if p.skip(c, tokens) {
				if p.fill(c); p.mayEnd(c) {
					p.judge(c)
				}
			}
		case !p.skip(c, tokens):
		case budget > 0:
			p.checkBudget(c)
			p.fill(c)
			p.checkBudgetedMask(c)
		default:
			p.finish(c, effort)
		}
	})
	if f == nil || f.Kind != kind && (!f.Kind.stuck() || !kind.stuck()) {
		return nil
	}
	return f
}

// examineLast offers c the last token, if there is one, and goes on to the end if asked to.
func (p *prober) examineLast(c *cursor, last []int32, goOn bool, effort int) {
	p.fill(c)
	for _, id := range last {
		p.compare(c, id)
	}
	if goOn && p.follow(c, last) && c.budget == 0 {
		p.finish(c, effort)
	}
}

// checkFit fails if no document fits a budget.
func (p *prober) checkFit(budget int) {
	if p.begin(budget) != nil {
		return
	}
	c := p.begin(0)
	rest := p.completion(c)
	s := p.segment(c.State(), rest, longestTokens)
	least := 1 + sort.Search(len(rest), func(n int) bool { return p.begin(n+1) != nil })
	f := Finding{Kind: Budget, Detail: fmt.Sprintf("no document fits the budget; the shortest found, %s, takes %d tokens", excerpt(string(rest)), least)}
	if s.missing > 0 {
		f.Detail, f.Reach, f.Missing = "a budget cannot be planned, as the shortest document cannot be written", string(rest[:s.written]), string(s.gap)
		p.locate(&f, rest, s.written)
	}
	fail(&cursor{budget: budget}, f)
}

// Bounds on the work of shrinking: in tokens replayed, and in what a search counts as.
const (
	shrinkWork = 400_000
	searchWork = 4_000
)

// shrink returns a fault like f with fewer tokens. It returns nil if a thorough search clears a suspicion.
func (p *prober) shrink(f *Finding) *Finding {
	first := p.examine(f.Kind, f.Tokens, f.Budget, thoroughSearch)
	if first == nil && f.Unproved {
		return nil
	} else if first == nil {
		return f // it does not repeat, which makes it no less of a fault
	}
	s := shrinker{prober: p, best: first}
	if f.Kind.stuck() && f.Budget == 0 { // once stuck, always stuck
		tokens := first.Tokens
		if !s.try(nil) {
			sort.Search(len(tokens), func(n int) bool { return s.try(tokens[:n]) })
		}
	}
	for s.pass() {
	}
	if f.Kind == Invalid || f.Kind == RepeatedKey || f.Kind == Refused {
		s.recut()
	}
	if s.best.Unproved && s.best != first {
		if s.best = p.examine(f.Kind, s.best.Tokens, f.Budget, thoroughSearch); s.best == nil {
			return first
		}
	}
	return s.best
}

type shrinker struct {
	*prober
	best *Finding
	work int
}

// try makes tokens the best so far, if they show the fault.
func (s *shrinker) try(tokens []int32) bool {
	f := s.examine(s.best.Kind, tokens, s.best.Budget, quickSearch)
	if s.work += 1 + len(tokens); f != nil && f.Kind.stuck() || s.best.Budget > 0 {
		s.work += searchWork
	}
	if f == nil || len(f.Tokens) >= len(s.best.Tokens) {
		return false
	}
	s.best = f
	return true
}

// recut shrinks a whole document in the smallest tokens, as those that span
// syntax cannot go alone, and then joins them again.
func (s *shrinker) recut() {
	before := s.best
	cut := func(how cut) bool {
		tokens := s.segment(s.start.State(), s.lexicon.spell(s.best.Tokens), how).tokens
		f := s.examine(before.Kind, tokens, before.Budget, quickSearch)
		s.best = cmp.Or(f, s.best)
		return f != nil
	}
	for again := cut(shortestTokens); again; {
		again = s.pass()
	}
	if cut(longestTokens); len(s.lexicon.spell(s.best.Tokens)) == len(s.lexicon.spell(before.Tokens)) {
		s.best = before
	}
}

// pass removes runs of tokens, the longest first, and reports whether it removed any.
func (s *shrinker) pass() (shrunk bool) {
	const everyLength = 32
	for length := len(s.best.Tokens); length > 0; length -= max(1, (length-everyLength)/2) {
		for at := 0; at+length <= len(s.best.Tokens) && s.work < shrinkWork; {
			if tokens := s.best.Tokens; s.try(slices.Concat(tokens[:at], tokens[at+length:])) {
				shrunk = true
			} else {
				at += max(1, length/everyLength)
			}
		}
	}
	return shrunk
}
