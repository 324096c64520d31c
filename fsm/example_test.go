package fsm_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/tokenjig/tokenjig/fsm"
	"github.com/tokenjig/tokenjig/grammar"
)

func Example() {
	g, err := grammar.Compile([]byte(`{"required": ["unit"], "properties": {"unit": {"enum": ["celsius", "kelvin"]}}}`), grammar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	state, _, err := fsm.New(g).Start().Feed([]byte(`{"unit": "k`))
	if err != nil {
		log.Fatal(err)
	}
	rest, err := state.Completion()
	fmt.Println(state.Kind(), string(rest), err)
	fmt.Println(fsm.Check(g, strings.NewReader(`{"unit": "fahrenheit"}`)))
	// Output:
	// enum elvin"} <nil>
	// byte 10, at "/unit": expected "celsius" or "kelvin" ("enum" at "/properties/unit/enum")
}
