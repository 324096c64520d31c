package server_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/decoder/server"
	"github.com/tokenjig/tokenjig/internal/llamatest"
	"github.com/tokenjig/tokenjig/tokenizer"
)

const citySchema = `{"type":"object","properties":{"city":{"enum":["Oslo","Lima"]}},"required":["city"]}`

// goToolLoop is a user's program: two questions that each take a call, and then prose.
func goToolLoop(t *testing.T, s site) {
	var parameters openai.FunctionParameters
	require.NoError(t, json.Unmarshal([]byte(citySchema), &parameters))
	params := openai.ChatCompletionNewParams{
		Model: "any", Temperature: openai.Float(0), ParallelToolCalls: openai.Bool(false),
		Tools: []openai.ChatCompletionToolUnionParam{
			openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "weather", Parameters: parameters}),
		},
	}
	turn := func(choice string, maxTokens int64) openai.ChatCompletionChoice {
		params.ToolChoice.OfAuto, params.MaxCompletionTokens = openai.String(choice), openai.Int(maxTokens)
		stream := s.client.Chat.Completions.NewStreaming(t.Context(), params)
		defer stream.Close()
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			require.True(t, whole.AddChunk(stream.Current()))
		}
		require.NoError(t, stream.Err())
		got := whole.Choices[0]
		t.Logf("%q %s", got.Message.Content, calls(got))
		params.Messages = append(params.Messages, got.Message.ToParam())
		return got
	}
	for _, city := range []string{"Oslo", "Lima"} {
		params.Messages = append(params.Messages, openai.UserMessage("What is the weather in "+city+"?"))
		got := turn("required", 400)
		require.Equal(t, "tool_calls", got.FinishReason)
		call := got.Message.ToolCalls[0]
		require.NoError(t, validator(citySchema)(call.Function.Arguments))
		params.Messages = append(params.Messages, openai.ToolMessage("It is sunny.", call.ID))
	}
	assert.NotEmpty(t, turn("none", 10).Message.Content)
}

func pythonToolLoop(t *testing.T, s site) {
	python := llamatest.Path(t, "pytools/bin/python")
	cmd := exec.CommandContext(t.Context(), python, "testdata/tool_loop.py", s.url+"/v1")
	cmd.Env = append(os.Environ(), "NO_PROXY=127.0.0.1")
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
}

func TestToolLoopOnTheStandIn(t *testing.T) {
	goToolLoop(t, start(t, model.NewStandIn(must(tokenizer.Open("r50k_base")), nil), server.Options{}))
}

func toolLoops(t *testing.T, name string, trained bool) {
	if !trained {
		t.Skip("random weights write no prose")
	}
	m, err := model.Open(t.Context(), name, model.Options{Threads: 1, Sequences: 1, ReusePrompts: true})
	require.NoError(t, err)
	defer m.Close()
	s := start(t, m, server.Options{Policy: decoder.Policy{SkipForced: true}})
	t.Run("go", func(t *testing.T) { goToolLoop(t, s) })
	t.Run("python", func(t *testing.T) { pythonToolLoop(t, s) })
}

func TestToolLoopsThroughLlamaServer(t *testing.T) {
	path, trained := llamatest.Real(t)
	toolLoops(t, llamatest.Serve(t, path).URL, trained)
}
