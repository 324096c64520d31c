// Package api guards the promise that programs written against a release keep
// working. A record is a file of lines, each a fact that callers may rely on.
package api

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new lines to the record; none is ever taken out")

// Hold fails the test if a recorded line is no longer among the facts, or a
// fact is not recorded yet.
func Hold(t testing.TB, path string, facts []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range without(recorded, facts) {
		t.Errorf("incompatible change: this is no longer true: %s", line)
	}
	added := without(facts, recorded)
	if !*update {
		for _, line := range added {
			t.Errorf("not recorded; run the test with -update if it is meant to stay for ever: %s", line)
		}
		return
	}
	recorded = append(recorded, added...)
	slices.Sort(recorded)
	if err := os.WriteFile(path, []byte(strings.Join(slices.Compact(recorded), "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
