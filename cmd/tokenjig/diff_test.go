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

func TestDiffTools(t *testing.T) {
	inFolder(t, map[string]string{
		"old.json": `{"model":"m","tools":[{"type":"function","function":{"name":"ping"}},{"name":"drop"},
			{"name":"find","parameters":{"properties":{"n":{"const":1}}}}]}`,
		"new.yaml":   "- name: ping\n- name: find\n  input_schema: {$ref: find.json}",
		"find.json":  `{"properties":{"n":{"enum":[1,2]}}}`,
		"empty.json": `{"tools":[]}`,
		"a.json":     `{"name":"a","parameters":{}}`,
		"b.json":     `{"name":"b","parameters":{}}`,
		"twice.json": `[{"name":"a"},{"name":"a"}]`,
	})
	assert.Equal(t, outcome{code: exitFinding, stdout: `incomparable
drop: narrower
  only old: {"name":"drop","arguments":{}}
    new rejects /name
find: wider
  only new: {"name":"find","arguments":{"n":2}}
    old rejects /arguments/n by "const" at /properties/n/const
`}, execute(t, "", "diff", "old.json", "new.yaml"))

	const added = `"relation":"wider","compatible":true,"only_new":"{\"name\":\"a\",\"arguments\":{}}",
		"only_new_rejected_by":{"keyword":"","schema_pointer":"","pointer":"/name"}`
	assert.JSONEq(t, `{`+added+`,"tools":[{"name":"a",`+added+`}]}`, execute(t, "", "diff", "empty.json", "a.json", "--json").stdout)

	assert.Equal(t, exitFinding, execute(t, "", "diff", "a.json", "b.json").code, "a renamed tool")
	assert.Equal(t, exitBadInput, execute(t, "", "diff", "a.json", "twice.json").code)
	assert.Equal(t, exitBadInput, execute(t, "", "diff", "old.json", "weather").code)
}
