package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func sampled(t *testing.T, logits string, args ...string) (report sampleReport) {
	t.Helper()
	got := execute(t, logits, append([]string{"sample", "--logits", "-", "--json"}, args...)...)
	require.Equal(t, exitOK, got.code, got.stderr)
	require.Contains(t, got.stderr, "reproducible, not that it is good")
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	return report
}

func logsOf(probabilities ...float64) string {
	for i, p := range probabilities {
		probabilities[i] = math.Log(p)
	}
	return strings.ReplaceAll(fmt.Sprint(probabilities), " ", ",")
}

func TestSampleSupports(t *testing.T) {
	for _, c := range []struct{ logits, flags, want string }{
		{"[2.1, 1.5, 0.3, -0.2]", "", "0:0.551 1:0.302 2:0.091 3:0.055"},
		{"[2, 1, 0.5, 0.3]", "--temperature 0.5", "0:0.821 1:0.111 2:0.041 3:0.027"},
		{logsOf(.45, .25, .15, .08, .04, .03), "--top-p 0.9", "0:0.484 1:0.269 2:0.161 3:0.086"},
		{logsOf(.5, .3, .15, .05), "--top-k 2", "0:0.625 1:0.375"},
		{logsOf(.4, .25, .2, .1, .05), "--min-p 0.3", "0:0.471 1:0.294 2:0.235"},
		{"[4, 4, 4, 0]", "--temperature 0", "0:1.000"},
		{"[[-Infinity, 0, -inf, -1e39, 0]]", "", "1:0.500 4:0.500"},
		{"[0, 0, 0, 0]", "--allowed-ids 0,1,2 --logit-bias 0=ban --history 1 --presence-penalty 1", "2:0.731 1:0.269"},
	} {
		var support []string
		for _, candidate := range sampled(t, c.logits, strings.Fields(c.flags)...).Support {
			support = append(support, fmt.Sprintf("%d:%.3f", candidate.ID, candidate.P))
		}
		require.Equal(t, c.want, strings.Join(support, " "), c.flags)
	}
}

func TestSampleFollowsThePolicyFile(t *testing.T) {
	logits := logsOf(.4, .3, .2, .1)
	policy := func(processors string) string {
		return tempFile(t, "policy.yaml", "version: 1\nseed: 7\nprocessors: "+processors)
	}
	kFirst := sampled(t, logits, "--policy", policy("[{top_k: 2}, {top_p: 0.55}]"))
	pFirst := sampled(t, logits, "--policy", policy("[{top_p: 0.55}, {top_k: 2}]"))
	require.Len(t, kFirst.Support, 1)
	require.Len(t, pFirst.Support, 2)
	require.Equal(t, kFirst.LogitsID, pFirst.LogitsID)
	require.Equal(t, kFirst, sampled(t, logits, "--top-k", "2", "--top-p", "0.55", "--seed", "7"))
}

func TestSampleRefusesBadInput(t *testing.T) {
	for _, c := range []struct{ logits, flags, want string }{
		{"[1, NaN]", "", "token 1 has NaN"},
		{"[1, 1e39]", "", "token 1 has +Inf"},
		{"[-Infinity]", "", "empty support"},
		{"[1, null]", "", "item 1 is null"},
		{`[1, "2"]`, "", `item 1 is "2"`},
		{"[[1], [2]]", "", "item 0 is [1]"},
		{"[]", "", "want an array"},
		{"[1]", "--top-p 2", "--top-p"},
		{"[1]", "--logit-bias 1", "ID=NUMBER"},
		{"[1]", "--position 4096", "position"},
		{"[1]", "--kind verse", "no kind of position"},
		{"[1]", "--top-k 1 --policy " + tempFile(t, "p.json", `{"version":1}`), "cannot go with --policy"},
		{"[1]", "--policy " + tempFile(t, "p.json", `{"version":1,"sead":1}`), "sead: unknown field"},
	} {
		got := execute(t, c.logits, append([]string{"sample", "--logits", "-"}, strings.Fields(c.flags)...)...)
		require.Equal(t, exitBadInput, got.code, c.want)
		require.Contains(t, got.stderr, c.want)
		require.Empty(t, got.stdout)
	}
}
