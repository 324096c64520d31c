// A finished output, taken apart into prose, reasoning, an answer and calls.

package main

// #include "tokenjig.h"
import "C"

import (
	"slices"
	"strings"

	"github.com/tokenjig/tokenjig/decoder/envelope"
)

type call struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

//export tokenjig_split
func tokenjig_split(h C.tokenjig_matcher, output *C.tokenjig_token, count C.size_t, out *C.tokenjig_buffer,
	report *C.tokenjig_error,
) C.tokenjig_status {
	return guardMatcher(h, report, func(m *matcher) error {
		tokens := view[int32](output, count)
		if end := slices.IndexFunc(tokens, func(id int32) bool { return slices.Contains(m.ends, id) }); end >= 0 {
			tokens = tokens[:end]
		}
		var events []envelope.Event
		splitter, follower := envelope.NewSplitter(m.State()), m.Clone()
		for _, id := range tokens {
			if err := follower.Accept(id); err != nil {
				return err
			}
			more, err := splitter.Feed([]byte(m.vocabulary.Spelling(id)))
			if err != nil {
				return err
			}
			events = append(events, more...)
		}
		held, whole := splitter.End()
		pieces, calls := map[envelope.Kind][]string{}, []call{}
		for _, e := range append(events, held...) {
			pieces[e.Kind] = append(pieces[e.Kind], e.Text)
			if e.Kind == envelope.CallEnd {
				calls = append(calls, call{e.Name, e.Text})
			}
		}
		joined := func(kind envelope.Kind) string { return strings.Join(pieces[kind], "") }
		return giveJSON(out, map[string]any{
			"text": joined(envelope.Text), "reasoning": joined(envelope.Reasoning), "answer": joined(envelope.Answer),
			"calls": calls, "complete": whole,
		})
	})
}
