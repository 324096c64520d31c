package machine

import "math/bits"

// ByteSet is a set of bytes.
type ByteSet [4]uint64

// AllBytes holds every byte.
var AllBytes = ByteSet{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

var (
	whitespace   = setOf(" \t\n\r")
	numberStarts = setOf("-0123456789")
	numberBytes  = setOf("-+.eE0123456789")
	afterValues  = setOf(",]}").Or(whitespace)
	afterKeys    = setOf(":").Or(whitespace)
)

// MayFollowString holds the bytes that can follow a string's closing quote, in any grammar.
var MayFollowString = afterValues.Or(afterKeys)

// MayFollowLeaf holds the bytes that can follow any leaf, in any grammar.
var MayFollowLeaf = MayFollowString.Or(numberStarts).Or(setOf(`"[{nft`))

func setOf(members string) (s ByteSet) {
	for i := range len(members) {
		s.Add(members[i])
	}
	return s
}

// Add makes b a member.
func (s *ByteSet) Add(b byte) { s[b>>6] |= 1 << (b & 63) }

// Has reports whether b is a member.
func (s *ByteSet) Has(b byte) bool { return s[b>>6]>>(b&63)&1 == 1 }

// Or returns the union.
func (s ByteSet) Or(t ByteSet) ByteSet {
	return ByteSet{s[0] | t[0], s[1] | t[1], s[2] | t[2], s[3] | t[3]}
}

// And returns the intersection.
func (s ByteSet) And(t ByteSet) ByteSet {
	return ByteSet{s[0] & t[0], s[1] & t[1], s[2] & t[2], s[3] & t[3]}
}

// Meets reports whether the sets share a member.
func (s *ByteSet) Meets(t *ByteSet) bool { return s[0]&t[0]|s[1]&t[1]|s[2]&t[2]|s[3]&t[3] != 0 }

// All yields the members in order.
func (s ByteSet) All(yield func(byte) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(byte(i<<6 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
