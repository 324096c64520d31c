package decoder

import (
	"errors"
	"iter"

	"github.com/tokenjig/tokenjig/decoder/envelope"
	"github.com/tokenjig/tokenjig/grammar"
)

// Parse yields the events of Stream from the text of a model that cannot be
// masked, in any JSON spelling. It stops reading at a stop string, at an error
// of the chunks, or at the first byte that g makes impossible: fsm.ErrRefused.
// Text that ends too soon finishes as FinishLength.
//
// The grammar may be nil. Of the policy, only Stop and KeepStop count.
func Parse(g *grammar.Grammar, p Policy, chunks iter.Seq2[string, error]) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		result, err := parse(g, p, chunks, func(e Event) bool { return yield(e, nil) })
		if !errors.Is(err, errAbandoned) {
			yield(Event{Kind: EventFinish, Result: &result}, err)
		}
	}
}

func parse(g *grammar.Grammar, p Policy, chunks iter.Seq2[string, error], emit sink) (r Result, err error) {
	var splitter *envelope.Splitter
	if g != nil {
		splitter = envelope.NewReader(g)
	}
	out, err := newOutput(splitter, p)
	if err != nil {
		return Result{Finish: FinishError}, err
	}
	for chunk, failure := range chunks {
		if err = failure; err == nil {
			err = out.write([]byte(chunk))
		}
		if err := emit.all(out.take()); err != nil {
			return r, err
		}
		if err != nil || out.stopped() {
			break
		}
	}
	reason := FinishEndToken
	if err != nil {
		reason = finishFor(err)
	} else if isDocument(g) {
		reason = FinishSchemaComplete
	}
	out.finish(&r, reason)
	out.describe(&r)
	if err := emit.all(out.take()); err != nil {
		return r, err
	}
	return r, err
}

// isDocument reports whether the text under g, if it has any, is a schema's document.
func isDocument(g *grammar.Grammar) bool {
	if g == nil {
		return false
	}
	opts, isTurn := g.ToolOptions()
	return !isTurn || opts.Answer != nil
}
