package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// mode is one way to write, with its totals.
type mode struct {
	name  string
	every int
	write writer

	cases, valid, atLimit, validAtLimit, steps int
	time, ours                                 time.Duration
}

func (m *mode) try(ctx context.Context, t task, log io.Writer) error {
	out, err := m.write(ctx, t)
	if err != nil {
		return err
	}
	valid, err := holds(t.Schema, out.Text)
	if err != nil {
		return err
	}
	m.cases++
	m.valid += count(valid)
	m.atLimit += count(out.AtLimit)
	m.validAtLimit += count(valid && out.AtLimit)
	m.steps, m.time, m.ours = m.steps+out.Steps, m.time+out.Time, m.ours+out.Ours
	return json.NewEncoder(log).Encode(struct {
		ID    string `json:"id"`
		Mode  string `json:"mode"`
		Valid bool   `json:"valid"`
		output
	}{t.ID, m.name, valid, out})
}

func count(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// holds judges the first object in a text, so prose or a code fence around it does no harm.
func holds(schema []byte, text string) (bool, error) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	compiler.LoadURL = func(string) (io.ReadCloser, error) { return nil, errors.New("references are not loaded") }
	if err := compiler.AddResource("case:schema", bytes.NewReader(schema)); err != nil {
		return false, err
	}
	validator, err := compiler.Compile("case:schema")
	if err != nil {
		return false, err
	}
	values := json.NewDecoder(strings.NewReader(text[max(strings.IndexByte(text, '{'), 0):]))
	values.UseNumber()
	var value any
	return values.Decode(&value) == nil && validator.Validate(value) == nil, nil
}

func printModes(w io.Writer, modes []*mode) {
	fmt.Fprintln(w, "| Mode | Schemas | Valid | Reached the limit | Of those, valid | Tokens a second | Time outside the model |")
	fmt.Fprintln(w, "|---|---|---|---|---|---|---|")
	for _, m := range modes {
		ours := ""
		if m.ours > 0 {
			ours = fmt.Sprintf("%.2f%%", 100*m.ours.Seconds()/m.time.Seconds())
		}
		fmt.Fprintf(w, "| %s | %d | %d | %d | %d | %.1f | %s |\n",
			m.name, m.cases, m.valid, m.atLimit, m.validAtLimit, float64(m.steps)/m.time.Seconds(), ours)
	}
}
