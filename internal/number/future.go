package number

// Prefixes share a state if their futures have the same description. It tells
// what lies in each block relative to the prefix, and mentions neither the sign
// nor the digits so far, so it holds across sets too.

import (
	"encoding/binary"

	"github.com/tokenjig/tokenjig/internal/decimal"
)

// maxDescribedPoints bounds the work for one description. A prefix of more
// constants than this seldom has a twin, and is described by its own text.
const maxDescribedPoints = 8

// future is a description being written, as a series of tagged fields.
type future struct {
	text      []byte
	points    int
	periodic  bool // some rule looks at the remainder
	fractions bool // a fraction may come, so the digits left matter in every block
}

func (f *future) number(tag byte, n int) {
	f.text = binary.AppendVarint(append(f.text, tag), int64(n))
}

func (f *future) digits(tag byte, digits string) {
	f.number(tag, len(digits))
	f.text = append(f.text, digits...)
}

func (f *future) decimal(tag byte, d decimal.Decimal) {
	f.digits(tag, d.Digits())
	f.number(tag, int(d.Exponent()))
}

func (f *future) rule(r *rule) {
	f.text = append(append(f.text, 'r'), r.key[:]...)
	f.periodic = f.periodic || r.periodic
	f.fractions = f.fractions || len(r.fraction) > 0
}

// point describes p by its digits below 10^unit, which are those yet to be written.
func (f *future) point(p point, unit int) {
	f.points++
	digits := p.at.Digits()
	written := min(max(int(p.at.Magnitude())-unit, 0), len(digits))
	f.decimal('p', decimal.New(false, digits[written:], p.at.Exponent()-int64(unit)))
	if p.whole {
		f.text = append(f.text, 'w')
	}
	if p.fraction {
		f.text = append(f.text, 'f')
		f.fractions = true
	}
	f.rule(p.after)
}

// describe appends to dst a text that determines what may follow p.
func (a *automaton) describe(dst []byte, p prefix) []byte {
	f := future{text: dst}
	if p.syntax == atZero {
		f.number('s', int(atWhole)) // the blocks tell that no digit follows
	} else {
		f.number('s', int(p.syntax))
	}
	if p.syntax >= atE {
		f.number('e', p.exponent)
		return f.text
	}
	if a.takesExponent {
		f.text = append(f.text, 'x')
	}
	if p.digits == "" || !a.describeBlocks(&f, p) {
		f.text = append(append(f.text, 'k'), a.key[:]...)
		if p.negative {
			f.text = append(f.text, '-')
		}
		f.digits('t', p.digits)
		f.number('.', p.places)
		return f.text
	}
	if f.fractions {
		f.number('l', a.maxDigits-len(p.digits))
	}
	// Once a digit lies beyond the places of every divisor, nothing is a multiple.
	if value := p.value(0); f.periodic && placesOf(value) <= a.periodPlaces {
		f.decimal('m', a.period)
		f.decimal('%', value.Mod(a.period))
		f.number('.', min(p.places, a.periodPlaces))
	}
	return f.text
}

// describeBlocks writes the blocks of p, with those that follow one rule as one
// run. It reports false if they hold too many points.
func (l *line) describeBlocks(f *future, p prefix) bool {
	h := l.halfOf(p)
	var run *rule // of the run that is open
	_, most := l.extraDigits(p)
	for extra := 0; extra <= most; extra++ {
		low, unit := p.value(extra), extra-p.places
		i := h.locate(low)
		onEdge := h[i].at == low && !h[i].smooth
		if !onEdge && (i+1 == len(h) || !inBlock(h[i+1].at, low, unit)) {
			if run == nil || run.key != h[i].after.key {
				run = h[i].after
				f.number('b', extra)
				f.rule(run)
			}
			if i+1 == len(h) {
				break
			}
			extra = max(extra, int(h[i+1].at.Magnitude())-len(p.digits)-1)
			continue
		}
		run = nil
		f.number('B', extra)
		if onEdge {
			f.point(h[i], unit)
		} else {
			f.rule(h[i].after)
		}
		for i++; i < len(h) && inBlock(h[i].at, low, unit); i++ {
			if f.point(h[i], unit); f.points > maxDescribedPoints {
				return false
			}
		}
	}
	if run == nil || !run.empty() {
		f.number('z', most)
	}
	return true
}

// inBlock reports whether d, cut off below 10^unit, is low.
func inBlock(d, low decimal.Decimal, unit int) bool {
	digits := d.Digits()
	kept := min(max(int(d.Magnitude())-unit, 0), len(digits))
	return decimal.New(false, digits[:kept], d.Magnitude()-int64(kept)) == low
}
