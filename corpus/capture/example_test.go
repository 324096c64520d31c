package capture_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tokenjig/tokenjig/corpus/capture"
	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/tokenizer"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)
	vocab, err := tokenizer.FromBytes([][]byte{[]byte("true"), []byte("false"), []byte("<end>")}, 2)
	check(err)

	// Record what another sampler chose.
	path := filepath.Join(folder, "answer"+capture.Extension)
	w, err := capture.Create(path, vocab, capture.Options{Top: 64, Labels: map[string]string{"task": "quiz"}})
	check(err)
	defer w.Close()
	check(w.Add(decoder.Row{Logits: []float32{1, 2, -5}}, 1))
	check(w.Add(decoder.Row{Logits: []float32{-5, -5, 4}}, 2))
	check(w.Commit(decoder.FinishEndToken))

	f, err := capture.Open(path)
	check(err)
	defer f.Close()
	fmt.Println(f.Labels, f.Tokens, f.Finish)
	// Output: map[task:quiz] [1 2] end_token
}
