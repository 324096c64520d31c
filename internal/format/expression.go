package format

// Regular expressions themselves. Brackets have to balance, so the language is
// regular only up to a fixed depth.

import (
	"fmt"

	"github.com/tokenjig/tokenjig/internal/regex"
)

const (
	maxGroupDepth = 3

	plainCharacter = `[^$()*+?\[\\\]^{|}]`
	// These escapes mean the same inside and outside a class.
	escape = `\\(?:[$()*+./?\[\\\]^{|}DSWdfnrstvw]|c[A-Za-z]|x` + hex + `{2}|u` + hex + `{4})`
)

// regularExpression is a subset: patterns of ECMA-262 that are valid with and
// without the u flag. Groups nest three deep, and a lookaround holds none. A
// range lies within 0-9, a-z or A-Z, and a lower count has two digits at most.
// At most one group has a name. A backreference names a leading group by one
// letter, among plain characters.
func regularExpression() *regex.Set {
	const (
		opening    = `\((?:\?:|\?<[A-Za-z_]\w*>)?`
		lookaround = `\(\?<?[=!]`
		assertion  = `[$^|]|\\[Bb]`
		namedGroup = `\(\?<\w`
	)
	atom, quantified := anyOf(plainCharacter, escape, characterClass()), optional(quantifier())
	flat := repeated(atom + quantified + `|` + assertion)
	nested := flat
	for range maxGroupDepth {
		nested = repeated(anyOf(atom, opening+nested+`\)`) + quantified + `|` + assertion + `|` + lookaround + flat + `\)`)
	}
	return regex.And(
		whole(anyOf(nested, backreference())),
		regex.Not(containing(namedGroup+`[^]*`+namedGroup)),
	)
}

// ascending matches two characters from first to last, in order, around a separator.
func ascending(first, last byte, separator string) string {
	var pairs []string
	for c := first; c <= last; c++ {
		pairs = append(pairs, fmt.Sprintf("%c%s[%c-%c]", c, separator, c, last))
	}
	return anyOf(pairs...)
}

// characterClass takes a bare hyphen only at either end, where it makes no range.
func characterClass() string {
	item := anyOf(`[^-\\\]]`, escape, `\\[-b]`, ascending('0', '9', `-`), ascending('a', 'z', `-`), ascending('A', 'Z', `-`))
	return `\[\^?-?` + item + `*-?\]`
}

func quantifier() string {
	counts := anyOf(`\d\d?,?`, ascending('0', '9', `,`), `\d,[1-9]\d`, `\d\d?,[1-9]\d\d\d?`)
	return `(?:[*+?]|\{` + counts + `\})\??`
}

func backreference() string {
	const text = plainCharacter + `*`
	var forms []string
	for name := 'a'; name <= 'z'; name++ {
		forms = append(forms, fmt.Sprintf(`%c>%s\)%s\\k<%c>`, name, text, text, name))
	}
	return `\(\?<` + anyOf(forms...) + text
}
