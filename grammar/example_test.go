package grammar_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/tokenjig/tokenjig/grammar"
)

func ExampleCompile() {
	g, err := grammar.Compile([]byte(`{"type": "string", "maxlength": 8}`), grammar.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, w := range g.Warnings() {
		fmt.Println(w)
	}
	// Output: /maxlength: the keyword "maxlength" is unknown, and is ignored; did you mean "maxLength"?
}

func ExampleError() {
	_, err := grammar.Compile([]byte(`{"type": "integer", "minimum": 5, "maximum": 9, "multipleOf": 10, "title": "n"}`), grammar.Options{})
	var cause *grammar.Error
	if errors.Is(err, grammar.ErrUnsatisfiable) && errors.As(err, &cause) {
		fmt.Println(cause.Clash)
	}
	// Output: [/type /minimum /maximum /multipleOf]
}
