package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/sample"
	"github.com/tokenjig/tokenjig/internal/userfile"
)

const sampleNotice = "this shows that a choice is reproducible, not that it is good"

type sampleReport struct {
	PolicyID string             `json:"policy_id"`
	LogitsID string             `json:"logits_id"`
	Token    int32              `json:"token"`
	Size     int                `json:"support_size"`
	Support  []sample.Candidate `json:"support"`
	Policy   decoder.Policy     `json:"policy"`
	Note     string             `json:"note"`
}

func newSampleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sample --logits FILE",
		Short: "Audit one decoding step from a row of logits",
		Long: "Choose one token from a JSON array of logits, and show the support that it came\nfrom. -Infinity bans a token.\n\n" +
			processorOrder,
		Example: `  echo '[2.1, 1.5, 0.3, -0.2]' | tokenjig sample --logits - --top-p 0.8 --seed 7
  tokenjig sample --logits row.json --policy policy.yaml --position 12 --json`,
		Args: cobra.NoArgs,
	}
	var (
		policy policyFlags
		step   decoder.Step
	)
	path := cmd.Flags().String("logits", "", "a `FILE` with a JSON array of logits, or - for standard input")
	_ = cmd.MarkFlagRequired("logits")
	policy.register(cmd, "0")
	cmd.Flags().Int32SliceVar(&step.History, "history", nil, "the `IDS` of the output so far, for the penalties")
	cmd.Flags().IntVar(&step.Position, "position", 0, "the step's position `N` (default the length of --history)")
	kind := cmd.Flags().String("kind", "prose", "the `KIND` of position, for a split policy")
	top := cmd.Flags().Int("top", 0, "list only the `N` likeliest tokens (default 20, and all with --json)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *top < 0 {
			return errors.New("--top cannot be negative")
		}
		if step.Policy, err = policy.policy(cmd); err != nil {
			return err
		}
		if step.Kind, err = kindNamed("kind", *kind); err != nil {
			return err
		}
		if step.Row.Logits, err = readLogits(cmd, *path); err != nil {
			return err
		}
		step.Policy.Seed, step.RequestID = cmp.Or(step.Policy.Seed, new(uint64)), policy.requestID
		if !cmd.Flags().Changed("position") {
			step.Position = len(step.History)
		}
		if *asJSON {
			return printSample(cmd, step, cmp.Or(*top, sample.All), true)
		}
		return printSample(cmd, step, cmp.Or(*top, 20), false)
	}
	return cmd
}

func printSample(cmd *cobra.Command, step decoder.Step, top int, asJSON bool) error {
	policyID, err := step.Policy.ID()
	if err != nil {
		return err
	}
	d, err := step.Decide(top)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "note:", sampleNotice)
	if asJSON {
		return printJSON(cmd.OutOrStdout(), sampleReport{policyID, step.Row.ID(), d.Token, d.Size, d.Support, step.Policy, sampleNotice})
	}
	var out strings.Builder
	fmt.Fprintf(&out, "policy   %s\nlogits   %s\ntoken    %d\nsupport  %d of %d\n\n%8s  p\n", policyID, step.Row.ID(), d.Token, d.Size, len(step.Row.Logits), "id")
	for _, c := range d.Support {
		fmt.Fprintf(&out, "%8d  %.6f\n", c.ID, c.P)
	}
	if more := d.Size - len(d.Support); more > 0 {
		fmt.Fprintf(&out, "and %d more\n", more)
	}
	return printText(cmd.OutOrStdout(), out.String())
}

// nonFinite finds the bare words that Python writes for numbers that JSON lacks.
var nonFinite = regexp.MustCompile(`(?i)([\[,\s])(-?inf(?:inity)?|nan)\b`)

// readLogits also takes a batch of one row, and infinities spelled as words.
func readLogits(cmd *cobra.Command, path string) ([]float32, error) {
	text, err := readInput(cmd, path)
	if err != nil {
		return nil, err
	}
	if plain, err := userfile.Text(text); err == nil { // otherwise JSON names the fault
		text = nonFinite.ReplaceAll(plain, []byte(`$1"$2"`))
	}
	if text, err = userfile.JSON(inputName(path), text); err != nil {
		return nil, err
	}
	var items []json.RawMessage
	err = json.Unmarshal(text, &items)
	if err == nil && len(items) == 1 && items[0][0] == '[' {
		row := items[0]
		items = nil
		err = json.Unmarshal(row, &items)
	}
	if err != nil || len(items) == 0 {
		return nil, fmt.Errorf("%s: want an array with one number for each token, such as [2.1, 1.5, 0.3]", inputName(path))
	}
	logits := make([]float32, len(items))
	for i, item := range items {
		// Past float32's range comes an infinity, which bans the token or is refused.
		value, err := strconv.ParseFloat(strings.Trim(string(item), `"`), 32)
		isWord := item[0] == '"' && !math.IsInf(value, 0) && !math.IsNaN(value)
		if isWord || errors.Is(err, strconv.ErrSyntax) {
			return nil, fmt.Errorf("%s: item %d is %.40s; want a number, or -Infinity to ban the token", inputName(path), i, item)
		}
		logits[i] = float32(value)
	}
	return logits, nil
}
