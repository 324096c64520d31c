package strmask

// Symbols are a coarse alphabet that fits two words. Each printable ASCII
// character is its own symbol; other code points share one where patterns
// seldom tell them apart. A pattern that does split a symbol stays exact, as
// tokens with that symbol are then checked one character at a time.

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/jsonstr"
)

// Symbols up to lastGroup are groups of non-ASCII code points, and 32 to 126
// are themselves. The controls are split as the dot and \s split them.
const (
	lastGroup     = 29
	newlineSymbol = 30  // \n and \r
	blankSymbol   = 31  // \t, \v and \f
	controlSymbol = 127 // the other C0 controls, and DEL
	symbolCount   = 128
)

// symbols is a set of symbols.
type symbols struct{ lo, hi uint64 }

func oneSymbol(s uint8) symbols {
	return symbols{1 << s, 1 << (s - 64)} // a shift of 64 or more gives 0
}

// symbolSpan holds first to last, both included.
func symbolSpan(first, last uint8) symbols {
	below := func(n uint8) symbols { return symbols{1<<n - 1, 1<<(max(n, 64)-64) - 1} }
	return below(last + 1).without(below(first))
}

func (s symbols) or(t symbols) symbols      { return symbols{s.lo | t.lo, s.hi | t.hi} }
func (s symbols) and(t symbols) symbols     { return symbols{s.lo & t.lo, s.hi & t.hi} }
func (s symbols) without(t symbols) symbols { return symbols{s.lo &^ t.lo, s.hi &^ t.hi} }
func (s symbols) meets(t symbols) bool      { return s.lo&t.lo|s.hi&t.hi != 0 }
func (s symbols) within(t symbols) bool     { return s.lo&^t.lo|s.hi&^t.hi == 0 }
func (s symbols) empty() bool               { return s.lo|s.hi == 0 }
func (s symbols) count() int                { return bits.OnesCount64(s.lo) + bits.OnesCount64(s.hi) }

func (s symbols) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range [2]uint64{s.lo, s.hi} {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// alphabet maps code points to symbols.
type alphabet struct {
	every  symbols
	common [0x10000]uint8 // the symbol of each code point in the basic plane
	starts []rune         // where each run of non-ASCII code points of one group begins
	// groups[k][i] has a bit for the group of each of the 2^k runs from run i.
	groups [][]uint32
}

// Kinds of non-ASCII code points. The last three form one group each; the
// others are split by region.
const (
	kindOther = iota
	kindUpper
	kindLower
	kindLetter
	kindMark
	kindNumber
	kindSpace
	kindLineBreak
	kindControl
)

// regionOf tells apart the ranges that patterns spell out: Latin-1, extended
// Latin, Cyrillic, the original Han block and the planes.
func regionOf(r rune) uint8 {
	switch {
	case r <= 0xFF:
		return 1
	case r <= 0x24F:
		return 2
	case 0x400 <= r && r <= 0x4FF:
		return 3
	case 0x4E00 <= r && r <= 0x9FA5:
		return 4
	case r <= 0xFFFF:
		return 5
	}
	return 6
}

func kindsByCodePoint() []uint8 {
	kinds := make([]uint8, utf8.MaxRune+1)
	paint := func(kind uint8, table *unicode.RangeTable) {
		for _, span := range table.R16 {
			for r := int(span.Lo); r <= int(span.Hi); r += int(span.Stride) {
				kinds[r] = kind
			}
		}
		for _, span := range table.R32 {
			for r := span.Lo; r <= span.Hi; r += span.Stride {
				kinds[r] = kind
			}
		}
	}
	paint(kindLetter, unicode.L)
	paint(kindUpper, unicode.Lu)
	paint(kindLower, unicode.Ll)
	paint(kindMark, unicode.M)
	paint(kindNumber, unicode.N)
	paint(kindSpace, unicode.Zs)
	paint(kindLineBreak, unicode.Zl)
	paint(kindLineBreak, unicode.Zp)
	paint(kindControl, unicode.Cc)
	kinds[0xFEFF] = kindSpace // as in ECMA-262's \s
	return kinds
}

var sharedAlphabet = sync.OnceValue(func() *alphabet {
	a := &alphabet{}
	for r := range utf8.RuneSelf {
		switch {
		case r == '\n' || r == '\r':
			a.common[r] = newlineSymbol
		case '\t' <= r && r <= '\f':
			a.common[r] = blankSymbol
		case r < ' ':
			a.common[r] = controlSymbol
		default:
			a.common[r] = uint8(r)
		}
	}
	kinds := kindsByCodePoint()
	groupOf := map[[2]uint8]uint8{}
	var runs []uint32
	var last [2]uint8
	var group uint8
	for r := rune(utf8.RuneSelf); r <= utf8.MaxRune; r++ {
		class := [2]uint8{kinds[r], regionOf(r)}
		if class[0] >= kindSpace || utf16.IsSurrogate(r) {
			class[1] = 0
		}
		if class != last || len(runs) == 0 {
			last = class
			a.starts = append(a.starts, r)
			if utf16.IsSurrogate(r) {
				runs = append(runs, 0)
				continue
			}
			var known bool
			if group, known = groupOf[class]; !known {
				group = uint8(min(len(groupOf), lastGroup))
				groupOf[class] = group
			}
			runs = append(runs, 1<<group)
		}
		if int(r) < len(a.common) {
			a.common[r] = group
		}
	}
	a.groups = [][]uint32{runs}
	for width := 1; 2*width <= len(runs); width *= 2 {
		halves := a.groups[len(a.groups)-1]
		level := make([]uint32, len(halves)-width)
		for i := range level {
			level[i] = halves[i] | halves[i+width]
		}
		a.groups = append(a.groups, level)
	}
	a.every = a.touched(0, utf8.MaxRune)
	return a
})

// of returns the symbol of one code point, as a set.
func (a *alphabet) of(r rune) symbols {
	if int(r) < len(a.common) {
		return oneSymbol(a.common[r])
	}
	return a.touched(r, r)
}

// touched returns the symbols of the code points from lo to hi.
func (a *alphabet) touched(lo, hi rune) symbols {
	var set symbols
	if lo > hi {
		return set
	}
	if lo < '\t' || lo < ' ' && hi > '\r' {
		set = oneSymbol(controlSymbol)
	}
	for r := max(lo, '\t'); r <= min(hi, '\r'); r++ {
		set.lo |= 1 << a.common[r]
	}
	if lo < utf8.RuneSelf && hi >= ' ' {
		set = set.or(symbolSpan(uint8(max(lo, ' ')), uint8(min(hi, controlSymbol))))
	}
	if hi >= utf8.RuneSelf {
		first, last := a.run(lo), a.run(hi)
		k := bits.Len(uint(last-first+1)) - 1
		set.lo |= uint64(a.groups[k][first] | a.groups[k][last+1-1<<k])
	}
	return set
}

func (a *alphabet) run(r rune) int {
	switch {
	case r <= utf8.RuneSelf:
		return 0
	case r == utf8.MaxRune:
		return len(a.starts) - 1
	}
	i, _ := slices.BinarySearch(a.starts, r+1)
	return i - 1
}

// pending returns the symbols that an unfinished character can become.
func (a *alphabet) pending(d jsonstr.Decoder) symbols {
	var set symbols
	ranges, n := d.Ranges(true)
	for _, span := range ranges[:n] {
		set = set.or(a.touched(span.Lo, span.Hi))
	}
	return set
}
