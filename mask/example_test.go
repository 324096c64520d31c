package mask_test

import (
	"fmt"
	"log"

	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/mask"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func Example() {
	g, err := grammar.Compile([]byte(`{"enum": ["yes", "no"]}`), grammar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	vocabulary, err := tokenizer.FromBytes([][]byte{[]byte(`"`), []byte("yes"), []byte("maybe"), nil}, 3)
	if err != nil {
		log.Fatal(err)
	}
	m, err := mask.NewEngine(vocabulary).NewMatcher(g)
	if err != nil {
		log.Fatal(err)
	}
	allowed := make([]uint32, (vocabulary.Size()+31)/32)
	for _, id := range []int32{0, 1, 0, 3} {
		if err := m.Fill(allowed); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%04b\n", allowed[0])
		if err := m.Accept(id); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// 0001
	// 0010
	// 0001
	// 1000
}
