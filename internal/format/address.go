package format

// IP addresses, host names and mailboxes.

import (
	"fmt"

	"github.com/tokenjig/tokenjig/internal/regex"
)

const (
	octet = `(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`
	ipv4  = octet + `(?:\.` + octet + `){3}`

	letterOrDigit = `[A-Za-z0-9]`
	maxHostLength = 253
)

// ipv6 follows RFC 3986's grammar for the text form of RFC 4291.
func ipv6() string { return ipv6With(ipv4, 7) }

// ipv6With takes the pattern of an IPv4 tail, which counts as two groups, and
// the most groups that may stand around a "::".
func ipv6With(tail string, most int) string {
	const group = hex + `{1,4}`
	forms := []string{fmt.Sprintf(`(?:%s:){6}(?:%s:%s|%s)`, group, group, group, tail)}
	for before := 0; before <= most; before++ {
		form := `::`
		if before > 0 {
			form = fmt.Sprintf(`(?:%s:){%d}:`, group, before)
		}
		switch after := most - before; {
		case after == 1:
			form += optional(group)
		case after > 1:
			form += optional(fmt.Sprintf(`(?:%s:){0,%d}(?:%s(?::%s)?|%s)`, group, after-2, group, group, tail))
		}
		forms = append(forms, form)
	}
	return anyOf(forms...)
}

// asciiLabel matches a label of RFC 1123 that has at most so many characters.
func asciiLabel(most int) string {
	return fmt.Sprintf(`%s(?:[-A-Za-z0-9]{0,%d}%s)?`, letterOrDigit, most-2, letterOrDigit)
}

// hostname is a subset: every name of RFC 1123 that has no label beginning with
// "xn--". Whether such a label is valid shows only once its Punycode is decoded.
func hostname() *regex.Set {
	return regex.And(
		whole(separated(asciiLabel(63), `\.`)),
		regex.Not(containing(`(?:^|\.)[Xx][Nn]--`)),
		regex.Length(1, maxHostLength),
	)
}

// email is the Mailbox of RFC 5321, section 4.1.2.
func email() string { return mailbox(``, mailDomain()) }

// mailbox takes the characters that the local part allows beyond ASCII.
func mailbox(wide, domain string) string {
	atom := `[-A-Za-z0-9!#$%&'*+/=?^_\x60{|}~` + wide + `]+`
	quoted := `"(?:[ !#-\[\]-~` + wide + `]|\\[ -~])*"`
	return anyOf(separated(atom, `\.`), quoted) + `@` + domain
}

// mailDomain has its own address literals: they may have leading zeros, and "::"
// stands for two groups or more.
func mailDomain() string {
	const (
		number = `(?:25[0-5]|2[0-4]\d|[01]?\d?\d)`
		quad   = number + `(?:\.` + number + `){3}`
	)
	label := letterOrDigit + optional(`[-A-Za-z0-9]*`+letterOrDigit)
	return anyOf(separated(label, `\.`), `\[`+anyOf(quad, `[Ii][Pp][Vv]6:`+ipv6With(quad, 6))+`\]`)
}
