// The draw is a race. Each token gets an exponential waiting time from the draw
// and its own id, divided by its weight, and the earliest wins. That picks each
// token with its probability. Unlike a walk along cumulative sums, no token's
// time depends on another's, so a change to some tokens can alter the choice
// only from or to one of them.

package sample

import "math"

// never is later than the likeliest token can finish: its weight is 1, and no
// waiting time exceeds 53·ln 2.
const never = 64

// race returns the position of the winner. The weights are current.
func (s *Sampler) race(draw uint64) int {
	seed := mix(draw)
	winner, earliest := 0, float64(never)
	for position := 0; ; position++ {
		position = s.nextContender(position, seed, earliest)
		if position == len(s.weights) {
			return winner
		}
		if t := wait(ticket(seed, s.id(position))) / float64(s.weights[position]); t < earliest {
			winner, earliest = position, t
		}
	}
}

// nextContender skips the tokens that plainly finish after earliest. As
// -ln(1-u) ≥ u, nearly all are ruled out without a logarithm.
func (s *Sampler) nextContender(position int, seed uint64, earliest float64) int {
	bound := earliest * (0x1p52 * 1.001) // with a margin for rounding
	weights := s.weights
	if s.dense {
		for position < len(weights) && float64(ticket(seed, int32(position))) > bound*float64(weights[position]) {
			position++
		}
		return position
	}
	ids := s.ids[:len(weights)]
	for position < len(weights) && float64(ticket(seed, ids[position])) > bound*float64(weights[position]) {
		position++
	}
	return position
}

// ticket is 52 uniform bits: output number id of SplitMix64.
func ticket(seed uint64, id int32) int64 {
	return int64(mix(seed+uint64(id+1)*0x9e3779b97f4a7c15) >> 12)
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// wait is -ln(1-u) for the uniform u = (ticket + 1/2) / 2^52.
func wait(ticket int64) float64 {
	return -ln(float64(1<<53-1-2*ticket) * 0x1p-53)
}

// ln is the natural logarithm of a positive, finite x. Unlike math.Log, it gives
// the same bits on every processor.
func ln(x float64) float64 {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m+m, exponent-1
	}
	// ln m = 2·(z + z³/3 + z⁵/5 + …), and |z| < 0.172.
	z := (m - 1) / (m + 1)
	square, series := z*z, 0.0
	for n := 21.0; n > 0; n -= 2 {
		series = float64(series*square) + 2/n
	}
	return float64(series*z) + float64(float64(exponent)*math.Ln2)
}
