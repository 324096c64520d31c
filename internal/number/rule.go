package number

// Between two neighbouring constants, bounds and lists say the same of every
// number. What remains of the formula there is a rule about divisibility.

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/decimal"
)

// comb is the multiples of step that are no multiple of anything in avoid. A
// zero step stands for all numbers.
type comb struct {
	step  decimal.Decimal
	avoid []decimal.Decimal
}

// rule lists the members of a gap as unions of combs, by how they are spelled.
type rule struct {
	whole    []comb
	fraction []comb
	periodic bool // membership depends on a remainder
	key      [16]byte
}

var noMembers = newRule(nil, nil)

func newRule(whole, fraction []comb) *rule {
	r := &rule{whole: whole, fraction: fraction}
	text := make([]byte, 0, 64)
	describe := func(combs []comb, plainStep decimal.Decimal) {
		for _, c := range combs {
			r.periodic = r.periodic || c.step != plainStep || len(c.avoid) > 0
			text = c.step.AppendCompact(append(text, '|'))
			for _, m := range c.avoid {
				text = m.AppendCompact(append(text, '!'))
			}
		}
		text = append(text, ';')
	}
	describe(whole, one)
	describe(fraction, decimal.Decimal{})
	r.key = digest(text)
	return r
}

func (r *rule) empty() bool { return len(r.whole)+len(r.fraction) == 0 }

// agrees reports whether the rule would give the verdicts of p.
func (r *rule) agrees(p point) bool {
	holds := func(c comb) bool { return c.holds(p.at) }
	return slices.ContainsFunc(r.whole, holds) == p.whole && slices.ContainsFunc(r.fraction, holds) == p.fraction
}

func (c comb) holds(d decimal.Decimal) bool {
	return (c.step.Sign() == 0 || d.MultipleOf(c.step)) && !c.avoids(d)
}

func (c comb) avoids(d decimal.Decimal) bool { return slices.ContainsFunc(c.avoid, d.MultipleOf) }

// span is the numbers from low up to, but without, high.
type span struct {
	low, high decimal.Decimal
	open      bool // without low too
}

// least returns the least member in s that has at most so many decimal places.
func (c comb) least(s span, places int) (decimal.Decimal, bool) {
	step := decimal.Pow10(int64(-places))
	if c.step.Sign() != 0 {
		step = decimal.LCM(step, c.step)
	}
	if c.avoids(step) {
		return decimal.Decimal{}, false
	}
	d := s.low
	if s.open || !d.MultipleOf(step) {
		d = d.NextMultiple(step)
	}
	// This ends soon: step × t is a member whenever t is coprime to all that is avoided.
	for ; d.Cmp(s.high) < 0; d = d.NextMultiple(step) {
		if !c.avoids(d) {
			return d, true
		}
	}
	return d, false
}

// placesOf returns the number of decimal places that d needs.
func placesOf(d decimal.Decimal) int { return int(max(0, -d.Exponent())) }
