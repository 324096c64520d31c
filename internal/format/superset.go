package format

import "github.com/tokenjig/tokenjig/internal/regex"

// beyondSubset matches, for each subset format, every valid string that the subset lacks.
var beyondSubset = map[string]string{
	"hostname":     `^(?=.*[Xx][Nn]--)[-.0-9A-Za-z]+$`,
	"idn-hostname": `--|[^\x00-\x7F]`,
	"idn-email":    `@[^]*(?:--|[^\x00-\x7F])`,
	"regex":        `^(?![)*+?])`,
}

// Superset returns a set that holds every valid string of a subset format, and some invalid ones.
func Superset(name string) *regex.Set {
	return regex.Or(formats[name].set(), containing(beyondSubset[name]))
}
