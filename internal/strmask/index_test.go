package strmask

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/jsonstr"
	"github.com/tokenjig/tokenjig/internal/regex"
	"github.com/tokenjig/tokenjig/tokenizer"
)

const roomy = 64 << 20

var patterns = []string{
	``, `foo`, `^.*$`, `^\S+$`, `^[a-z]+$`, `^[A-Z][a-z]+$`, `^[\w-]{1,40}$`, `^[0-9a-f]{24}$`, `^[^/]+/[^/]+$`,
	`^\d{4}-\d\d-\d\d$`, `^([a-z0-9-]+):([a-z0-9.-]+)$`, `^\w+(\.\w+)*@\w+(\.\w{2,6})+$`, `^(\S+\s+){0,4}\S+$`,
	`^[\p{L} ]+$`, `^[a-zäöü]+$`, `^[\u4e00-\u9fa5]{2,8}$`, `^[^\x00-\x7f]*$`, `^[^"\\]*$`, `^(?!.*--)[a-z-]+$`,
	`^(?:[a-z]{2})+$`, `^.{3}[a-z]*$`, `\.js$`, `^[\s\S]{0,5}$`, `^(?=.*[A-Z])(?=.*\d).{8,}$`, `^[/\n\t"\\]+$`,
	`^[😀-🙏a-z]+$`, `^(abc|[a-z]{2})$`, `^([a-z]{1,3}|a[a-z]*!)$`, `^..a.-.$`, `(abc|fo+)$`,
	`^(?:[a-z]{3}a)*$`, `^(?:[a-y]*z[a-z]a)$`, `^[^\t]*$`, `^[a-z]+( [a-z]+)*$`, `^([^/*]+|\*)$`,
	`^a[a-z]{0,130}$`, `^f[b-z\n]*$`, `^[a-zäé]+(-[a-zäé]+)*$`,
	`^(?:[a-z ]|!.!|_._|:.:|@.@|#.#|%.%|&.&|=.=|~.~)*$`,
}

var lengths = [][2]int{{0, -1}, {0, 3}, {5, 5}, {4, 19}, {0, 150}, {7, -1}}

// walkTokens is the definition of a mask: each token is fed on its own.
func walkTokens(tokens [][]byte, start regex.Cursor, literal bool) []uint32 {
	mask := make([]uint32, (len(tokens)+31)/32)
	for id, token := range tokens {
		var d jsonstr.Decoder
		at, live := start, len(token) > 0
		for i := 0; live && i < len(token); i++ {
			next, r, event := d.Step(token[i], literal)
			if d, live = next, event == jsonstr.More; event == jsonstr.Char {
				at, live = at.Next(r)
			}
		}
		if live && d != (jsonstr.Decoder{}) {
			ranges, n := d.Ranges(literal)
			live = slices.ContainsFunc(ranges[:n], func(r jsonstr.Range) bool { return at.NextIn(r.Lo, r.Hi) })
		}
		if live {
			mask[id/32] |= 1 << (id % 32)
		}
	}
	return mask
}

// checkFill fills twice, as a miss and a hit take different paths.
func checkFill(x *Index, tokens [][]byte, at regex.Cursor, literal bool) error {
	want := append(walkTokens(tokens, at, literal), 0, 0)
	for range 2 {
		got := slices.Repeat([]uint32{0xDEADBEEF}, len(want))
		x.Fill(got, at, literal)
		if slices.Equal(got, want) {
			continue
		}
		for id, token := range tokens {
			if allowed := hasBit(got, int32(id)); allowed != hasBit(want, int32(id)) {
				return fmt.Errorf("token %q: allowed is %t under literal %t", token, allowed, literal)
			}
		}
		return fmt.Errorf("spare bits are set")
	}
	return nil
}

func setOf(tb testing.TB, pattern string, least, most int) *regex.Set {
	tb.Helper()
	set, err := regex.Parse(pattern)
	require.NoError(tb, err)
	return regex.And(set, regex.Length(least, most))
}

// wander returns the cursors along one random member of a set.
func wander(set *regex.Set, steps int, rng *rand.Rand) (path []regex.Cursor) {
	for at, live := set.Start(); live && len(path) < steps; {
		path = append(path, at)
		edges, from := at.State.Edges(), at
		live = false
		for _, i := range rng.Perm(len(edges)) {
			if at, live = from.Next(edges[i].Lo); live {
				break
			}
		}
	}
	return path
}

// oddTokens has empty, twin, very long, invalid and half-finished tokens, and
// subtrees that are large enough for zones of their own.
func oddTokens(rng *rand.Rand) [][]byte {
	tokens := [][]byte{nil, {}, []byte("a"), []byte("a")}
	for b := range 256 {
		tokens = append(tokens, []byte{byte(b)})
	}
	for _, unit := range []string{"a", " ", "-", "é", `\n`, `\/`, "ab."} {
		for _, n := range []int{2, 17, 41, 127, 128, 129, 151, 1024} {
			tokens = append(tokens, []byte(strings.Repeat(unit, n)))
		}
	}
	common := strings.Split("a b c f o z A 1 . -", " ")
	rare := strings.Split(`_|:|@|/|!| |"|ä|é|Ж|中|😀|`+"\u2028|\u00a0|\u0301|\x7f|\n|\x80|"+
		`\n|\"|\\|\/|\u0061|\u00e4|\u000a|\ud83d\ude00|\ud83d`, "|")
	for len(tokens) < 2500 {
		var token []byte
		for range 1 + rng.IntN(6) {
			pieces := common
			if rng.IntN(6) == 0 {
				pieces = rare
			}
			token = append(token, pieces[rng.IntN(len(pieces))]...)
		}
		tokens = append(tokens, token[:len(token)-rng.IntN(2)*rng.IntN(min(len(token), 4))])
	}
	return tokens
}

var o200k = sync.OnceValue(func() [][]byte {
	t, err := tokenizer.Open("o200k_base")
	if err != nil {
		panic(err)
	}
	tokens := make([][]byte, t.Size())
	for id := range tokens {
		tokens[id] = t.Bytes(int32(id))
	}
	return tokens
})

func TestFillMatchesATokenWalkOnOddTokens(t *testing.T) {
	for _, budget := range []int{roomy, 3000} {
		rng := rand.New(rand.NewPCG(1, uint64(budget)))
		tokens := oddTokens(rng)
		x := New(tokens, budget)
		for _, pattern := range patterns {
			for _, length := range lengths {
				set := setOf(t, pattern, length[0], length[1])
				if rng.IntN(5) == 0 {
					set = regex.And(set, regex.Not(setOf(t, patterns[rng.IntN(len(patterns))], 2, 9)))
				}
				for step, at := range wander(set, 10, rng) {
					require.NoError(t, checkFill(x, tokens, at, rng.IntN(3) > 0), "%s %v step %d", pattern, length, step)
					require.LessOrEqual(t, x.CacheBytes(), budget)
				}
			}
		}
	}
}

// randomPattern is made of classes that are wide enough for zones.
func randomPattern(rng *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	switch n := rng.IntN(7); {
	case depth == 0:
		return pick(`[a-z]`, `[a-z]`, `[b-z]`, `\w`, `.`, `\S`, `[^a]`, `[a-zä.]`, `\p{L}`, `[^]`, `a`, `\.`, `-`, `\s`)
	case n < 3:
		return randomPattern(rng, depth-1) + randomPattern(rng, depth-1)
	case n == 3:
		return "(?:" + randomPattern(rng, depth-1) + "|" + randomPattern(rng, depth-1) + ")"
	default:
		return "(?:" + randomPattern(rng, depth-1) + ")" + pick("*", "+", "?", "{2}", "{1,3}")
	}
}

func TestFillMatchesATokenWalkOnRandomPatterns(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 0))
	tokens := oddTokens(rng)
	cached, uncached := New(tokens, roomy), New(tokens, 0)
	for round := range 400 {
		pattern := "^"[:min(rng.IntN(5), 1)] + randomPattern(rng, 1+rng.IntN(3)) + "$"[:min(rng.IntN(5), 1)]
		least := rng.IntN(2) * rng.IntN(8)
		most := []int{-1, least, least + rng.IntN(8), 120 + rng.IntN(20)}[rng.IntN(4)]
		x := cached
		if round%8 == 0 {
			x = uncached
		}
		for step, at := range wander(setOf(t, pattern, least, most), 5, rng) {
			require.NoError(t, checkFill(x, tokens, at, rng.IntN(5) > 0), "%s, %d to %d, step %d", pattern, least, most, step)
		}
	}
	assert.Zero(t, uncached.CacheBytes())
}

func TestFillMatchesATokenWalkOnARealVocabulary(t *testing.T) {
	tokens, rng := o200k(), rand.New(rand.NewPCG(2, 0))
	x := New(tokens, roomy)
	for i, pattern := range patterns {
		length := lengths[i%len(lengths)]
		for step, at := range wander(setOf(t, pattern, length[0], length[1]), 4, rng) {
			require.NoError(t, checkFill(x, tokens, at, step != 1), "%s %v step %d", pattern, length, step)
		}
	}
}

func TestEveryRungOfTheLadder(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 0))
	tokens := oddTokens(rng)
	x := New(tokens, roomy)
	for _, most := range []int{0, 160, 1030} {
		for step, at := range wander(regex.Length(0, most), 161, rng) {
			require.NoError(t, checkFill(x, tokens, at, step%2 == 0), "%d of %d", step, most)
		}
	}
}

func TestVocabulariesWithNothingToAllow(t *testing.T) {
	at, _ := regex.All().Start()
	for _, tokens := range [][][]byte{nil, {nil}, {[]byte(`"`), {0xFF}}, {[]byte(`\/`)}} {
		for _, literal := range []bool{false, true} {
			assert.NoError(t, checkFill(New(tokens, roomy), tokens, at, literal), "%q", tokens)
		}
	}
}

func TestGoroutinesShareACacheThatKeepsFilling(t *testing.T) {
	tokens := oddTokens(rand.New(rand.NewPCG(4, 0)))
	x := New(tokens, 20_000)
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			rng := rand.New(rand.NewPCG(4, seed))
			for _, pattern := range patterns {
				for _, at := range wander(setOf(t, pattern, 0, 30), 8, rng) {
					assert.NoError(t, checkFill(x, tokens, at, true), pattern)
				}
			}
		})
	}
	group.Wait()
	assert.LessOrEqual(t, x.CacheBytes(), 20_000)
}

func TestHitsAllocateNothing(t *testing.T) {
	tokens := oddTokens(rand.New(rand.NewPCG(5, 0)))
	x, dst := New(tokens, roomy), make([]uint32, len(tokens)/32+1)
	for _, pattern := range []string{``, `^[a-z]+$`, `^a\d$`} {
		at, _ := setOf(t, pattern, 0, 20).Start()
		assert.Zero(t, testing.AllocsPerRun(10, func() { x.Fill(dst, at, true) }), pattern)
	}
}

func TestLengthsShareOneMask(t *testing.T) {
	tokens := o200k()
	x, dst := New(tokens, roomy), make([]uint32, len(tokens)/32+1)
	for _, at := range wander(setOf(t, `^[a-z]+$`, 0, 64), 64, rand.New(rand.NewPCG(6, 0))) {
		x.Fill(dst, at, true)
	}
	assert.Greater(t, x.CacheBytes(), 4*len(dst))
	assert.Less(t, x.CacheBytes(), 2*4*len(dst))
}
