package replay_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/tokenjig/tokenjig/corpus/replay"
	"github.com/tokenjig/tokenjig/grammar"
)

func Example() {
	r, err := replay.New(replay.Options{Revise: func(*grammar.Grammar) (*grammar.Grammar, error) {
		return grammar.Compile([]byte(`{"properties": {"priority": {"enum": ["normal", "urgent"]}}}`), grammar.Options{})
	}})
	if err != nil {
		log.Fatal(err)
	}
	for report, err := range r.Files(slices.Values([]string{"../capture/testdata/version1.tjcap"})) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(report.Verdict, report.Illegal.Token.Text, report.Illegal.SchemaPointer)
	}
	// Output: illegal low /properties/priority/enum
}
