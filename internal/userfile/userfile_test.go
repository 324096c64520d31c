package userfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
)

func wide(t testing.TB, order binary.ByteOrder, units any) string {
	data, err := binary.Append(nil, order, units)
	require.NoError(t, err)
	return string(data)
}

func TestEncodings(t *testing.T) {
	const clean = `{"z":"é😀","a":1}`
	for _, mark := range []string{"", "\ufeff"} {
		text := mark + "{\r\n\"z\": \"é😀\",\r\"a\": 1}\r\n"
		saved := []string{text}
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			saved = append(saved, wide(t, order, utf16.Encode([]rune(text))), wide(t, order, []rune(text)))
		}
		for _, data := range saved {
			got, err := JSON("a.json", []byte(data))
			require.NoError(t, err, "%q", data)
			assert.Equal(t, clean, string(got))
			reader := NewReader(iotest.OneByteReader(strings.NewReader(data)))
			assert.NoError(t, iotest.TestReader(reader, []byte(strings.TrimPrefix(text, mark))))
		}
	}
}

func TestReaderKeepsErrors(t *testing.T) {
	for _, head := range []string{"", "{", "\xff\xfe{\x00", "{   "} {
		_, err := io.ReadAll(NewReader(io.MultiReader(strings.NewReader(head), iotest.ErrReader(io.ErrClosedPipe))))
		assert.ErrorIs(t, err, io.ErrClosedPipe)
	}
}

var readable = []struct{ name, text, want string }{
	{"a.json", "// top\n{\"a\": [1, 2, /* é */ ], // x\n}//", `{"a":[1,2]}`},
	{"a.json", `{"u": "http://x/*y*/\",]", "n": 1.10e400}`, `{"u":"http://x/*y*/\",]","n":1.10e400}`},
	{"-", "true", "true"},
	{"a.json", "```json\r\n{\"a\": \"```\"}\r\n```\r\n", "{\"a\":\"```\"}"},
	{"-", "\n```yaml\na: b\u00a0c\n```", "{\"a\":\"b\u00a0c\"}"},
	{"-", "# note\nz: 1\na: two", `{"z":1,"a":"two"}`},
	{"a.YML", "{z: 1, a: [x, y]}", `{"z":1,"a":["x","y"]}`},
	{"a.yaml", "---\nn: 1\n---\n", `{"n":1}`},
	{"a.yaml", "[9007199254740993, 0.1000000000000000000001, 1e400, +1., -.5, 0x1F, 0o17]", `[9007199254740993,0.1000000000000000000001,1e400,1,-0.5,31,15]`},
	{"a.yaml", "[~, True, 'no', \"1\", !!str 2, !!int '3', 2024-01-01, 12:30, 1.2.3]", `[null,true,"no","1","2",3,"2024-01-01","12:30","1.2.3"]`},
	{"a.yaml", "on: |\r\n  a\r\n  b\r\n200:\r\n", `{"on":"a\nb\n","200":null}`},
	{"a.yaml", "a: &a {x: 1, y: 2}\nb: {<<: [*a, {x: 3, z: 4}], y: 5}\nc: *a", `{"a":{"x":1,"y":2},"b":{"x":1,"z":4,"y":5},"c":{"x":1,"y":2}}`},
}

func TestJSON(t *testing.T) {
	for _, c := range readable {
		got, err := JSON(c.name, []byte(c.text))
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, string(got))
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.json", " \r\n", "a.json: there is nothing to read"},
		{"a.yaml", "# only this", "nothing to read"},
		{"a.json", "{\r\n/* é */ \"a\": 1, \"a\": 2}", `a.json: line 2, column 17: the key "a" is repeated`},
		{"a.json", "{\n \"caf\xe9\": 1}", "line 2, column 6: the byte 0xE9 is not UTF-8"},
		{"a.json", "\xff\xfe\"\x00\x00\xd8\"\x00", "line 1, column 2: the unit 0xD800"},
		{"a.json", "\xff\xfe1\x00\n", "ends inside a character"},
		{"a.json", "{} /* x", "line 1, column 4: this comment is never closed"},
		{"a.json", "[,]", "line 1, column 2"},
		{"a.json", "[1,,]", "line 1, column 5"},
		{"a.json", "{}\n{}", "line 2, column 1"},
		{"-", `{"type": object}`, "line 1, column 10"},
		{"a.yaml", "a: 1\nb: 2\n'a': 3", `line 3, column 1: the key "a" is repeated`},
		{"a.yaml", "enum: [SE, NO]", "line 1, column 12: NO is a Boolean in YAML 1.1"},
		{"a.yaml", "zip: 01234", "line 1, column 6: YAML 1.1 and 1.2"},
		{"a.yaml", "max: 1_000", "YAML 1.1 and 1.2"},
		{"a.yaml", "max: .inf", "JSON has no number .inf"},
		{"a.yaml", "a: !include b.yaml", "the tag !include"},
		{"a.yaml", "a: !!int x", `"x" is not a !!int`},
		{"a.yaml", "[a]: 1", "a key must be text"},
		{"a.yaml", "<<: 1", "only mappings"},
		{"a.yaml", "a: 1\n---\nb: 2", "line 3, column 1: a second YAML document"},
		{"a.yaml", "a: 1\nb: c: d", "line 2"},
		{"a.yaml", "a:\n\tb: 1", `line 2, column 1: '\t' stands where YAML needs a plain space`},
		{"a.yaml", "a:\u00a01\nb: 2", `line 1, column 3: '\u00a0' stands where`},
		{"a.yaml", "a:\n\u00a0\u00a0b: 1", "line 2, column 1: \"\\u00a0\\u00a0b\" has a no-break space"},
		{"a.yaml", "a:\n  b:\u00a01", "has a no-break space"},
		{"a.json", "```\n{\n]\n```", "line 3, column 1"},
	} {
		_, err := JSON(c.name, []byte(c.text))
		assert.ErrorContains(t, err, c.want, "%q", c.text)
		assert.ErrorAs(t, err, new(*Error))
	}
}

func TestLimits(t *testing.T) {
	defer func(saved limit.Limits) { limit.Default = saved }(limit.Default)
	limit.Default.SchemaBytes = 1 << 18

	aliases, merges := "a0: &a0 x\n", "a0: &a0 {}\n"
	for i := range 40 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for _, text := range []string{aliases, merges, "&a [*a]", "&a {<<: *a}"} {
		_, err := JSON("a.yaml", []byte(text))
		assert.ErrorIs(t, err, limit.ErrExceeded)
	}
	_, err := JSON("a.json", bytes.Repeat([]byte("["), 5000))
	assert.ErrorIs(t, err, limit.ErrExceeded)
	_, err = ReadAll("a.json", bytes.NewReader(make([]byte, 1<<18+1)))
	assert.ErrorIs(t, err, limit.ErrExceeded)
}

func FuzzJSON(f *testing.F) {
	for _, c := range readable {
		f.Add(c.name, []byte(c.text))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		clean, err := JSON(name, data)
		if strict, notStrict := jsontree.ParseSchema(string(data)); notStrict == nil {
			require.NoError(t, err)
			got, err := jsontree.ParseSchema(string(clean))
			require.NoError(t, err)
			require.True(t, jsontree.Equal(strict, got), "strict JSON keeps its value")
		} else if err == nil {
			again, err := JSON("a.json", clean)
			require.NoError(t, err)
			require.Equal(t, string(clean), string(again))
		}
	})
}
