package format

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/regex"
)

func lookup(t *testing.T, name string) *regex.Set {
	t.Helper()
	set, _, known := Lookup(name)
	require.True(t, known, name)
	return set
}

func TestLookup(t *testing.T) {
	var subsets []string
	for _, name := range Names() {
		set, subset, _ := Lookup(name)
		assert.Same(t, set, lookup(t, name))
		if subset {
			subsets = append(subsets, name)
		}
	}
	assert.Equal(t, []string{"hostname", "idn-email", "idn-hostname", "regex"}, subsets)
	_, _, known := Lookup("colour")
	assert.False(t, known)
}

func TestExamples(t *testing.T) {
	label := strings.Repeat("q", 63)
	longest := label + "." + label + "." + label + "." + label[:61]
	cases := map[string]struct{ members, others string }{
		"date-time":             {"2024-02-29T07:00:00Z 2016-12-31t18:59:60.5-05:00", "2023-02-29T07:00:00Z 2024-01-01T07:00:00 2024-01-01"},
		"duration":              {"P3W P1Y6M P2DT3H PT90M5S", "P PT P1W2D P1Y5D PT1.5S P1H"},
		"email":                 {`a.b+c@d-e.org "a\"@"@x a@[010.0.0.1] a@[ipv6:1::2]`, `a a..b@c a@b- a@b..c é@x a@[1.2.3] a@[IPv6:1:2:3:4:5:6:7::]`},
		"hostname":              {"a A-1.b--c.9 axn--b " + longest, "a. -a a_b a.Xn--b é " + label + "q " + longest + "q"},
		"idn-email":             {"zoë@bücher.example 用户@例子.中国 a@b", "zoë zoë@-ü a@☃.org"},
		"idn-hostname":          {"a.b bücher.example пример.рф 例子。中国 col·lecció שלום.org", "Ü ü- a·b aש 1.שלום ab--c ☃ " + strings.Repeat("ü", 60)},
		"ipv4":                  {"0.9.10.255 249.199.100.99", "1.2.3 1.2.3.04 1.2.3.256"},
		"iri":                   {"https://bücher.example/ß?\uE000#é", "/ß a:/\uE000 a:\uFFFE é:a"},
		"iri-reference":         {"ß/é //é ?é", "é:a é\\"},
		"json-pointer":          {"/ /a~0~1//é", "a /~ /~2"},
		"regex":                 {`^[a-f\d-]{2,40}$ (a(?:b|(c+?)))* (?<y>\d)(?!x) (?<q>')x\k<q>`, `( a) * a** [z-a] a{3,2} \q (?=a)+ (?<a>)(?<a>) (?<a>)\k<b> [\d-x]`},
		"relative-json-pointer": {"0 12# 3/a~1", "# 00 1#/ -1"},
		"time":                  {"00:00:00Z 23:59:60.1z 12:00:59-23:59", "12:00:60Z 24:00:00Z 12:00:00 12:00:00.Z"},
		"uri":                   {"a: a:/ a:b:c a://u:p@[::1]:80/%7e?/?#/ a://[v7.x]", "//a a://b:c a:%7 a:é a:#a#b a://[1]"},
		"uri-reference":         {"a a/b:c /a:b //a ?a #a a:b a@b", "1:b :a //a:b a[b"},
		"uri-template":          {"/a/{b}{?c.d,e*,f:12}", "{ } {} {a.} {a:0} {!a} %"},
		"uuid":                  {"0123abcd-ABCD-0000-ffff-0123456789ab", "0123abcdABCD0000ffff0123456789ab 0123abcg-ABCD-0000-ffff-0123456789ab"},
	}
	for name, c := range cases {
		set := lookup(t, name)
		for text := range strings.FieldsSeq(c.members) {
			assert.True(t, set.Contains(text), "%s: %s", name, text)
		}
		for text := range strings.FieldsSeq(c.others) {
			assert.False(t, set.Contains(text), "%s: %s", name, text)
		}
	}
}

func TestCalendar(t *testing.T) {
	set := lookup(t, "date")
	check := func(year, month, day int) {
		text := fmt.Sprintf("%04d-%02d-%02d", year, month, day)
		_, err := time.Parse(time.DateOnly, text)
		require.Equal(t, err == nil, set.Contains(text), text)
	}
	for year := range 10000 {
		check(year, 2, 29)
	}
	for i := range 14 * 33 {
		check(2023, i/33, i%33)
		check(2024, i/33, i%33)
	}
}

func TestLeapSeconds(t *testing.T) {
	set := lookup(t, "time")
	leap := time.Date(2016, 12, 31, 23, 59, 0, 0, time.UTC)
	for offset := -1439; offset <= 1439; offset++ {
		local := leap.In(time.FixedZone("", offset*60))
		for _, shift := range []time.Duration{0, time.Minute, -time.Minute, time.Hour, -time.Hour} {
			text := local.Add(shift).Format("15:04") + ":60" + local.Format("-07:00")
			require.Equal(t, shift == 0, set.Contains(text), text)
		}
	}
}

func TestIPv6(t *testing.T) {
	set := lookup(t, "ipv6")
	r := rand.New(rand.NewPCG(1, 2))
	parts := []string{"0", "1", "a", "12", "fFf", "abcd", "00", "9", "", "", "1.2.3.4", "12345"}
	for range 30000 {
		groups := make([]string, 1+r.IntN(10))
		for i := range groups {
			groups[i] = parts[r.IntN(len(parts))]
		}
		text := strings.Join(groups, ":")
		address, err := netip.ParseAddr(text)
		require.Equal(t, err == nil && address.Is6(), set.Contains(text), text)
	}
}

// sample returns a random member, which takes about so many characters from alphabet.
func sample(r *rand.Rand, set *regex.Set, alphabet []rune, length int) string {
	var text []rune
	at, _ := set.Start()
	for tries := 0; len(text) < length && tries < 100*length; tries++ {
		c := alphabet[r.IntN(len(alphabet))]
		if next, ok := at.Next(c); ok {
			at, text = next, append(text, c)
		}
	}
	for rest := range at.Completions() {
		return string(text) + rest
	}
	return string(text)
}

func TestGeneratedExpressionsParse(t *testing.T) {
	set := lookup(t, "regex")
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		text := sample(r, set, []rune(`(())[]]{}\\??*+|^$-,:=!<>.019abdxzAZ`), 1+r.IntN(30))
		if _, err := regex.Parse(text); err != nil {
			var cause *regex.Error
			require.ErrorAs(t, err, &cause, text)
			require.True(t, cause.Unsupported, "%s: %v", text, err)
		}
	}
}
