package regex

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dlclark/regexp2"
	"github.com/stretchr/testify/require"
)

const alphabet = "ab-"

// textsUpTo lists the strings over alphabet in the order of Completions.
func textsUpTo(length int) []string {
	texts := []string{""}
	for i := 0; len(texts[i]) < length; i++ {
		for _, r := range alphabet {
			texts = append(texts, texts[i]+string(r))
		}
	}
	return texts
}

type generator struct {
	*rand.Rand
	lookaround bool
}

func newGenerator(lookaround bool) generator {
	return generator{rand.New(rand.NewPCG(1, 2)), lookaround}
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// expr avoids, inside a lookbehind, what is refused there.
func (g generator) expr(depth int, behind bool) string {
	switch n := g.IntN(12); {
	case depth == 0 || n == 0:
		return g.pick("a", "b", "-", "a", "b", ".", "[ab]", "[^a]", `\W`, "aa", "aba")
	case n == 1 && behind:
		return "^"
	case n == 1:
		return g.pick("^", "$", "$", `\b`, `\B`, "")
	case n < 5:
		return g.expr(depth-1, behind) + g.expr(depth-1, behind)
	case n < 7:
		return "(?:" + g.expr(depth-1, behind) + "|" + g.expr(depth-1, behind) + ")"
	case n == 7 && g.lookaround && !behind:
		return g.pick("(?=", "(?!") + g.expr(depth-1, false) + ")" + g.expr(depth-1, false)
	case n == 8 && g.lookaround:
		return g.expr(depth-1, behind) + g.pick("(?<=", "(?<!") + g.expr(depth-1, true) + ")"
	default:
		return "(?:" + g.expr(depth-1, behind) + ")" + g.pick("*", "+", "?", "*", "{2}", "{0,2}", "{2,3}", "{2,}", "{1,4}")
	}
}

func (g generator) pattern() string {
	return g.pick("", "^", "^") + g.expr(1+g.IntN(4), false) + g.pick("", "$", "$")
}

// formula returns a Boolean combination, its description, and a judge that knows only Parse and Contains.
func (g generator) formula(t *testing.T, depth, longest int) (*Set, string, func(string) bool) {
	n := g.IntN(6)
	if depth == 0 || n == 0 {
		if g.IntN(4) == 0 {
			lo := g.IntN(longest)
			hi := []int{-1, lo, lo + 1, lo + g.IntN(longest)}[g.IntN(4)]
			return Length(lo, hi), fmt.Sprint("length ", lo, hi), func(s string) bool { return len(s) >= lo && (hi < 0 || len(s) <= hi) }
		}
		pattern := g.pattern()
		s := parse(t, pattern)
		return s, pattern, s.Contains
	}
	a, aText, inA := g.formula(t, depth-1, longest)
	if n == 1 {
		return Not(a), "not( " + aText + " )", func(s string) bool { return !inA(s) }
	}
	b, bText, inB := g.formula(t, depth-1, longest)
	if n < 4 {
		return Or(a, b), "or( " + aText + " , " + bText + " )", func(s string) bool { return inA(s) || inB(s) }
	}
	return And(a, b), "and( " + aText + " , " + bText + " )", func(s string) bool { return inA(s) && inB(s) }
}

func TestAgreesWithGoRegexp(t *testing.T) {
	g, texts := newGenerator(false), textsUpTo(5)
	for range 600 {
		pattern := g.pattern()
		s, re := parse(t, pattern), regexp.MustCompile(pattern)
		for _, text := range texts {
			if got := s.Contains(text); got != re.MatchString(text) {
				t.Fatalf("%s on %q: got %v", pattern, text, got)
			}
		}
	}
}

func TestAgreesWithRegexp2(t *testing.T) {
	g, texts := newGenerator(true), textsUpTo(4)
	for range 1000 {
		pattern := g.pattern()
		s, re := parse(t, pattern), regexp2.MustCompile(pattern, regexp2.ECMAScript)
		for _, text := range texts {
			if want, err := re.MatchString(text); err != nil || want != s.Contains(text) {
				t.Fatalf("%s on %q: want %v (%v)", pattern, text, want, err)
			}
		}
	}
}

func TestCursorsAgreeWithEnumeration(t *testing.T) {
	check := func(t *testing.T, formulas int) {
		const longest = 5
		g, texts := newGenerator(true), textsUpTo(longest)
		universe := And(parse(t, "^[ab-]*$"), Length(0, longest))
		for range formulas {
			s, name, holds := g.formula(t, 2, longest)
			s = And(s, universe)
			completions := map[string][]string{}
			for _, text := range texts {
				if !holds(text) {
					continue
				}
				for i := range len(text) + 1 {
					completions[text[:i]] = append(completions[text[:i]], text[i:])
				}
			}
			for _, text := range texts {
				want := completions[text]
				c, live := walk(s, text)
				if live != (want != nil) || live && !cursorHas(c, want) {
					t.Fatalf("%s after %q: live %v, want completions %q", name, text, live, want)
				}
			}
		}
	}
	t.Run("cached", func(t *testing.T) { check(t, 400) })
	t.Run("evicted", func(t *testing.T) {
		setCacheBytes(t, 20_000)
		check(t, 60)
	})
}

func cursorHas(c Cursor, want []string) bool {
	startsWithLetter := func(s string) bool { return s != "" && s[0] != '-' }
	return slices.Equal(want, slices.Collect(c.Completions())) &&
		c.Accepting() == (want[0] == "") &&
		c.Count(1000) == len(want) && c.Count(3) == min(len(want), 3) &&
		c.NextIn('0', 0xFFFF) == slices.ContainsFunc(want, startsWithLetter)
}

// lengthsByWalking finds the members' lengths with no arithmetic, no search and no cycle detection.
func lengthsByWalking(t *term, longest int) []bool {
	found, level := make([]bool, longest+1), map[hash]*term{t.hash: t}
	for n := range found {
		var w work
		next := map[hash]*term{}
		for _, from := range level {
			found[n] = found[n] || from.nullable
			for _, r := range alphabet + "c\n" {
				to := w.next(from, r)
				next[to.hash] = to
			}
		}
		level = next
	}
	return found
}

func TestLengthWindowsAreExact(t *testing.T) {
	const longest = near + 40
	g := newGenerator(true)
	for range 300 {
		pattern := g.pattern()
		s := parse(t, pattern)
		if s == None() {
			continue
		}
		has := lengthsByWalking(s.state.pieces[0].term, longest)
		for range 30 {
			lo := []int{g.IntN(12), longest - 4 - g.IntN(60)}[g.IntN(2)]
			hi := lo + g.IntN(4)
			_, live := And(s, Length(lo, hi)).Start()
			require.Equal(t, slices.Contains(has[lo:hi+1], true), live, "%s with length %d to %d", pattern, lo, hi)
		}
	}
}

// future describes every answer of c within horizon characters.
func future(c Cursor, horizon int) string {
	var b strings.Builder
	fmt.Fprint(&b, c.Accepting())
	for _, r := range alphabet[:min(horizon, 1)*len(alphabet)] {
		if next, ok := c.Next(r); ok {
			b.WriteString("(" + string(r) + future(next, horizon-1) + ")")
		}
	}
	return b.String()
}

func TestEqualKeysHaveEqualFutures(t *testing.T) {
	const horizon = 2
	g := newGenerator(true)
	futures, shared := map[CursorKey]string{}, 0
	for range 500 {
		base, name, _ := g.formula(t, g.IntN(2), 30)
		for range 8 {
			lo := g.IntN(2) * g.IntN(40)
			hi := []int{-1, lo, lo + g.IntN(4), lo + g.IntN(40)}[g.IntN(4)]
			c, live := And(base, Length(lo, hi)).Start()
			for text := ""; live && len(text) < 60; {
				key, got := c.Key(horizon), future(c, horizon)
				if want, ok := futures[key]; ok {
					shared++
					require.Equal(t, want, got, "%s with length %d to %d after %q", name, lo, hi, text)
				}
				futures[key] = got
				from := c
				for _, i := range g.Perm(len(alphabet)) {
					if c, live = from.Next(rune(alphabet[i])); live {
						text += alphabet[i : i+1]
						break
					}
				}
			}
		}
	}
	require.Greater(t, shared, len(futures))
}

func TestOutlooksAgreeWithWalking(t *testing.T) {
	g, texts := newGenerator(true), textsUpTo(5)
	survives := func(c Cursor, text string) (live bool) {
		for _, r := range text {
			if c, live = c.Next(r); !live {
				return false
			}
		}
		return true
	}
	open, relaxed := 0, 0
	for range 1500 {
		base, name, _ := g.formula(t, g.IntN(2), 8)
		lo := g.IntN(2) * g.IntN(8)
		hi := []int{-1, lo, lo + g.IntN(10)}[g.IntN(3)]
		c, live := walk(And(base, Length(lo, hi)), texts[g.IntN(13)])
		if !live {
			continue
		}
		r, bounded := c.Relax()
		margin, known := 0, false
		if bounded {
			if margin, known = r.Margin(); known {
				relaxed++
			}
		}
		if c.Open() {
			open++
		}
		for _, text := range texts {
			got := survives(c, text)
			wrong := c.Open() && !got
			if bounded {
				free := survives(r.Free, text)
				wrong = wrong || got && (!free || len(text) > r.Room) || known && len(text) <= r.Room-margin && got != free
			}
			if wrong {
				t.Fatalf("%s with length %d to %d: %q survives: %v", name, lo, hi, text, got)
			}
		}
	}
	require.Greater(t, min(open, relaxed), 50)
}
