package format

// International names. IDNA2008 (RFC 5890 to 5893) asks for normal form and
// bounds a label by the length of its Punycode, so these are subsets: short
// labels, of characters that never combine.

import (
	"fmt"

	"github.com/tokenjig/tokenjig/internal/regex"
)

const (
	// maxWideLabel characters below U+10000 take at most 61 bytes as Punycode.
	maxWideLabel = 11
	// Four labels of maxMixedLabel bytes stay within maxHostLength.
	maxMixedLabel = 62

	dots = `.\u3002\uFF0E\uFF61`

	latin      = `a-zß-öø-ÿāăąćĉċčďđēĕėęěĝğġģĥħĩīĭįıĵķĺļľłńņňŋōŏőœŕŗřśŝşšţťŧũūŭůűųŵŷźżžșț`
	greek      = `\u03AC-\u03CE`
	cyrillic   = `\u0430-\u045F\u0491`
	devanagari = `\u0905-\u0939`
	kanaAndHan = `\u3007\u3041-\u3096\u30A1-\u30FA\u4E00-\u9FA5`
	hangul     = `\uAC00-\uD7A3`
	hebrew     = `\u05D0-\u05EA`
	arabic     = `\u0621-\u063A\u0641-\u064A\u06FD\u06FE`
	// The Arabic letters that join on both sides.
	dualJoining = `\u0628\u062A-\u062E\u0633-\u063A\u0641-\u0647\u064A`
)

// idnHostname is a subset. It holds the members of hostname without "--" as the
// third and fourth characters of a label, and names of up to four labels in which
// a label beyond ASCII has up to 11 characters: lower-case Latin, Greek and
// Cyrillic, Devanagari, kana, Han and Hangul, or else Hebrew or Arabic.
func idnHostname() *regex.Set {
	reserved := containing(`(?:^|[` + dots + `])[^` + dots + `]{2}--`)
	return regex.And(regex.Or(hostname(), whole(wideName(`[`+dots+`]`))), regex.Not(reserved))
}

// idnEmail is a subset. It holds every local part of RFC 6531, at a domain of
// email or one with labels as in idnHostname. An accent on a Latin vowel may
// also be a combining character there.
func idnEmail() *regex.Set {
	const decomposed = `[aeiou][\u0300-\u0302\u0308]`
	return whole(mailbox(`\x80-`+"\U0010FFFF", anyOf(mailDomain(), wideName(`\.`, decomposed))))
}

// wideName matches up to four labels. The contexts of special characters are
// those of RFC 5892, appendix A.
func wideName(dot string, moreLetters ...string) string {
	leftToRight := anyOf(append(moreLetters,
		`[0-9\u06F0-\u06F9\u0F0B\u30FC`+latin+greek+cyrillic+hangul+`]`,
		`[`+devanagari+`](?:[\u093E-\u094C]\u0902?|\u0902|\u094D[\u200C\u200D]?)?`,
		`\u30FB?[`+kanaAndHan+`]`,
		`\u0375[`+greek+`]`,
		`l\xB7l`,
	)...)
	rightToLeft := anyOf(
		`[`+hebrew+`][\u05F3\u05F4]?`,
		`[`+arabic+`][\u0660-\u0669]*`,
		`[`+dualJoining+`]\u200C[`+dualJoining+`]`,
	)
	wide := func(letter string) string {
		return fmt.Sprintf(`(?![^%s]{%d})`, dots, maxWideLabel+1) + separated(letter, `-?`)
	}
	name := func(labels ...string) string {
		label := anyOf(labels...)
		return label + `(?:` + dot + label + `){0,3}`
	}
	ascii := `(?![Xx][Nn]--)` + asciiLabel(maxMixedLabel)
	return anyOf(
		name(ascii, wide(leftToRight)),
		// Beside right-to-left text, no label may begin with a digit.
		name(`(?!\d)`+ascii, wide(rightToLeft)),
	)
}
