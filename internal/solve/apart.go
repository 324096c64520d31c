// Most "exactly one" lists are tagged: their branches plainly cannot overlap.
// Then an "or" says the same, and needs no negation.

package solve

import "slices"

// tagged reports whether some required key has different constants in each branch.
func (s *Solver) tagged(branches []Formula) bool {
	for _, c := range branches[0].conjuncts() {
		if c.op == opObject && !c.negated && slices.ContainsFunc(c.object.required, func(key string) bool {
			return s.apart(branches, func(branch Formula) Formula { return s.requiredValue(branch, key) })
		}) {
			return true
		}
	}
	return false
}

// requiredValue returns what a branch plainly asks of a key that it requires.
func (s *Solver) requiredValue(branch Formula, key string) Formula {
	value, required := always, false
	for _, c := range branch.conjuncts() {
		if c.op == opObject && !c.negated {
			if i, ok := slices.BinarySearch(c.object.names, key); ok {
				value = s.and(value, s.resolve(&c.object.values[i]))
			}
			required = required || c.object.requires(key)
		}
	}
	if !required {
		return always
	}
	return value
}

// apart reports whether each branch's tag is limited to a list of values, and no two lists meet.
func (s *Solver) apart(branches []Formula, tag func(Formula) Formula) bool {
	owners := map[digest]int{}
	for i, branch := range branches {
		conjuncts := tag(branch).conjuncts()
		list := slices.IndexFunc(conjuncts, func(c Formula) bool { return c.op == opEnum && !c.negated })
		if list < 0 {
			return false
		}
		for _, v := range conjuncts[list].values {
			id := s.digestOfValue(v)
			if owner, taken := owners[id]; taken && owner != i {
				return false
			}
			owners[id] = i
		}
	}
	return true
}
