package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnOutputNeverReplacesAnInput(t *testing.T) {
	const schema = `{"type":"null"}`
	inFolder(t, map[string]string{"s.json": schema})
	for _, line := range []string{
		"fuzz --schema s.json --emit ./s.json", "generate --schema s.json# --capture s.json", "replay --schema s.json --html s.json .",
		"bench s.json --out s.json", "bench --schema weather --text s.json --out s.json", "import --tokenizer r50k_base --out s.json s.json",
	} {
		got := execute(t, "", strings.Fields(line)...)
		assert.Equal(t, exitBadInput, got.code, line)
		assert.Contains(t, got.stderr, "would replace an input", line)
	}
	kept, err := os.ReadFile("s.json")
	require.NoError(t, err)
	assert.Equal(t, schema, string(kept))
	assert.Contains(t, execute(t, "", "replay", "--html", "-", ".").stderr, "needs a file")
}
