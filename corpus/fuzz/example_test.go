package fuzz_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tokenjig/tokenjig/corpus/fuzz"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/mask"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func Example() {
	// This vocabulary can begin "green", and cannot end it.
	vocabulary, err := tokenizer.FromBytes([][]byte{nil, []byte(`"`), []byte("red"), []byte("gre"), []byte("e")}, 0)
	if err != nil {
		log.Fatal(err)
	}
	g, err := grammar.Compile([]byte(`{"enum": ["red", "green"]}`), grammar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fuzzer, err := fuzz.New(mask.NewEngine(vocabulary), fuzz.Options{})
	if err != nil {
		log.Fatal(err)
	}
	report, err := fuzzer.Run(context.Background(), "colour", g) // in a test: fuzzer.Test(t, g)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Findings[0])
	// Output:
	// dead_end: tokens are allowed, but no sequence of them finishes the document
	//   text      `"gre` (2 tokens)
	//   then      `e`
	//   missing   `n`
	//   at        "" in the document, "" in the schema
}
