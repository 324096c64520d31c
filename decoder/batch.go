package decoder

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"sync"

	"github.com/tokenjig/tokenjig/internal/limit"
)

const defaultParallel = 4

// Batch is Generate for each request, several at once. They share nothing that
// a choice depends on, so each gets the tokens that it would get alone, and one
// that fails does not stop the others.
func (d *Decoder) Batch(ctx context.Context, reqs []Request) ([]Result, []error) {
	results, errs := make([]Result, len(reqs)), make([]error, len(reqs))
	slots := make(chan struct{}, cmp.Or(max(d.opts.Parallel, 0), defaultParallel))
	var running sync.WaitGroup
	for i, req := range reqs {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			results[i], errs[i] = d.Generate(ctx, req)
		})
	}
	running.Wait()
	return results, errs
}

// BestOf generates n candidates as a Batch, with the request IDs "ID#0" and up,
// and returns the one that judge keeps and scores highest; the first, of equals.
// Judge sees only complete outputs. A nil one scores the mean log-probability.
func (d *Decoder) BestOf(ctx context.Context, req Request, n int, judge func(Result) (score float64, keep bool)) (Result, error) {
	if err := within("best_of", n, 1, limit.Default.Candidates); err != nil {
		return Result{Finish: FinishError}, err
	}
	if judge == nil {
		judge = func(r Result) (float64, bool) { return r.normalized(1), true }
	}
	req.Policy = req.Policy.seeded()
	reqs := make([]Request, n)
	for i := range reqs {
		reqs[i] = req
		reqs[i].ID += "#" + strconv.Itoa(i)
	}
	results, errs := d.Batch(ctx, reqs)
	best, bestScore := -1, 0.0
	for i, r := range results {
		if errs[i] != nil && !errors.Is(errs[i], ErrEmptySupport) {
			return r.withoutOutput(), errs[i]
		}
		if !r.Complete {
			continue
		}
		if score, keep := judge(r); keep && !math.IsNaN(score) && (best < 0 || score > bestScore) {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return Result{Finish: FinishError}, errors.Join(ErrNoCandidate, cmp.Or(errs...))
	}
	return results[best], nil
}
