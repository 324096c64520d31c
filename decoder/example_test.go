package decoder_test

import (
	"context"
	"fmt"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/sample"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/mask"
)

func Example() {
	model := scripted(`{"ok":|maybe|}`) // stands for any Model; see package decoder/model
	g, _ := grammar.Compile([]byte(`{"properties": {"ok": {"const": true}}, "required": ["ok"], "maxProperties": 1}`),
		grammar.Options{Whitespace: grammar.WhitespaceCompact})

	result, err := decoder.New(model, decoder.Options{}).Generate(context.Background(), decoder.Request{
		Prompt:  "Is it working?",
		Grammar: g,
		Policy:  decoder.Policy{Processors: []sample.Processor{sample.Temperature(0)}},
	})
	fmt.Println(result.Text, result.Finish, err)
	// Output: {"ok":true} schema_complete <nil>
}

func ExampleSequence() {
	model := scripted(`[1,|2]`)
	g, _ := grammar.Compile([]byte(`{"type": "array"}`), grammar.Options{})

	s, _ := decoder.NewSequence(mask.NewEngine(model.Tokenizer()), decoder.Request{Grammar: g})
	for !s.Done() {
		row, _ := model.Logits(context.Background(), decoder.Query{Tokens: s.Result().Tokens})
		decision, _ := s.Decide(row, 0)
		events, _ := s.Accept(decision.Token)
		fmt.Println(events[0].Text)
	}
	// Output:
	// [1,
	// 2]
}

func ExampleStep_Decide() {
	policy, _ := decoder.ParsePolicy([]byte("version: 1\nseed: 7\nprocessors: [{top_p: 0.8}]"))
	decision, _ := decoder.Step{Policy: policy, Row: decoder.Row{Logits: []float32{2.4, 1.5, 0.6, -0.2}}}.Decide(sample.All)
	for _, c := range decision.Support {
		fmt.Printf("%d %.3f\n", c.ID, c.P)
	}
	// Output:
	// 0 0.711
	// 1 0.289
}
