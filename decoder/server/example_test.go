package server_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/decoder/server"
)

// A client needs nothing but the base URL.
func Example() {
	ctx := context.Background()
	m, err := model.Open(ctx, model.StandIn, model.Options{Tokenizer: "r50k_base"})
	if err != nil {
		log.Fatal(err)
	}
	handler, err := server.New(m, server.Options{APIKey: "secret"})
	if err != nil {
		log.Fatal(err)
	}
	site := httptest.NewServer(handler)
	defer site.Close()

	client := openai.NewClient(option.WithBaseURL(site.URL+"/v1"), option.WithAPIKey("secret"))
	reply, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("What time is it?")},
		Tools:    []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "clock"})},
		Seed:     openai.Int(1),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Choices[0].Message.ToolCalls[0].Function.Name)
	// Output: clock
}
