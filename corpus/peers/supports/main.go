// Command supports serves transformers_supports.py. For each sampling step on
// standard input, as JSON, it prints the ranked support on one line.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/tokenjig/tokenjig/decoder/sample"
)

func main() {
	var sampler sample.Sampler
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for in.More() {
		step := sample.Step{Top: sample.All}
		if err := in.Decode(&step); err != nil {
			log.Fatal(err)
		}
		result, err := sampler.Sample(step)
		if err != nil {
			log.Fatal(err)
		}
		if err := out.Encode(result.Support); err != nil {
			log.Fatal(err)
		}
	}
}
