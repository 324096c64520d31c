package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/corpus/fuzz"
)

func inFuzzFolder(t *testing.T) {
	t.Helper()
	inFolder(t, map[string]string{
		"all/seven.json":  `{"const":7}`,
		"all/unit.yaml":   "enum: [m, 7]\ntype: string\n",
		"all/notes.txt":   "no schema",
		"all/.draft.json": "{",
		"bad/open.json":   "{",
		"bad/null.json":   `{"type":"null"}`,
		"ban.yaml":        "version: 1\nprocessors: [{logit_bias: {\"22\": ban}}]\n", // the token 7
		"tools.json":      `[{"name":"ping","parameters":{"properties":{"loud":{"const":true}},"required":["loud"]}}]`,
		"cases.jsonl":     `{"id":"a","schema":{"type":"null"}}` + "\n" + `{"id":"b","schema":false}`,
	})
}

func executeFuzz(t *testing.T, args ...string) outcome {
	t.Helper()
	return execute(t, "", append([]string{"fuzz", "--tokenizer", "r50k_base", "--whitespace", "compact", "--runs", "20", "--states", "0"}, args...)...)
}

func TestFuzzPrintsACommandThatRepeatsAFinding(t *testing.T) {
	inFuzzFolder(t)
	got := executeFuzz(t, "--schema", "all", "--policy", "ban.yaml")
	require.Equal(t, exitFinding, got.code, got)
	assert.Contains(t, got.stdout, "never generated: /enum/1: the keywords beside it rule it out")
	assert.Contains(t, got.stdout, "empty_mask: no token is allowed")
	assert.Contains(t, got.stdout, "2 schemas: 0 proved, 1 findings")

	_, command, _ := strings.Cut(got.stdout, "repeat    tokenjig ")
	command, _, _ = strings.Cut(command, "\n")
	again := execute(t, "", strings.Fields(command)...)
	assert.Equal(t, exitFinding, again.code, again)
	assert.Contains(t, again.stdout, "missing   `7`")

	require.NoError(t, os.WriteFile("ban.yaml", []byte("version: 1"), 0o600))
	assert.Equal(t, outcome{stdout: "the finding does not repeat\n"}, execute(t, "", strings.Fields(command)...))
}

func TestFuzzEmits(t *testing.T) {
	inFuzzFolder(t)
	got := executeFuzz(t, "--schema", "all/unit.yaml", "--emit", "out.jsonl", "--json")
	require.Equal(t, exitOK, got.code, got)
	var report fuzz.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.True(t, report.Proved)
	lines, err := os.ReadFile("out.jsonl")
	require.NoError(t, err)
	assert.Equal(t, "\"m\"\n", string(lines))
	assert.NoDirExists(t, "tokenjig-findings")

	got = executeFuzz(t, "--tools", "tools.json", "--envelope", "llama3", "--emit", "-")
	assert.Equal(t, `{"name":"ping","arguments":{"loud":true}}`+"\n", got.stdout)
	assert.Contains(t, got.stderr, "properties 1/1")
}

func TestFuzzCases(t *testing.T) {
	inFuzzFolder(t)
	got := executeFuzz(t, "--cases", "cases.jsonl", "--json")
	assert.Equal(t, exitOK, got.code, got)
	assert.Contains(t, got.stdout, `{"total":{"schemas":1,"not_compiled":1,"proved":1,`)
	assert.Contains(t, got.stderr, "b: unsatisfiable")
}

func TestFuzzRefusesBadInput(t *testing.T) {
	inFuzzFolder(t)
	for want, args := range map[string][]string{
		"--schema is missing":           {},
		"1 of 2 schemas do not compile": {"--schema", "bad"},
		"--emit takes one schema":       {"--schema", "all", "--emit", "out.jsonl"},
		"must be positive":              {"--schema", "weather", "--runs", "0"},
		"it is no finding":              {"--schema", "weather", "--replay", "tools.json"},
		"--envelope":                    {"--tools", "tools.json", "--envelope", "other"},
	} {
		got := executeFuzz(t, args...)
		assert.Equal(t, exitBadInput, got.code, args)
		assert.Contains(t, got.stderr, want)
	}
}

func TestShellWord(t *testing.T) {
	assert.Equal(t, "a/b-1.json", shellWord("a/b-1.json"))
	assert.Equal(t, `'it'\''s $x'`, shellWord("it's $x"))
	assert.Equal(t, "''", shellWord(""))
}
