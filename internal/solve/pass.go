// Passes over a residual formula. Each visits a shared term once, by stamping
// it, so a callback must not start another pass.

package solve

// substitute replaces each atom of f.
func (s *Solver) substitute(f Formula, replace func(atom Formula) Formula) Formula {
	s.pass++
	return s.substituted(f, replace)
}

func (s *Solver) substituted(f Formula, replace func(Formula) Formula) Formula {
	if f.isConstant() {
		return f
	}
	if f.visited != s.pass {
		s.spend(1)
		result := Formula{term: f.term}
		if f.op != opAnd {
			result = replace(result)
		} else {
			var room [8]Formula
			args, changed := room[:0], false
			for _, a := range f.args {
				b := s.substituted(a, replace)
				args, changed = append(args, b), changed || a != b
				if b == never {
					break
				}
			}
			if changed {
				result = s.and(args...)
			}
		}
		f.visited, f.replaced = s.pass, result
	}
	return f.replaced.flip(f.negated)
}

// evaluate returns the truth of f, given that of its atoms.
func (s *Solver) evaluate(f Formula, truth func(atom *term) bool) bool {
	s.pass++
	return s.evaluated(f, truth)
}

func (s *Solver) evaluated(f Formula, truth func(*term) bool) bool {
	if f.isConstant() {
		return !f.negated
	}
	if f.visited != s.pass {
		s.spend(1)
		result := f.op == opAnd || truth(f.term)
		for i := 0; f.op == opAnd && result && i < len(f.args); i++ {
			result = s.evaluated(f.args[i], truth)
		}
		f.visited, f.truth = s.pass, result
	}
	return f.truth != f.negated
}

// atoms lists the atoms of one kind in f, in order of appearance.
func (s *Solver) atoms(f Formula, kind op) []*term {
	s.pass++
	return s.appendAtoms(nil, f.term, kind)
}

func (s *Solver) appendAtoms(found []*term, t *term, kind op) []*term {
	if t == always.term || t.visited == s.pass {
		return found
	}
	s.spend(1)
	t.visited = s.pass
	if t.op == kind {
		return append(found, t)
	}
	if t.op == opAnd {
		for _, a := range t.args {
			found = s.appendAtoms(found, a.term, kind)
		}
	}
	return found
}

// alternatives splits f into formulas whose union it is, if that takes no
// multiplying out: f is an "or", or a conjunction with a single "or" in it.
func (s *Solver) alternatives(f Formula) []Formula {
	conjuncts, at := f.conjuncts(), -1
	for i, c := range conjuncts {
		if c.isOr() {
			if at >= 0 {
				return nil
			}
			at = i
		}
	}
	if at < 0 {
		return nil
	}
	return s.distribute(conjuncts, at)
}

// distribute multiplies the conjuncts into the "or" among them that stands at i.
func (s *Solver) distribute(conjuncts []Formula, i int) []Formula {
	scratch := append([]Formula(nil), conjuncts...)
	branches := make([]Formula, len(conjuncts[i].args))
	for j, a := range conjuncts[i].args {
		scratch[i] = a.not()
		branches[j] = s.and(scratch...)
	}
	return branches
}
