package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/sample"
	"github.com/tokenjig/tokenjig/fsm"
)

// policyFlags are --policy and the flags that choose one token.
type policyFlags struct {
	path, draw, requestID             string
	seed                              uint64
	temperature, topP, minP, typicalP float64
	frequency, presence, repetition   float64
	topK                              int
	allowed                           []int32
	biases                            []string
}

func (f *policyFlags) register(cmd *cobra.Command, defaultSeed string) {
	flags := cmd.Flags()
	flags.StringVar(&f.path, "policy", "", "a JSON or YAML policy `FILE`; it excludes the processors' flags, and the others override it")
	flags.Uint64Var(&f.seed, "seed", 0, "the seed `N` of the draws (default "+defaultSeed+")")
	flags.StringVar(&f.draw, "draw", "", "the draw convention, as a `WORD`: position (default) or bound")
	flags.StringVar(&f.requestID, "request-id", "", "an `ID` that goes into each draw")
	flags.Int32SliceVar(&f.allowed, "allowed-ids", nil, "allow only these token `IDS`")
	flags.StringSliceVar(&f.biases, "logit-bias", nil, "add to a token's logit, as `ID=NUMBER` or ID=ban")
	flags.Float64Var(&f.repetition, "repetition-penalty", 1, "divide positive logits of earlier tokens by `X`, and multiply the others")
	flags.Float64Var(&f.frequency, "frequency-penalty", 0, "subtract `X` for each earlier use of a token")
	flags.Float64Var(&f.presence, "presence-penalty", 0, "subtract `X` once from each earlier token")
	flags.Float64Var(&f.temperature, "temperature", 1, "divide the logits by `T`; 0 is greedy")
	flags.IntVar(&f.topK, "top-k", 0, "keep the `K` likeliest tokens; 0 keeps all")
	flags.Float64Var(&f.topP, "top-p", 1, "keep the fewest likeliest tokens whose mass reaches `P`")
	flags.Float64Var(&f.minP, "min-p", 0, "keep tokens at least `P` times as likely as the likeliest")
	flags.Float64Var(&f.typicalP, "typical-p", 1, "keep the most typical tokens up to mass `P`")
}

const processorOrder = `Without --policy, processors run in this order: allowed ids, logit bias,
repetition, frequency and presence penalties, temperature, top-k, top-p, min-p,
typical-p.`

// policy reads the file, if there is one, and applies the flags that were given.
func (f *policyFlags) policy(cmd *cobra.Command) (p decoder.Policy, err error) {
	if f.path != "" {
		if p, err = parseFile(cmd, f.path, decoder.ParsePolicy); err != nil {
			return p, err
		}
	}
	biases, err := parseBiases(f.biases)
	if err != nil {
		return p, err
	}
	for _, option := range []struct {
		flag      string
		processor sample.Processor
	}{
		{"allowed-ids", sample.AllowedIDs(f.allowed)},
		{"logit-bias", sample.LogitBias(biases)},
		{"repetition-penalty", sample.RepetitionPenalty(f.repetition)},
		{"frequency-penalty", sample.FrequencyPenalty(f.frequency)},
		{"presence-penalty", sample.PresencePenalty(f.presence)},
		{"temperature", sample.Temperature(f.temperature)},
		{"top-k", sample.TopK(f.topK)},
		{"top-p", sample.TopP(f.topP)},
		{"min-p", sample.MinP(f.minP)},
		{"typical-p", sample.Typical(f.typicalP)},
	} {
		if !cmd.Flags().Changed(option.flag) {
			continue
		}
		if f.path != "" {
			return p, fmt.Errorf("--%s cannot go with --policy, which fixes the processors and their order", option.flag)
		}
		if err := option.processor.Validate(); err != nil {
			return p, fmt.Errorf("--%s: %w", option.flag, err)
		}
		p.Processors = append(p.Processors, option.processor)
	}
	override(cmd, "seed", &p.Seed, &f.seed)
	p.Draw = cmp.Or(decoder.Draw(f.draw), p.Draw)
	return p, nil
}

// override sets a field only if its flag was given.
func override[T any](cmd *cobra.Command, flag string, field *T, value T) {
	if cmd.Flags().Changed(flag) {
		*field = value
	}
}

func parseBiases(pairs []string) (biases []sample.Bias, err error) {
	for _, pair := range pairs {
		left, right, _ := strings.Cut(pair, "=")
		id, badID := strconv.ParseInt(left, 10, 32)
		value, badValue := strconv.ParseFloat(right, 64)
		if right == "ban" {
			value, badValue = math.Inf(-1), nil
		}
		if badID != nil || badValue != nil {
			return nil, fmt.Errorf("--logit-bias: %q is not ID=NUMBER or ID=ban", pair)
		}
		biases = append(biases, sample.Bias{ID: int32(id), Value: value})
	}
	return biases, nil
}

// kindNamed finds a kind of position for a flag.
func kindNamed(flag, name string) (fsm.Kind, error) {
	var names []string
	for kind := range fsm.KindToolName + 1 {
		if kind.String() == name {
			return kind, nil
		}
		names = append(names, kind.String())
	}
	return 0, fmt.Errorf("--%s: %q is no kind of position; there are %s", flag, name, strings.Join(names, ", "))
}
