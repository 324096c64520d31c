package number

// Formulas are evaluated with three truth values, so that the same walk judges
// one number and finds what is still open about a range of them.

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/decimal"
)

// verdict is true, false, or open until the atom named in it is decided.
type verdict struct {
	holds bool
	open  *Set
}

// memoSize is the tree size from which a node's verdict is remembered. Nested
// oneOf shares subformulas, so a plain walk could take exponential time.
const memoSize = 256

type evaluator struct {
	steps int
	memo  map[*Set]verdict
	found int // where listed last found a value
}

func (e *evaluator) evaluate(s *Set, atom func(*Set) verdict) verdict {
	clear(e.memo)
	return e.walk(s, atom)
}

func (e *evaluator) walk(s *Set, atom func(*Set) verdict) verdict {
	e.steps++
	switch {
	case s.op > opNot:
		return atom(s)
	case s.op == opNot:
		v := e.walk(s.args[0], atom)
		v.holds = !v.holds
		return v
	case s.size < memoSize:
		return e.connect(s, atom)
	}
	v, ok := e.memo[s]
	if !ok {
		v = e.connect(s, atom)
		if e.memo == nil {
			e.memo = map[*Set]verdict{}
		}
		e.memo[s] = v
	}
	return v
}

func (e *evaluator) connect(s *Set, atom func(*Set) verdict) verdict {
	result := verdict{holds: s.op == opAnd}
	for _, arg := range s.args {
		switch v := e.walk(arg, atom); {
		case v.open != nil:
			result.open = v.open
		case v.holds != result.holds:
			return v
		}
	}
	return result
}

// contains judges one number, with Integers read as false if asFraction is set.
func (e *evaluator) contains(s *Set, d decimal.Decimal, asFraction bool) bool {
	return e.evaluate(s, func(atom *Set) verdict {
		var holds bool
		switch atom.op {
		case opAtLeast:
			holds = d.Cmp(atom.constant) >= 0
		case opAtMost:
			holds = d.Cmp(atom.constant) <= 0
		case opMultiple:
			holds = d.MultipleOf(atom.constant)
		case opIntegers:
			holds = !asFraction && d.IsInteger()
		default:
			holds = e.listed(atom.values, d)
		}
		return verdict{holds: holds}
	}).holds
}

// listed reports whether d is among the sorted values. The analysis asks about
// them in order, so the neighbours of the last one found are tried first.
func (e *evaluator) listed(values []decimal.Decimal, d decimal.Decimal) bool {
	for _, i := range [...]int{e.found + 1, e.found, e.found - 1} {
		if i >= 0 && i < len(values) && values[i] == d {
			e.found = i
			return true
		}
	}
	i, ok := slices.BinarySearchFunc(values, d, decimal.Decimal.Cmp)
	if ok {
		e.found = i
	}
	return ok
}
