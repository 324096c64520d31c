package number

// Random formulas are checked against a model made of math/big rationals.

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/decimal"
)

type model struct {
	set   *Set
	name  string
	holds func(x *big.Rat, integers bool) bool
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func pick(r *rand.Rand, choices string) string {
	fields := strings.Fields(choices)
	return fields[r.IntN(len(fields))]
}

// randomModel never repeats an atom, so that folding cannot change the spelling.
func randomModel(r *rand.Rand, depth int, constants string, used map[string]bool) model {
	if depth > 0 {
		a, b := randomModel(r, r.IntN(depth), constants, used), randomModel(r, depth-1, constants, used)
		switch r.IntN(5) {
		case 0:
			return model{Not(b.set), "not " + b.name, func(x *big.Rat, i bool) bool { return !b.holds(x, i) }}
		case 1, 2:
			return model{Or(a.set, b.set), "(" + a.name + " or " + b.name + ")", func(x *big.Rat, i bool) bool { return a.holds(x, i) || b.holds(x, i) }}
		}
		return model{And(a.set, b.set), "(" + a.name + " and " + b.name + ")", func(x *big.Rat, i bool) bool { return a.holds(x, i) && b.holds(x, i) }}
	}
	for {
		if m := randomAtom(r, constants); !used[m.name] {
			used[m.name] = true
			return m
		}
	}
}

func randomAtom(r *rand.Rand, constants string) model {
	c := pick(r, constants)
	y := rat(c)
	switch r.IntN(6) {
	case 0:
		return model{AtLeast(num(c), false), ">=" + c, func(x *big.Rat, _ bool) bool { return x.Cmp(y) >= 0 }}
	case 1:
		return model{AtMost(num(c), false), "<=" + c, func(x *big.Rat, _ bool) bool { return x.Cmp(y) <= 0 }}
	case 2:
		return model{Integers(), "integer", func(x *big.Rat, i bool) bool { return i && x.IsInt() }}
	case 3:
		d := pick(r, constants)
		z := rat(d)
		return model{Of(num(c), num(d)), "{" + min(c, d) + "," + max(c, d) + "}", func(x *big.Rat, _ bool) bool { return x.Cmp(y) == 0 || x.Cmp(z) == 0 }}
	}
	c = pick(r, "1 2 3 7 10 0.1 0.2 0.5 1.5 2.5")
	y = rat(c)
	return model{MultipleOf(num(c)), "%" + c, func(x *big.Rat, _ bool) bool { return new(big.Rat).Quo(x, y).IsInt() }}
}

var plain = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

func (m model) spells(text string) bool {
	if !plain.MatchString(text) {
		return false
	}
	x := rat(text)
	return m.holds(x, true) && (!strings.Contains(text, ".") || m.holds(x, false))
}

// futures checks that a key always comes with the same transitions.
type futures map[[16]byte]string

func (f futures) check(t *testing.T, s *State, where string) {
	next := s.Completion()
	for _, b := range []byte("0123456789.-") {
		if n := s.Next(b); n != nil {
			next += "," + string(b) + n.Completion()
		}
	}
	if known, ok := f[s.Key()]; ok && known != next {
		t.Fatalf("%s: has the key of a state with future %q, not %q", where, known, next)
	}
	f[s.Key()] = next
}

func TestEveryShortText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	keys := futures{}
	for range 40 {
		m := randomModel(r, 3, "0 1 -1 2 5 9 10 -10 12 20 99 100 0.5 -0.5 0.05 1.2 1.25 -2.5 9.9", map[string]bool{})
		// explore returns the length of the shortest member that it finds below text.
		var explore func(text string, s *State, syntax Syntax) int
		explore = func(text string, s *State, syntax Syntax) int {
			shortest := 1000
			if m.spells(text) {
				shortest = len(text)
			}
			for _, b := range []byte("0123456789.-") {
				if after, ok := syntax.Next(b); ok && len(text) < 4 && (len(text) < 3 || after != atWhole || b%5 == 3) {
					shortest = min(shortest, explore(text+string(b), feed(s, string(b)), after))
				}
			}
			switch {
			case s == nil && shortest < 1000:
				t.Fatalf("%s: refuses %q", m.name, text)
			case s != nil && (!m.spells(text+s.Completion()) || len(text+s.Completion()) > shortest):
				t.Fatalf("%s: completes %q with %q", m.name, text, s.Completion())
			case s != nil && len(text) < 3:
				keys.check(t, s, m.name+" at "+text)
			}
			return shortest
		}
		explore("", m.set.Start(), 0)
	}
}

func TestRandomWalks(t *testing.T) {
	const constants = `0 1 -1 3 10 100 255 256 -128 65535 0.001 0.25 -0.75 1.000000000000000000001
		9007199254740993 18446744073709551615 -9223372036854775808 1e30 1e-30`
	r := rand.New(rand.NewPCG(3, 4))
	keys := futures{}
	for range 250 {
		m := randomModel(r, 4, constants, map[string]bool{})
		witness, ok := m.set.Witness()
		require.Equal(t, ok, m.set.Start() != nil, m.name)
		require.True(t, !ok || m.holds(rat(witness.String()), true), m.name)
		for _, c := range strings.Fields(constants) {
			d := num(c)
			require.Equal(t, m.holds(rat(c), true), m.set.Contains(d), "%s: %s", m.name, c)
			near := d.String() + pick(r, "0 1 9 .0 .5 .01 00")
			for _, text := range []string{d.String(), near} {
				require.Equal(t, m.spells(text), accepts(m.set, text), "%s: %s", m.name, text)
			}
		}
		// Each walk goes on until the digit cap or the set stops it.
		for text, s := "", m.set.Start(); s != nil; {
			where := fmt.Sprintf("%s at %q", m.name, text)
			require.True(t, m.spells(text+s.Completion()), where)
			require.True(t, feed(s, s.Completion()).Accepting(), where)
			keys.check(t, s, where)
			var next *State
			for _, i := range r.Perm(12) {
				if b := "0123456789.-"[i]; next == nil && s.Next(b) != nil {
					next, text = s.Next(b), text+string(b)
				}
			}
			s = next
		}
	}
}

func num(text string) decimal.Decimal {
	d, err := decimal.Parse(text)
	if err != nil {
		panic(err)
	}
	return d
}

func feed(s *State, text string) *State {
	for i := 0; s != nil && i < len(text); i++ {
		s = s.Next(text[i])
	}
	return s
}

func accepts(set *Set, text string) bool {
	s := feed(set.Start(), text)
	return s != nil && s.Accepting()
}
