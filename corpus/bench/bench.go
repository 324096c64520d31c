// Package bench times masks on schemas and their texts.
//
// Latency is measured on one core, garbage collection included. For that, Run
// changes GOMAXPROCS while it works, so nothing else should run in the process.
package bench

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/tokenjig/tokenjig/mask"
	"github.com/tokenjig/tokenjig/tokenizer"
)

// Options bounds the parts of a run that do not cover every case once.
type Options struct {
	// ColdCases is how many cases get an engine of their own; 0 means 50.
	ColdCases int
	// ThroughputTime is how long each count of goroutines runs; 0 means a second.
	ThroughputTime time.Duration
	// Engine holds the options of every engine.
	Engine []mask.EngineOption
}

// throughputCases keeps the matchers that are held at once within a server's batch.
const throughputCases = 256

// ErrNoCases is returned by Run when it has nothing to time.
var ErrNoCases = errors.New("no cases to time")

// Run times cases. One that does not pass is listed in Results and left out of
// the figures. The error is ErrNoCases, the context's, or a limit that is met
// while looking for forced tokens.
func Run(ctx context.Context, t *tokenizer.Tokenizer, cases []Case, opts Options) (*Report, error) {
	if len(cases) == 0 {
		return nil, ErrNoCases
	}
	trials := make([]*trial, len(cases))
	for i, c := range cases {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		trials[i] = newTrial(t, c)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))

	report := &Report{}
	before, began := heapBytes(), time.Now()
	engine := mask.NewEngine(t, opts.Engine...)
	report.Setup = time.Since(began)
	report.SetupBytes = max(heapBytes()-before, 0)

	// Shared comes first: automata are cached for the whole process, and only
	// the first pass pays for building them.
	shared := newRunner(engine)
	report.Results = runAll(ctx, trials, shared.run)
	report.Shared, report.CacheBytes = timingsOf(report.Results), engine.CacheBytes()

	var timed []*trial
	for i, result := range report.Results {
		if result.Verdict == Pass && result.First > 0 {
			timed = append(timed, trials[i])
		}
	}
	report.Warm = timingsOf(runAll(ctx, timed, func(t *trial) Result {
		shared.run(t)
		return shared.run(t)
	}))
	report.Cold = timingsOf(runAll(ctx, spread(timed, cmp.Or(opts.ColdCases, 50)), func(one *trial) Result {
		cold := newRunner(mask.NewEngine(t, opts.Engine...))
		runtime.GC() // the set-up's garbage is not the schema's
		return cold.run(one)
	}))

	var err error
	if report.ForcedShare, err = forcedShare(ctx, shared, timed); err != nil {
		return nil, err
	}
	var batch []sequence
	for _, one := range spread(timed, throughputCases) {
		batch = append(batch, shared.sequences(one)...)
	}
	period := cmp.Or(opts.ThroughputTime, time.Second)
	report.OneGoroutine = throughput(ctx, engine, batch, 1, period)
	report.TwoGoroutines = throughput(ctx, engine, batch, 2, period)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return report, nil
}

// runAll stops early if ctx ends.
func runAll(ctx context.Context, trials []*trial, run func(*trial) Result) []Result {
	results := make([]Result, 0, len(trials))
	for _, t := range trials {
		if ctx.Err() != nil {
			break
		}
		results = append(results, run(t))
	}
	return results
}

// spread returns at most so many trials, evenly spaced.
func spread(trials []*trial, most int) []*trial {
	picked := make([]*trial, min(len(trials), max(most, 0)))
	for i := range picked {
		picked[i] = trials[i*len(trials)/len(picked)]
	}
	return picked
}

func heapBytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func forcedShare(ctx context.Context, r *runner, trials []*trial) (float64, error) {
	forced, tokens := 0, 0
	for _, t := range trials {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		for _, s := range r.sequences(t) {
			n, err := s.forced()
			if err != nil {
				return 0, err
			}
			forced, tokens = forced+n, tokens+len(s.tokens)
		}
	}
	return float64(forced) / float64(max(tokens, 1)), nil
}

// throughput returns masks a second, with each goroutine going round the batch
// from its own place in it.
func throughput(ctx context.Context, e *mask.Engine, batch []sequence, goroutines int, period time.Duration) float64 {
	if len(batch) == 0 {
		return 0
	}
	runtime.GOMAXPROCS(goroutines)
	runtime.GC()
	counts := make([]int, goroutines)
	var group sync.WaitGroup
	began := time.Now()
	for g := range goroutines {
		group.Go(func() {
			r, count := newRunner(e), 0
			for i := g * len(batch) / goroutines; ctx.Err() == nil && (count == 0 || time.Since(began) < period); i++ {
				s := batch[i%len(batch)]
				if accepted, _ := r.accepts(s.start, s.tokens, nil); !accepted {
					break
				}
				count += len(s.tokens)
			}
			counts[g] = count
		})
	}
	group.Wait()
	total := 0
	for _, count := range counts {
		total += count
	}
	return float64(total) / time.Since(began).Seconds()
}
