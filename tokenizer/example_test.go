package tokenizer_test

import (
	"fmt"
	"log"

	"github.com/tokenjig/tokenjig/tokenizer"
)

func ExampleOpen() {
	t, err := tokenizer.Open("r50k_base")
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range t.Encode("Hello world") {
		fmt.Printf("%d %q\n", id, t.Bytes(id))
	}
	fmt.Println(t.Spelling(t.EOS()[0]))
	// Output:
	// 15496 "Hello"
	// 995 " world"
	// <|endoftext|>
}

func ExampleFromBytes() {
	t, err := tokenizer.FromBytes([][]byte{[]byte("a"), []byte("b"), []byte("ab"), nil}, 3)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Encode("aab"), t.EOS())
	// Output: [0 2] [3]
}
