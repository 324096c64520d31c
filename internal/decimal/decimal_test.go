package decimal

import (
	"math"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, text string) Decimal {
	t.Helper()
	d, err := Parse(text)
	require.NoError(t, err, text)
	return d
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

var samples = strings.Fields(`0 -0.0 0e7 1 -1 1.0 10e-1 0.1 0.01 0.07 0.075 2.5 -2.5E+3 7 56 1024 1e-20 1e20 1e40
	999999999999999999 999999999999999989 0.999999999999999999 1234567890123456789 3703703670370370367e3
	9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 9999999999999999999
	18446744073709551616 1e64 12345678901234567890.12345678901234567890`)

func TestAgainstRationals(t *testing.T) {
	for _, a := range samples {
		d, x := parse(t, a), rat(a)
		require.Zero(t, x.Cmp(rat(d.String())), a)
		require.Len(t, d.String(), d.PlainLen(), a)
		require.Equal(t, d, parse(t, string(d.AppendCompact(nil))), a)
		require.Equal(t, x.Sign(), d.Sign(), a)
		require.Equal(t, -x.Sign(), d.Neg().Sign(), a)
		require.Equal(t, x.IsInt(), d.IsInteger(), a)
		n, ok := d.Int64()
		require.Equal(t, x.IsInt() && x.Num().IsInt64(), ok, a)
		if ok {
			require.Equal(t, d, FromInt(n), a)
		}
		for _, b := range samples {
			e, y := parse(t, b), rat(b)
			require.Equal(t, x.Cmp(y), d.Cmp(e), "%s, %s", a, b)
			require.Equal(t, x.Cmp(y) == 0, d == e, "%s, %s", a, b)
			if y.Sign() > 0 && x.Sign() >= 0 {
				checkMultiples(t, d, e)
			}
		}
	}
}

func checkMultiples(t *testing.T, d, step Decimal) {
	x, y := rat(d.String()), rat(step.String())
	ratio := new(big.Rat).Quo(x, y)
	below := new(big.Rat).SetInt(new(big.Int).Quo(ratio.Num(), ratio.Denom()))
	below.Mul(below, y)
	require.Equal(t, ratio.IsInt(), d.MultipleOf(step), "%v, %v", d, step)
	require.Zero(t, new(big.Rat).Sub(x, below).Cmp(rat(d.Mod(step).String())), "%v, %v", d, step)
	require.Zero(t, new(big.Rat).Add(below, y).Cmp(rat(d.NextMultiple(step).String())), "%v, %v", d, step)
	if d.Sign() > 0 {
		lcm := new(big.Rat).Mul(x, new(big.Rat).SetInt(ratio.Denom()))
		require.Zero(t, lcm.Cmp(rat(LCM(d, step).String())), "%v, %v", d, step)
	}
}

func TestHugeExponents(t *testing.T) {
	huge := parse(t, "1e999999999999")
	require.True(t, huge.MultipleOf(parse(t, "1024")))
	require.True(t, huge.MultipleOf(parse(t, "18446744073709551616")))
	require.False(t, huge.MultipleOf(parse(t, "3")))
	require.Equal(t, 1, huge.Cmp(FromInt(math.MaxInt64)))
	require.Equal(t, 1000002, parse(t, "1e1000001").PlainLen())

	digits := strings.Repeat("9", 19)
	_, err := Parse("1e" + digits)
	require.ErrorIs(t, err, ErrRange)
	require.Equal(t, Decimal{}, parse(t, "0e"+digits))
}

func FuzzParse(f *testing.F) {
	for _, text := range append(strings.Fields("- 01 +1 1. .5 1e 1e+ 1e1.0 0x1 1_0 --1 NaN 1e5x"), "", " 1", "1\n", "-0.50e+01") {
		f.Add(text)
	}
	grammar := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := Parse(text)
		if !grammar.MatchString(text) {
			require.ErrorIs(t, err, ErrSyntax)
		} else if err != nil {
			require.ErrorIs(t, err, ErrRange)
		} else if d.Sign() != 0 && d.PlainLen() < 1000 {
			require.Zero(t, rat(text).Cmp(rat(d.String())))
		}
	})
}
