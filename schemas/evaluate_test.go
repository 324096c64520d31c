package schemas

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/grammar"
)

var (
	casesPath = flag.String("cases", "", "evaluate Diff on this JSON Lines `FILE`, which may be gzipped, instead of the examples")
	editCount = flag.Int("edits", 300, "number of schemas to edit")
	editSeed  = flag.Uint64("seed", 1, "seed of the sample and the edits")
)

// testCase is a schema with labelled instances.
type testCase struct {
	ID     string
	Schema json.RawMessage
	Tests  []instance
}

type instance struct {
	Text  string
	Valid bool
}

func readCases(t *testing.T) (cases []testCase) {
	if *casesPath == "" {
		for i := range *editCount {
			name := Names()[i%len(Names())]
			schema, _ := Lookup(name)
			cases = append(cases, testCase{ID: name, Schema: schema})
		}
		return cases
	}
	f, err := os.Open(*casesPath)
	require.NoError(t, err)
	defer f.Close()
	var in io.Reader = f
	if strings.HasSuffix(*casesPath, ".gz") {
		in, err = gzip.NewReader(f)
		require.NoError(t, err)
	}
	for lines := json.NewDecoder(in); lines.More(); {
		var c testCase
		require.NoError(t, lines.Decode(&c))
		cases = append(cases, c)
	}
	return cases
}

func decode(t *testing.T, text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&v))
	return v
}

// compileRevision returns nil for an unsatisfiable schema, as Diff takes it.
func compileRevision(schema []byte) (*grammar.Grammar, error) {
	g, err := grammar.Compile(schema, grammar.Options{})
	if errors.Is(err, grammar.ErrUnsatisfiable) {
		return nil, nil
	}
	return g, err
}

// independent returns a validator that shares no code with Diff, or nil if it cannot read the schema.
func independent(schema []byte) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	compiler.LoadURL = func(string) (io.ReadCloser, error) { return nil, os.ErrNotExist }
	if compiler.AddResource("mem://case/schema.json", bytes.NewReader(schema)) != nil {
		return nil
	}
	s, _ := compiler.Compile("mem://case/schema.json")
	return s
}

// evaluation counts what TestSeededEdits reports.
type evaluation struct {
	count                 map[string]int
	diffTimes, totalTimes []time.Duration
	witnessSizes          []int
}

func (e *evaluation) try(t *testing.T, c testCase, rng *rand.Rand) {
	schema := decode(t, c.Schema)
	change, ok := editOnce(schema, rng)
	if !ok {
		return
	}
	edited, err := json.Marshal(schema)
	require.NoError(t, err)
	e.count["edit "+change.name]++
	if relation := e.compare(t, c.ID+", "+change.name, c, edited); change.neutral && relation != Unknown {
		assert.Equal(t, Equivalent, relation, c.ID)
	}
}

// compare runs Diff, and holds its answer against the validator and the labelled instances.
func (e *evaluation) compare(t *testing.T, label string, c testCase, edited []byte) Relation {
	began := time.Now()
	before, errBefore := compileRevision(c.Schema)
	after, errAfter := compileRevision(edited)
	compiled := time.Now()
	result := Comparison{Relation: Unknown, Undecided: errors.Join(errBefore, errAfter)}
	if result.Undecided == nil {
		result = Diff(before, after)
	}
	e.diffTimes, e.totalTimes = append(e.diffTimes, time.Since(compiled)), append(e.totalTimes, time.Since(began))
	if took := time.Since(began); took > time.Second {
		t.Logf("%s: slow: %v", label, took)
	}
	e.count[string(result.Relation)]++
	if result.Relation == Unknown {
		t.Logf("%s: unknown: %.200v", label, result.Undecided)
		return Unknown
	}

	old, revised := independent(c.Schema), independent(edited)
	e.confirm(t, label, result.OnlyOld, old, revised, after)
	e.confirm(t, label, result.OnlyNew, revised, old, before)
	for _, test := range c.Tests {
		// A label is about the old schema. Where the validator shares it, the validator judges the new one.
		value := decode(t, []byte(test.Text))
		if old == nil || revised == nil || (old.Validate(value) == nil) != test.Valid {
			continue
		}
		e.count["instances checked"]++
		if valid := revised.Validate(value) == nil; test.Valid && !valid {
			assert.NotNil(t, result.OnlyOld, "%s: lost %s", label, test.Text)
		} else if valid && !test.Valid {
			assert.NotNil(t, result.OnlyNew, "%s: gained %s", label, test.Text)
		}
	}
	return result.Relation
}

func (e *evaluation) confirm(t *testing.T, label string, w *Witness, allows, rejects *jsonschema.Schema, rejecting *grammar.Grammar) {
	if w == nil {
		return
	}
	e.witnessSizes = append(e.witnessSizes, len(w.JSON))
	assert.Equal(t, rejecting != nil, w.Keyword != "", "%s: keyword that rejects %s", label, w.JSON)
	if allows == nil || rejects == nil {
		e.count["witnesses not judged"]++
		return
	}
	value := decode(t, []byte(w.JSON))
	if assert.NoError(t, allows.Validate(value), "%s: %s", label, w.JSON) && assert.Error(t, rejects.Validate(value), "%s: %s", label, w.JSON) {
		e.count["witnesses confirmed"]++
	}
}

func quantiles[T ~int | ~int64](values []T) []T {
	slices.Sort(values)
	return []T{values[len(values)/2], values[len(values)*99/100], values[len(values)-1]}
}

func TestSeededEdits(t *testing.T) {
	cases := readCases(t)
	e := evaluation{count: map[string]int{}}
	for _, i := range rand.New(rand.NewPCG(*editSeed, 0)).Perm(len(cases)) {
		if len(e.diffTimes) < *editCount {
			e.try(t, cases[i], rand.New(rand.NewPCG(*editSeed, uint64(i)+1)))
		}
	}
	total := len(e.diffTimes)
	require.NotEmpty(t, e.witnessSizes)
	t.Logf("%d schemas: %v", total, e.count)
	t.Logf("median, 99th percentile, worst: diff %v, with compiling both %v, witness bytes %v",
		quantiles(e.diffTimes), quantiles(e.totalTimes), quantiles(e.witnessSizes))
	assert.LessOrEqual(t, e.count[string(Unknown)], total*2/100, "at least 98% are decided")
}
