package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/fsm"
)

// joined lists n texts, in which %[1]d counts from 0, and %[2]d and %[3]d are its tens and units.
func joined(n int, format string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format+"%.0[4]s", i, i/10, i%10, "")
	}
	return strings.Join(parts, ",")
}

// Each of these passes the limit on steps unless the search avoids repeating itself.
func TestSearchStaysWithinItsLimit(t *testing.T) {
	const digit = `{"type":"integer","minimum":0,"maximum":9}`
	for name, c := range map[string]struct{ schema, whole, dead string }{
		"every pair": {
			`{"uniqueItems":true,"items":{"type":"array","minItems":2,"maxItems":2,"items":` + digit + `}}`,
			"[" + joined(100, "[%[2]d,%[3]d]") + "]", "[" + joined(100, "[%[2]d,%[3]d]") + ",",
		},
		"every point": {
			`{"uniqueItems":true,"items":{"type":"object","properties":{"x":` + digit + `,"y":` + digit + `},"required":["x","y"],"additionalProperties":false}}`,
			"[" + joined(100, `{"x":%[2]d,"y":%[3]d}`) + "]", "[" + joined(100, `{"x":%[2]d,"y":%[3]d}`) + ",",
		},
		"the tag of many conditions comes last": {
			`{"required":["t"],"properties":{"t":{"enum":[` + joined(300, `"t%[1]d"`) + `]}},"allOf":[` +
				joined(300, `{"if":{"properties":{"t":{"const":"t%[1]d"}}},"then":{"properties":{"v":{"type":"object","required":["k%[1]d"],"maxProperties":1}}}}`) + `]}`,
			`{"v":{"k299":0},"t":"t299"}`, `{"v":{"k299":0},"t":"t1`,
		},
		"no room for another item": {
			`{"type":"array","maxItems":40,"allOf":[` + joined(40, `{"contains":{"const":"k%[1]d"}}`) + `]}`,
			"[" + joined(40, `"k%[1]d"`) + "]", `["k0","k0`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := fsm.New(compile(t, c.schema))
			assert.True(t, takes(m, c.whole))
			_, _, err := m.Start().Feed([]byte(c.dead))
			require.ErrorIs(t, err, fsm.ErrRefused)
		})
	}
}
