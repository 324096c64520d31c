package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/grammar"
)

func ExampleOpen() {
	ctx := context.Background()
	// For a real model, give "http://127.0.0.1:8080" or "model.gguf", and no tokenizer.
	m, err := model.Open(ctx, model.StandIn, model.Options{Tokenizer: "r50k_base"})
	if err != nil {
		log.Fatal(err)
	}
	g, err := grammar.Compile([]byte(`{"enum": ["yes"]}`), grammar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := decoder.New(m, decoder.Options{}).Generate(ctx, decoder.Request{Prompt: "Is it so?", Grammar: g})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Text, m.Close())
	// Output: "yes" <nil>
}
