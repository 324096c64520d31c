package envelope_test

import (
	"fmt"

	"github.com/tokenjig/tokenjig/decoder/envelope"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/mask"
	"github.com/tokenjig/tokenjig/tokenizer"
)

type Weather struct {
	City string `json:"city" jsonschema:"the city's name"`
	Days int    `json:"days,omitempty"`
}

// A hosted model cannot be masked, so its chunks are checked as they come.
func Example() {
	weather, _ := envelope.ToolFor[Weather]("get_weather", "Gives the forecast.")
	g, _ := grammar.CompileTools([]grammar.Tool{weather}, grammar.ToolOptions{Envelope: envelope.Hermes()})
	reader := envelope.NewReader(g)
	for _, chunk := range []string{"One moment.<tool", `_call>{"name":"get_weather","arguments":{"ci`, `ty":"Oslo"}}</tool_call>`} {
		events, _ := reader.Feed([]byte(chunk))
		for _, event := range events {
			if event.Kind == envelope.CallEnd {
				arguments, _ := envelope.Decode[Weather]([]byte(event.Text))
				fmt.Printf("%s %+v\n", event.Name, arguments)
			}
		}
	}
	// Output: get_weather {City:Oslo Days:0}
}

// In a sampling loop of one's own, the mask enforces the envelope and the splitter tells the parts.
func ExampleNewSplitter() {
	tools, _ := grammar.ParseTools([]byte(`[{"name": "now", "inputSchema": {"type": "object"}}]`))
	g, _ := grammar.CompileTools(tools, grammar.ToolOptions{Envelope: envelope.Mistral(), Reasoning: grammar.ReasoningOpened})
	vocabulary, _ := tokenizer.FromBytes([][]byte{[]byte("Hm."), []byte("[/THINK][TOOL_CALLS]no"), []byte("w[ARGS]{}"), []byte("pe")})
	matcher, _ := mask.NewEngine(vocabulary).NewMatcher(g)
	splitter := envelope.NewSplitter(matcher.State())
	for _, id := range []int32{0, 1, 3, 2} { // stands for sampling under matcher.Fill
		if matcher.Accept(id) == nil {
			events, _ := splitter.Feed([]byte(vocabulary.Spelling(id)))
			fmt.Println(events)
		}
	}
	// Output:
	// [{reasoning Hm. 0 }]
	// []
	// [{call_start  0 now} {arguments {} 0 now} {call_end {} 0 now}]
}

// A new envelope is data.
func ExampleNewReader() {
	custom, _ := grammar.ParseEnvelope([]byte(`{"forms": [{"call_open": "CALL ", "separator": "(", "call_close": ")"}]}`))
	weather, _ := envelope.ToolFor[Weather]("get_weather", "")
	g, _ := grammar.CompileTools([]grammar.Tool{weather}, grammar.ToolOptions{Envelope: custom})
	_, err := envelope.NewReader(g).Feed([]byte(`CALL get_weather({"city": 7})`))
	fmt.Println(err)
	// Output: call 0, of "get_weather": byte 26, at "/city": expected a string ("type" at "/properties/city/type")
}
