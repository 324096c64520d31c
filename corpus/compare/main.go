// Compare asks one model for a document per schema in several ways, and prints
// how many were valid and how fast they came. See docs/server.md.
//
//	go run -tags llama ./corpus/compare -model FILE.gguf -server http://127.0.0.1:8080 CASES
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/tokenjig/tokenjig/corpus/bench"
	"github.com/tokenjig/tokenjig/decoder"
	"github.com/tokenjig/tokenjig/decoder/model"
	"github.com/tokenjig/tokenjig/grammar"
)

type options struct {
	model, server, ids                       string
	cases, schemaBytes, maxTokens, httpEvery int
}

func main() {
	var o options
	flag.StringVar(&o.model, "model", "", "the .gguf `FILE` to run in process, on one thread")
	flag.StringVar(&o.server, "server", "", "the `URL` of a llama-server with the same file")
	flag.StringVar(&o.ids, "ids", "^(Glaiveai2K|BFCL)", "take the cases whose id matches this `REGEXP`")
	flag.IntVar(&o.cases, "n", 100, "take the first `N` such cases")
	flag.IntVar(&o.schemaBytes, "schema-bytes", 400, "leave out schemas of more than `N` bytes")
	flag.IntVar(&o.maxTokens, "max-tokens", 64, "write at most `N` tokens")
	flag.IntVar(&o.httpEvery, "http-every", 5, "drive llama-server token by token on every `N`th case")
	flag.Parse()
	if flag.NArg() != 1 || o.model == "" || o.server == "" || min(o.cases, o.maxTokens, o.httpEvery) < 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), o, flag.Arg(0), os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(2)
	}
}

// run prints the tables to out, and each output to log as a line of JSON.
func run(ctx context.Context, o options, path string, out, log io.Writer) error {
	cases, err := choose(o, path)
	if err != nil {
		return err
	}
	local, err := model.Open(ctx, o.model, model.Options{Threads: 1, Sequences: 1, ReusePrompts: true})
	if err != nil {
		return err
	}
	defer local.Close()
	remote, err := model.Open(ctx, o.server, model.Options{ReusePrompts: true})
	if err != nil {
		return err
	}
	defer remote.Close()

	nuclei := newNuclei(local)
	modes := []*mode{
		{name: "unconstrained", every: 1, write: native(o, false)},
		{name: "llama-server's json_schema", every: 1, write: native(o, true)},
		{name: "tokenjig in process", every: 1, write: masked(o, local, nil)},
		{name: "tokenjig over HTTP", every: o.httpEvery, write: masked(o, remote, nuclei)},
	}
	for i, c := range cases {
		prompt, err := local.Prompt(ctx, conversation(c.Schema), nil)
		if err != nil {
			return err
		}
		// The modes take turns, so that other load on the machine slows all alike.
		for _, m := range modes {
			if i%m.every != 0 {
				continue
			}
			if err := m.try(ctx, task{c, prompt, uint64(i)}, log); err != nil {
				return fmt.Errorf("%q, %s: %w", c.ID, m.name, err)
			}
		}
	}
	printModes(out, modes)
	nuclei.print(out)
	return nil
}

// conversation shows one example first: without it, a small model copies the schema.
func conversation(schema []byte) []decoder.Message {
	const ask = "Write a JSON object that fits this schema:\n"
	const example = `{"type":"object","properties":{"city":{"type":"string"},"days":{"type":"integer"}},"required":["city","days"]}`
	return []decoder.Message{
		{Role: "user", Content: ask + example},
		{Role: "assistant", Content: `{"city": "Oslo", "days": 3}`},
		{Role: "user", Content: ask + string(schema)},
	}
}

// choose returns small cases that are known to have a valid document, with their schemas compacted.
func choose(o options, path string) (chosen []bench.Case, err error) {
	ids, err := regexp.Compile(o.ids)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	all, err := bench.ReadCases(file, grammar.Options{KeyOrder: grammar.KeyOrderDeclared}, 0)
	if err != nil {
		return nil, err
	}
	for _, c := range all {
		var schema bytes.Buffer
		if !ids.MatchString(c.ID) || json.Compact(&schema, c.Schema) != nil || schema.Len() > o.schemaBytes {
			continue
		}
		if c.Schema = schema.Bytes(); len(chosen) < o.cases && slices.ContainsFunc(c.Tests, func(t bench.Test) bool { return t.Valid }) {
			chosen = append(chosen, c)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("no case fits -ids and -schema-bytes and has a valid text")
	}
	return chosen, nil
}
