package bench

import (
	"slices"
	"time"
)

// Report holds the figures of one run. In JSON, durations are nanoseconds.
type Report struct {
	// Setup and SetupBytes are the time and the lasting memory of one mask.NewEngine.
	Setup      time.Duration `json:"setup_ns"`
	SetupBytes int           `json:"setup_bytes"`

	// Cold gives each schema a new engine, so its token caches start empty.
	Cold Timings `json:"cold"`
	// Shared shows each schema once to one engine.
	Shared Timings `json:"shared"`
	// Warm compiles and runs a schema that the engine has just run.
	Warm Timings `json:"warm"`
	// CacheBytes is what the engine's caches hold after Shared.
	CacheBytes int `json:"cache_bytes"`

	// OneGoroutine and TwoGoroutines are warm masks a second from one engine.
	OneGoroutine  float64 `json:"masks_per_second_1"`
	TwoGoroutines float64 `json:"masks_per_second_2"`

	// ForcedShare is the share of tokens that the matcher names in advance, so
	// that they need no call to a model.
	ForcedShare float64 `json:"forced_share"`

	// Results holds Shared case by case, including those that do not pass.
	Results []Result `json:"-"`
}

// Timings covers the cases that pass.
type Timings struct {
	// First is compile, new matcher and first mask, for each schema.
	First Summary `json:"first"`
	// Mask is fill and accept, for each token of the valid texts.
	Mask Summary `json:"mask"`
}

// Summary describes a set of durations.
type Summary struct {
	Count int           `json:"count"`
	Mean  time.Duration `json:"mean_ns"`
	P50   time.Duration `json:"p50_ns"`
	P99   time.Duration `json:"p99_ns"`
	Max   time.Duration `json:"max_ns"`
}

// Verdict says whether the masks agree with a case's labels.
type Verdict string

// The verdicts.
const (
	Pass           Verdict = "pass"
	Refused        Verdict = "refused"         // the schema does not compile
	RejectsValid   Verdict = "rejects_valid"   // a valid text is refused
	AcceptsInvalid Verdict = "accepts_invalid" // an invalid text gets through
	Fault          Verdict = "fault"           // a mask could not be computed
)

// Result is the verdict and the timings of one case.
type Result struct {
	ID      string          `json:"id"`
	Verdict Verdict         `json:"verdict"`
	Detail  string          `json:"detail,omitempty"`
	First   time.Duration   `json:"first_ns"`
	Masks   []time.Duration `json:"mask_ns"`
}

func timingsOf(results []Result) Timings {
	var firsts, masks []time.Duration
	for _, r := range results {
		if r.Verdict == Pass && r.First > 0 {
			firsts, masks = append(firsts, r.First), append(masks, r.Masks...)
		}
	}
	return Timings{summarize(firsts), summarize(masks)}
}

// summarize sorts times.
func summarize(times []time.Duration) Summary {
	n := len(times)
	if n == 0 {
		return Summary{}
	}
	slices.Sort(times)
	var total time.Duration
	for _, t := range times {
		total += t
	}
	return Summary{Count: n, Mean: total / time.Duration(n), P50: times[n/2], P99: times[n*99/100], Max: times[n-1]}
}
