// Package format holds the standard string formats of JSON Schema as regular
// languages, each written from the grammar in its RFC.
//
// Four formats are not regular, or not at a useful size. They are given as a
// subset, of which every member is valid: hostname, idn-hostname, idn-email and
// regex. The functions that build them say what each subset is.
package format

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tokenjig/tokenjig/internal/regex"
)

type entry struct {
	set    func() *regex.Set
	subset bool
}

var formats = map[string]entry{
	"date":                  exact(date),
	"date-time":             exact(dateTime),
	"duration":              exact(duration),
	"email":                 exact(email),
	"hostname":              subset(hostname),
	"idn-email":             subset(idnEmail),
	"idn-hostname":          subset(idnHostname),
	"ipv4":                  exact(func() string { return ipv4 }),
	"ipv6":                  exact(ipv6),
	"iri":                   exact(iriSyntax.absolute),
	"iri-reference":         exact(iriSyntax.reference),
	"json-pointer":          exact(func() string { return jsonPointer }),
	"regex":                 subset(regularExpression),
	"relative-json-pointer": exact(func() string { return relativeJSONPointer }),
	"time":                  exact(fullTime),
	"uri":                   exact(uriSyntax.absolute),
	"uri-reference":         exact(uriSyntax.reference),
	"uri-template":          exact(uriTemplate),
	"uuid":                  exact(func() string { return uuid }),
}

func exact(pattern func() string) entry {
	return entry{set: sync.OnceValue(func() *regex.Set { return whole(pattern()) })}
}

func subset(build func() *regex.Set) entry {
	return entry{set: sync.OnceValue(build), subset: true}
}

// Lookup returns the strings of the named format, built on first use. If subset
// is true some valid strings are missing, so the set must not be negated.
func Lookup(name string) (set *regex.Set, subset, known bool) {
	e, known := formats[name]
	if !known {
		return nil, false, false
	}
	return e.set(), e.subset, true
}

// Names returns the known formats in order.
func Names() []string { return slices.Sorted(maps.Keys(formats)) }

const (
	hex  = `[0-9A-Fa-f]`
	uuid = hex + `{8}(?:-` + hex + `{4}){3}-` + hex + `{12}`

	jsonPointer = `(?:/(?:[^~]|~[01])*)?`
	// The index adjustment of later drafts ("0+1") is left out: it is invalid up to 2019-09.
	relativeJSONPointer = `(?:0|[1-9]\d*)(?:#|` + jsonPointer + `)`
)

// containing returns the strings in which one of our own patterns is found.
func containing(pattern string) *regex.Set {
	set, err := regex.Parse(pattern)
	if err != nil {
		panic("format: bad built-in pattern: " + err.Error())
	}
	return set
}

// whole returns the strings that pattern matches from end to end.
func whole(pattern string) *regex.Set { return containing(`^(?:` + pattern + `)$`) }

func anyOf(patterns ...string) string { return `(?:` + strings.Join(patterns, `|`) + `)` }

func optional(pattern string) string { return `(?:` + pattern + `)?` }

func repeated(pattern string) string { return `(?:` + pattern + `)*` }

// separated matches one or more items with a separator between them.
func separated(item, separator string) string { return item + repeated(separator+item) }
