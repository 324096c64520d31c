// A chat request. A field is honoured, or is known to have no bearing on the
// output, or is refused by name: a misspelt "response_format" must not end in
// text that nothing has constrained.

package server

import (
	"math"
	"slices"
	"strconv"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/sample"
	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// maxStops is sixteen times OpenAI's bound; each byte of prose is held against each stop.
const maxStops = 64

type request struct {
	messages []decoder.Message
	// tools are all shown to the model, which may call only the callable ones.
	tools, callable []grammar.Tool
	choice          grammar.ToolChoice
	singleCall      bool
	// schema is that of the response format, or nil for prose.
	schema []byte

	policy decoder.Policy
	// limitField is the name under which the token limit came.
	limitField          string
	stream, streamUsage bool
}

var (
	honoured = []string{
		"messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stream", "stream_options",
		"seed", "stop", "max_tokens", "max_completion_tokens", "min_tokens",
	}
	// inert fields are labels and hints. The model's name is one, as there is one model.
	inert = []string{
		"model", "user", "metadata", "safety_identifier", "service_tier", "prediction",
		"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
	}
)

// lacking lists what we do not offer, each with the one value, if any, that asks for nothing.
var lacking = map[string]struct{ harmless, why string }{
	"n":                  {"1", "a reply has one choice; send several requests"},
	"logprobs":           {"false", "log-probabilities are not returned"},
	"top_logprobs":       {"0", "log-probabilities are not returned"},
	"store":              {"false", "nothing is stored"},
	"modalities":         {`["text"]`, "the only output is text"},
	"audio":              {"", "the only output is text"},
	"functions":          {"[]", "use tools"},
	"function_call":      {"", "use tool_choice"},
	"reasoning_effort":   {"", "the model reasons as its chat template has it"},
	"verbosity":          {"", "ask for it in a message"},
	"moderation":         {"", "nothing is moderated"},
	"web_search_options": {"", "the server opens no URL"},
}

// numeric holds the sampling fields that are one number.
var numeric = map[string]struct {
	lo, hi    float64
	processor func(float64) sample.Processor
}{
	"repetition_penalty": {0.01, 100, sample.RepetitionPenalty},
	"frequency_penalty":  {-2, 2, sample.FrequencyPenalty},
	"presence_penalty":   {-2, 2, sample.PresencePenalty},
	"temperature":        {0, 2, sample.Temperature},
	"top_p":              {0, 1, sample.TopP},
	"min_p":              {0, 1, sample.MinP},
	"typical_p":          {0, 1, sample.Typical},
}

// samplingOrder is the order in which the processors run.
var samplingOrder = []string{
	"logit_bias", "repetition_penalty", "frequency_penalty", "presence_penalty", "temperature", "top_k", "top_p", "min_p", "typical_p",
}

func (s *Server) parseRequest(text []byte) (*request, error) {
	body := field{reading: &reading{digits: s.opts.MaxBodyBytes}}.parse(text)
	known := slices.Concat(honoured, samplingOrder, inert)
	body.members(func(key string, f field) {
		if lack, ok := lacking[key]; ok {
			if known = append(known, key); string(f.json()) != lack.harmless {
				f.unsupported(lack.why)
			}
		}
	})
	body.only(known...)
	streamOptions := body.get("stream_options")
	streamOptions.only("include_usage", "include_obfuscation")
	if padding := streamOptions.get("include_obfuscation"); padding.flag() {
		padding.unsupported("chunks are not padded")
	}
	req := &request{
		messages: readMessages(body.get("messages").required()),
		schema:   readFormat(body.get("response_format")),
		policy:   s.opts.Policy,
		stream:   body.get("stream").flag(), streamUsage: streamOptions.get("include_usage").flag(),
	}
	req.readTools(body)
	req.readSampling(body, s.model.Tokenizer().Size())
	req.readEnding(body)
	if body.fault != nil {
		return nil, body.fault
	}
	return req, nil
}

const schemaField = "response_format.json_schema.schema"

func readFormat(format field) []byte {
	if !format.given() {
		return nil
	}
	switch format.get("type").required().word("text", "json_object", "json_schema") {
	case "json_schema":
		format.only("type", "json_schema")
		wrapper := format.get("json_schema").required()
		wrapper.only("name", "description", "strict", "schema")
		return wrapper.get("schema").required().json()
	case "json_object":
		format.only("type")
		return []byte(`{"type":"object"}`)
	}
	format.only("type")
	return nil
}

func (r *request) readTools(body field) {
	body.get("tools").items(func(tool field) {
		tool.get("type").word("function")
		function := tool.get("function").required()
		tool.only("type", "function", "cache_control")
		function.only("name", "description", "parameters", "strict")
		r.tools = append(r.tools, grammar.Tool{
			Name: function.get("name").required().text(), Description: function.get("description").text(),
			Parameters: function.get("parameters").json(),
		})
	})
	r.callable = r.tools
	if parallel := body.get("parallel_tool_calls"); parallel.given() {
		r.singleCall = !parallel.flag()
	}
	choice := body.get("tool_choice")
	switch {
	case !choice.is(jsontree.Object):
		r.choice = grammar.ToolChoice(choice.word("auto", "required", "none"))
	case choice.get("type").required().word("function", "allowed_tools") == "function":
		r.choice = grammar.ChooseTool(r.toolNamedIn(choice).Name)
	default:
		allowed := choice.get("allowed_tools").required()
		r.choice, r.callable = grammar.ToolChoice(allowed.get("mode").required().word("auto", "required")), nil
		allowed.get("tools").required().items(func(f field) { r.callable = append(r.callable, r.toolNamedIn(f)) })
	}
	if r.choice == grammar.ChoiceRequired && len(r.callable) == 0 {
		choice.invalid("a call is required, and there are no tools")
	}
}

func (r *request) toolNamedIn(f field) grammar.Tool {
	name := f.get("function").required().get("name").required()
	i := r.toolIndex(name.text())
	if i < 0 {
		name.invalid("no tool is named %.128q", name.text())
		return grammar.Tool{}
	}
	return r.tools[i]
}

func (r *request) toolIndex(name string) int {
	return slices.IndexFunc(r.tools, func(t grammar.Tool) bool { return t.Name == name })
}

func (r *request) readSampling(body field, vocabulary int) {
	var processors []sample.Processor
	for _, name := range samplingOrder {
		switch f := body.get(name); {
		case !f.given():
		case name == "top_k": // vLLM's clients send -1 for none
			processors = append(processors, sample.TopK(int(max(f.integer(-1, math.MaxInt32), 0))))
		case name == "logit_bias":
			if biases := readBiases(f, vocabulary); len(biases) > 0 { // even an empty one would ask for full rows
				processors = append(processors, sample.LogitBias(biases))
			}
		default:
			n := numeric[name]
			processors = append(processors, n.processor(f.number(n.lo, n.hi)))
		}
	}
	if processors != nil {
		r.policy.Processors, r.policy.Split = processors, nil
	}
	if seed := body.get("seed"); seed.given() {
		r.policy.Seed = new(uint64(seed.integer(math.MinInt64, math.MaxInt64)))
	}
}

func readBiases(f field, vocabulary int) (biases []sample.Bias) {
	const ban = -100
	f.members(func(key string, bias field) {
		id, err := strconv.Atoi(key)
		if err != nil || id < 0 || id >= vocabulary || strconv.Itoa(id) != key {
			bias.invalid("want a token id of this model, from 0 to %d", vocabulary-1)
		}
		value := bias.number(ban, -ban)
		if value == ban {
			value = math.Inf(-1)
		}
		biases = append(biases, sample.Bias{ID: int32(id), Value: value})
	})
	return biases
}

func (r *request) readEnding(body field) {
	r.limitField = "max_completion_tokens"
	limit, old := body.get(r.limitField), body.get("max_tokens")
	if !limit.given() && old.given() {
		limit, r.limitField = old, old.path
	} else if old.given() && !jsontree.Equal(old.value, limit.value) {
		old.invalid("it differs from max_completion_tokens; give one of them")
	}
	if limit.given() {
		r.policy.MaxTokens = int(limit.integer(1, math.MaxInt32))
	}
	if least := body.get("min_tokens"); least.given() {
		r.policy.MinTokens = int(least.integer(0, math.MaxInt32))
	}

	var stops []string
	addStop := func(f field) {
		if stops = append(stops, f.text()); f.text() == "" || len(stops) > maxStops {
			f.invalid("want at most %d stops, none of them empty", maxStops)
		}
	}
	if stop := body.get("stop"); stop.is(jsontree.String) {
		addStop(stop)
	} else {
		stop.items(addStop)
	}
	r.policy.Stop = slices.Concat(r.policy.Stop, stops)
}
