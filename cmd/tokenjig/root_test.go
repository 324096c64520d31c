package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outcome is what one command line left behind.
type outcome struct {
	code           int
	stdout, stderr string
}

// execute runs a command line in this process.
func execute(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// tempFile writes a file into a fresh folder and returns its path.
func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestUsageErrorsExitTwo(t *testing.T) {
	for _, args := range [][]string{{"nonsense"}, {"--nonsense"}, {"examples", "a", "b"}, {"examples", "nonsense"}} {
		got := execute(t, "", args...)
		assert.Equal(t, exitBadInput, got.code, args)
		assert.Empty(t, got.stdout, args)
		assert.Contains(t, got.stderr, "tokenjig: ", args)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	assert.Contains(t, execute(t, "", "--version").stdout, "tokenjig version ")
	assert.Contains(t, execute(t, "", "completion", "bash").stdout, "__start_tokenjig")
}

func TestEveryCommandShowsAnExample(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		assert.Contains(t, cmd.Example, "tokenjig "+cmd.Name())
	}
}

func TestExamples(t *testing.T) {
	assert.Contains(t, strings.Fields(execute(t, "", "examples").stdout), "weather")
	assert.Contains(t, execute(t, "", "examples", "--json").stdout, `"weather"`)
	assert.True(t, json.Valid([]byte(execute(t, "", "examples", "weather").stdout)))
}

func TestSafeText(t *testing.T) {
	assert.Equal(t, "é\\u001b[2J\\u009b\\u202e\\xff\\u000d\n\t", safeText("é\x1b[2J\u009b\u202e\xff\r\n\t"))
	assert.Equal(t, `a\u000ab`, safeLine("a\nb"))

	var out strings.Builder
	require.NoError(t, printJSON(&out, "<\u009b\u202e>"))
	assert.Equal(t, "\"<\\u009b\\u202e>\"\n", out.String())
}
