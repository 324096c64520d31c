package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func maskJSON(t *testing.T, schema, prefix string, flags ...string) (report maskReport) {
	t.Helper()
	got := execute(t, schema, append([]string{"mask", "--schema=-", "--tokenizer=r50k_base", "--json", "--prefix", prefix}, flags...)...)
	require.Equal(t, exitOK, got.code, got.stderr)
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	return report
}

func TestMaskListsTheLegalTokens(t *testing.T) {
	assert.Equal(t, maskReport{
		Count: 3, Vocabulary: 50257, Kind: "number", CanEnd: true,
		Tokens: []maskToken{{ID: 50256, Text: "<|endoftext|>", End: true}, {ID: 15, Text: "0"}, {ID: 16, Text: "1"}},
	}, maskJSON(t, `{"type":"integer","minimum":1,"maximum":31}`, "3"))

	inString := maskJSON(t, `{"type":"string"}`, `"`, "--limit=200")
	assert.Greater(t, inString.Count, 40_000)
	assert.Len(t, inString.Tokens, 200)
	assert.Contains(t, inString.Tokens, maskToken{ID: 127, Text: "\ufffd", Hex: "c3"})
}

func TestMaskAsText(t *testing.T) {
	got := execute(t, `{"const":"celsius"}`, "mask", "--schema=-", "--tokenizer=r50k_base", "--limit=1", "--prefix", `"c`)
	assert.Equal(t, outcome{stdout: `4 of 50257 tokens are allowed (enum)
forced: elsius"
completion: elsius"
     68  "e"
and 3 more; --limit 0 lists them all
`}, got)
}

func TestMaskRefusesAPrefix(t *testing.T) {
	got := execute(t, "", "mask", "--schema=weather", "--prefix", `{"unit":"k`)
	assert.Equal(t, exitFinding, got.code)
	assert.Contains(t, got.stdout, `invalid: byte 9, at "/unit"`)

	assert.Equal(t, exitBadInput, execute(t, "", "mask", "--schema=weather", "--tokenizer=nonsense").code)
}
