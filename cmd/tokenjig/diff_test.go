package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiff(t *testing.T) {
	inFolder(t, map[string]string{
		"one.json":  `{"type":"object","properties":{"n":{"enum":[1]}},"required":["n"]}`,
		"both.yaml": "type: object\nproperties: {n: {type: integer, minimum: 1, maximum: 2}}\nrequired: [n]",
		"two.json":  `{"name":"f","parameters":{"type":"object","properties":{"n":{"const":2}},"required":["n"]}}`,
		"none.json": `{"enum":[]}`,
	})
	assert.Equal(t, outcome{stdout: "equivalent\n"}, execute(t, "", "diff", "weather", "weather"))
	assert.Equal(t, outcome{code: exitFinding, stdout: `incomparable
only old: {"n":1}
  new rejects /n by "const" at /properties/n/const
only new: {"n":2}
  old rejects /n by "enum" at /properties/n/enum
`}, execute(t, "", "diff", "one.json", "two.json"))

	wider := execute(t, "", "diff", "one.json", "both.yaml", "--json")
	assert.Equal(t, exitOK, wider.code)
	assert.JSONEq(t, `{"relation":"wider","compatible":true,"only_new":"{\"n\":2}",
		"only_new_rejected_by":{"keyword":"enum","schema_pointer":"/properties/n/enum","pointer":"/n"}}`, wider.stdout)

	emptied := execute(t, "", "diff", "one.json", "none.json")
	assert.Equal(t, exitFinding, emptied.code)
	assert.Contains(t, emptied.stdout, "narrower\n")
	assert.Contains(t, emptied.stderr, "unsatisfiable")

	unknown := execute(t, `{"const":"xn--bcher-kva"}`, "diff", "-", tempFile(t, "host.json", `{"format":"hostname"}`))
	assert.Equal(t, exitFinding, unknown.code)
	assert.Regexp(t, `(?s)^unknown\n.*undecided: .*hostname`, unknown.stdout)

	for _, args := range [][]string{{"diff", "one.json"}, {"diff", "-", "-"}, {"diff", "one.json", "gone.json"}} {
		assert.Equal(t, exitBadInput, execute(t, "true", args...).code, args)
	}
}
