// Retries. An attempt is a whole generation, and where another could follow, its
// events wait until it has succeeded: two attempts never mix.

package decoder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// run makes attempts until one ends in something other than ErrModel. It
// returns at least one Result.
func (d *Decoder) run(ctx context.Context, req Request, emit sink) (results []Result, err error) {
	req.Policy = req.Policy.seeded() // once, so that a retry writes the same
	var attempts []Attempt
	var held []Event
	deliver, holds := emit, d.opts.Retries > 0 || d.opts.Fallback != nil
	if holds {
		deliver = func(e Event) bool {
			held = append(held, e)
			return true
		}
	}
	for retries := 0; ; {
		held = nil
		results, err = d.attempt(ctx, req, deliver)
		attempt := Attempt{Model: d.model.ID(), PolicyID: results[0].PolicyID, Tokens: len(results[0].Tokens)}
		if err != nil {
			attempt.Error = err.Error()
		}
		if attempts = append(attempts, attempt); !errors.Is(err, ErrModel) {
			break
		}
		if retries < d.opts.Retries {
			retries++
			pause(ctx, d.opts.RetryDelay)
			continue
		}
		if d.opts.Fallback == nil {
			break
		}
		if refusal := d.handOver(&req); refusal != nil {
			err = fmt.Errorf("%w; and no fall-back: %w", err, refusal)
			break
		}
		d, retries = d.opts.Fallback, 0
	}
	if holds && err != nil {
		results, held = []Result{results[0].withoutOutput()}, nil
	}
	for i := range results {
		results[i].Attempts = attempts
	}
	return results, cmp.Or(emit.all(held), err)
}

// handOver readies a request for the fall-back, in whose vocabulary token ids
// may mean something else.
func (d *Decoder) handOver(req *Request) error {
	p := &req.Policy
	p.Model = ""
	if d.model.Tokenizer().ID() == d.opts.Fallback.model.Tokenizer().ID() {
		return nil
	}
	if req.Tokens != nil || req.Filter != nil || len(p.StopIDs) > 0 || p.picksTokens() {
		return errors.New("the request names token ids, and the fall-back has another vocabulary")
	}
	p.Tokenizer = ""
	return nil
}

// pause returns early if ctx ends, which the next attempt then reports.
func pause(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}
