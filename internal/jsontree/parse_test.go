package jsontree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/limit"
)

func parse(t *testing.T, text string) *Value {
	t.Helper()
	v, err := Parse([]byte(text))
	require.NoError(t, err)
	return v
}

func TestParseKeepsOrderAndExactNumbers(t *testing.T) {
	v := parse(t, ` {"z": [1e2, -0.50, 9007199254740993], "a": "\u00e9\ud83d\ude00\/\n\u0001", "m": {"": null, "t": true}} `)
	assert.Equal(t, `{"z":[100,-0.5,9007199254740993],"a":"é😀/\n\u0001","m":{"":null,"t":true}}`, string(v.Append(nil)))
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "line 1, column 1: expected a value, found the end of the text",
		"{\n \"é\": 1, \"é\": 2}": `line 2, column 10: the key "é" is repeated`,
		`{"a":1,"\u0061":2}`:      `line 1, column 8: the key "a" is repeated`,
		"[1,]":                    "line 1, column 4: expected a value, found ']'",
		"01":                      "line 1, column 2: expected the end of the text, found '1'",
		"1.e2":                    "line 1, column 3: expected a digit, found 'e'",
		"\ufeff{}":                "line 1, column 1: expected a value, found a byte-order mark",
		"\xff\xfe{\x00":           "line 1, column 1: expected a value, found a UTF-16 byte-order mark",
		"\"\xc0\xaf\"":            "line 1, column 2: expected valid UTF-8, found the byte 0xC0",
		"\"a\tb\"":                `line 1, column 3: expected a closing quote or an escape, found '\t'`,
		`"\ud800x"`:               "line 1, column 2: lone surrogate",
		`"\u+123"`:                "line 1, column 2: invalid escape",
		`{"a" 1}`:                 "line 1, column 6: expected ':', found '1'",
	} {
		_, err := Parse([]byte(text))
		assert.EqualError(t, err, want, "%q", text)
	}
}

func TestRepeatedKeyInWideObject(t *testing.T) {
	for _, width := range []int{scanLimit - 1, scanLimit, scanLimit + 1, 3 * scanLimit} {
		var text string
		for i := range width {
			text += fmt.Sprintf(`"k%d":0,`, i)
		}
		assert.Len(t, parse(t, "{"+text+`"new":0}`).Members, width+1)
		for _, repeat := range []int{0, width - 1} {
			_, err := Parse(fmt.Appendf(nil, `{%s"k%d":0}`, text, repeat))
			assert.ErrorContains(t, err, "repeated")
		}
	}
}

func TestDepthLimit(t *testing.T) {
	_, err := Parse(bytes.Repeat([]byte("["), 1<<20))
	assert.ErrorIs(t, err, limit.ErrExceeded)
}

func TestSchemasKeepLoneSurrogates(t *testing.T) {
	const text = `"[\ud800-\udbff]"`
	v, err := ParseSchema(text)
	require.NoError(t, err)
	assert.False(t, utf8.ValidString(v.Text))
	assert.Equal(t, text, string(v.Append(nil)))
}

func TestEqual(t *testing.T) {
	assert.True(t, Equal(parse(t, `{"a":1.0,"b":[-0]}`), parse(t, `{"b":[0],"a":1}`)))
	distinct := []string{`0`, `false`, `true`, `null`, `""`, `"0"`, `[]`, `{}`, `[0,1]`, `[1,0]`, `{"a":0}`, `{"b":0}`, `{"a":1}`}
	for _, a := range distinct {
		for _, b := range distinct {
			assert.Equal(t, a == b, Equal(parse(t, a), parse(t, b)), "%s and %s", a, b)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,null,true],"b":"\u00e9\n"}`, `"\ud83d\ude00"`, `{"a":1,"a":2}`, `[1,`, "\"\xff\""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if err != nil {
			var cause *Error
			require.ErrorAs(t, err, &cause)
			stricter := cause.Err != nil || strings.Contains(cause.Reason, "repeated") || strings.Contains(cause.Reason, "surrogate")
			require.True(t, stricter || !json.Valid(data) || !utf8.Valid(data), "refused valid JSON: %v", err)
			return
		}
		require.True(t, json.Valid(data))
		if v.Kind == String {
			var want string
			require.NoError(t, json.Unmarshal(data, &want))
			require.Equal(t, want, v.Text)
		}
		if !bytes.ContainsAny(data, "eE") { // an exponent can stand for any number of digits
			require.True(t, Equal(v, parse(t, string(v.Append(nil)))))
		}
	})
}
