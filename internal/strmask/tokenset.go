package strmask

import (
	"math/bits"
	"unsafe"
)

// tokenSet is a list of ids while that is quicker to apply than a pass over a
// whole mask, and a mask otherwise.
type tokenSet struct {
	list []int32
	mask []uint32
}

// listLimit is the most ids that are worth listing beside a mask of so many
// words: patching one id costs about as much as a pass over eight words.
func listLimit(words int) int { return words / 8 }

// compactSet picks the better form of a mask, which it keeps if that is the mask.
func compactSet(mask []uint32) tokenSet {
	n := countBits(mask)
	if n > listLimit(len(mask)) {
		return tokenSet{mask: mask}
	}
	list := make([]int32, 0, n)
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			list = append(list, int32(32*i+bits.TrailingZeros32(word)))
		}
	}
	return tokenSet{list: list}
}

// subtract sets dst to src without the set's tokens. They may be one slice.
func (s *tokenSet) subtract(dst, src []uint32) {
	if s.mask != nil {
		andNot(dst, src, s.mask)
		return
	}
	if &dst[0] != &src[0] {
		copy(dst, src)
	}
	for _, id := range s.list {
		clearBit(dst, id)
	}
}

func hasBit(mask []uint32, id int32) bool { return mask[id>>5]>>(id&31)&1 != 0 }
func setBit(mask []uint32, id int32)      { mask[id>>5] |= 1 << (id & 31) }
func clearBit(mask []uint32, id int32)    { mask[id>>5] &^= 1 << (id & 31) }

func countBits(mask []uint32) (n int) {
	for _, word := range mask {
		n += bits.OnesCount32(word)
	}
	return n
}

// andNot sets dst to a &^ b. The compiler neither widens nor unrolls such a
// loop, and doing both by hand makes it four times as fast.
func andNot(dst, a, b []uint32) {
	out, x, y := asBlocks(dst), asBlocks(a[:len(dst)]), asBlocks(b[:len(dst)])
	for i := range out {
		o, p, q := &out[i], &x[i], &y[i]
		o[0], o[1], o[2], o[3] = p[0]&^q[0], p[1]&^q[1], p[2]&^q[2], p[3]&^q[3]
		o[4], o[5], o[6], o[7] = p[4]&^q[4], p[5]&^q[5], p[6]&^q[6], p[7]&^q[7]
	}
	for i := len(out) * wordsPerBlock; i < len(dst); i++ {
		dst[i] = a[i] &^ b[i]
	}
}

// orBoth adds to dst the tokens that are in both a and b.
func orBoth(dst, a, b []uint32) {
	out, x, y := asBlocks(dst), asBlocks(a[:len(dst)]), asBlocks(b[:len(dst)])
	for i := range out {
		o, p, q := &out[i], &x[i], &y[i]
		o[0], o[1], o[2], o[3] = o[0]|p[0]&q[0], o[1]|p[1]&q[1], o[2]|p[2]&q[2], o[3]|p[3]&q[3]
		o[4], o[5], o[6], o[7] = o[4]|p[4]&q[4], o[5]|p[5]&q[5], o[6]|p[6]&q[6], o[7]|p[7]&q[7]
	}
	for i := len(out) * wordsPerBlock; i < len(dst); i++ {
		dst[i] |= a[i] & b[i]
	}
}

const wordsPerBlock = 16

func asBlocks(mask []uint32) [][8]uint64 {
	if len(mask) < wordsPerBlock {
		return nil
	}
	return unsafe.Slice((*[8]uint64)(unsafe.Pointer(&mask[0])), len(mask)/wordsPerBlock)
}
