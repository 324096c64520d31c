package sample_test

import (
	"fmt"
	"log"

	"github.com/tokenjig/tokenjig/decoder/sample"
)

func Example() {
	var sampler sample.Sampler // reuse it for every step
	result, err := sampler.Sample(sample.Step{
		Logits:     []float32{3, 2.1, 1.5, 0.3, -0.2},
		Mask:       []uint32{0b11110}, // the grammar refuses token 0
		Processors: []sample.Processor{sample.Temperature(0.8), sample.TopP(0.9)},
		Draw:       42,
		Top:        sample.All,
		Audit:      true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("token %d; the mask removed %.2f\n", result.Token, result.MaskedMass)
	for _, c := range result.Support {
		fmt.Printf("%d: %.3f\n", c.ID, c.P)
	}
	// Output:
	// token 1; the mask removed 0.58
	// 1: 0.679
	// 2: 0.321
}
