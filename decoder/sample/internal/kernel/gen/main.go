// Command gen writes the AVX2 kernels. It is a module of its own so that users
// of tokenjig do not depend on avo. Run "go generate" in the folder above.
//
// Every kernel takes a whole, positive number of blocks of 32 floats, which is
// four vectors or one mask word.
package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	. "github.com/mmcloughlin/avo/build"   //nolint:staticcheck,revive // avo is meant to read as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:staticcheck,revive // likewise
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes   = 8
	vectors = 4
	block   = lanes * vectors
)

// Predicates of VCMPPS.
const (
	lessOrEqual    = U8(0x12)
	greaterOrEqual = U8(0x1d)
	notLess        = U8(0x15) // true for NaN
)

// These repeat the constants of portable.go; the kernel's tests hold them together.
var polynomial = []float32{0.0013264727, 0.009671513, 0.055507336, 0.24022242, 0.693147, 1}

const (
	leastExponent = -100
	rounder       = 0x1.8p23
	coarseRounder = 0x1p3     // its last bit is worth 2^-20
	fineRounder   = 0x1.8p-17 // its last bit is worth 2^-40
)

func main() {
	ConstraintExpr("!purego")
	highest()
	clean()
	admit()
	weigh()
	between()
	Generate()
}

func highest() {
	TEXT("highestAVX2", attr.NOSPLIT, "func(scores []float32) float32")
	Pragma("noescape")
	scores := base("scores")
	tops := filled(infinity(-1))
	eachBlock("scores", func(i reg.Register) {
		for v, top := range tops {
			VMAXPS(at(scores, i, v), top, top)
		}
	})
	top := fold(tops, VMAXPS)
	VZEROUPPER()
	Store(top, ReturnIndex(0))
	RET()
}

func clean() {
	TEXT("cleanAVX2", attr.NOSPLIT, "func(row []float32) (bad uint32)")
	Pragma("noescape")
	row := base("row")
	inf, bads := splat(infinity(1)), filled(0)
	eachBlock("row", func(i reg.Register) {
		for v, bad := range bads {
			flagBad(loaded(at(row, i, v)), inf, bad)
		}
	})
	bad := low32(fold(bads, VORPS))
	VZEROUPPER()
	Store(bad, Return("bad"))
	RET()
}

func admit() {
	TEXT("admitAVX2", attr.NOSPLIT, "func(dst, row []float32, mask []uint32) (top float32, bad uint32)")
	Pragma("noescape")
	dst, row, mask := base("dst"), base("row"), base("mask")
	tops, bad := filled(infinity(-1)), splat(0)
	inf, negInf := splat(infinity(1)), splat(infinity(-1))
	shifts := GLOBL("toSignBit", attr.RODATA|attr.NOPTR)
	for bit := range block {
		DATA(4*bit, U32(31-bit))
	}
	eachBlock("row", func(i reg.Register) {
		word := YMM()
		VPBROADCASTD(Mem{Base: mask}, word)
		ADDQ(U8(4), mask)
		for v, top := range tops {
			logits, allowed := loaded(at(row, i, v)), YMM()
			flagBad(logits, inf, bad)
			VPSLLVD(shifts.Offset(4*lanes*v), word, allowed)
			VBLENDVPS(allowed, logits, negInf, logits)
			VMOVUPS(logits, at(dst, i, v))
			VMAXPS(logits, top, top)
		}
	})
	top, flags := fold(tops, VMAXPS), low32(fold([]reg.VecVirtual{bad}, VORPS))
	VZEROUPPER()
	Store(top, Return("top"))
	Store(flags, Return("bad"))
	RET()
}

// weigh sums each mass in two parts, as AVX2 has no cheap 64-bit conversion.
// Adding a rounder leaves the part in the low bits of the sum. The rounders' own
// bits are summed along with them, and the caller takes those off.
func weigh() {
	TEXT("weighAVX2", attr.NOSPLIT, "func(dst, scores []float32, top, scale float32) (coarse, fine uint32)")
	Pragma("noescape")
	dst, scores := base("dst"), base("scores")
	top, scale := broadcast("top"), broadcast("scale")
	coarse, fine := splat(0), splat(0)
	eachBlock("scores", func(i reg.Register) {
		// Each step runs on all four vectors before the next, to hide its latency.
		x, n, p := fresh(), fresh(), fresh()
		each := func(step func(v int)) {
			for v := range vectors {
				step(v)
			}
		}
		each(func(v int) {
			VMOVUPS(at(scores, i, v), x[v])
			VSUBPS(top, x[v], x[v])
			VMULPS(scale, x[v], x[v])
			VMAXPS(constant(leastExponent), x[v], x[v])
		})
		each(func(v int) {
			VADDPS(constant(rounder), x[v], n[v])
			VSUBPS(constant(rounder), n[v], p[v])
			VSUBPS(p[v], x[v], x[v])
			VMULPS(constant(polynomial[0]), x[v], p[v])
		})
		for term, c := range polynomial[1:] {
			if term > 0 {
				each(func(v int) { VMULPS(x[v], p[v], p[v]) })
			}
			each(func(v int) { VADDPS(constant(c), p[v], p[v]) })
		}
		each(func(v int) {
			VPSLLD(U8(23), n[v], n[v])
			VPADDD(n[v], p[v], p[v])
			VMOVUPS(p[v], at(dst, i, v))
		})
		each(func(v int) {
			VADDPS(constant(coarseRounder), p[v], x[v])
			VPADDD(x[v], coarse, coarse)
			VSUBPS(constant(coarseRounder), x[v], x[v])
			VSUBPS(x[v], p[v], x[v])
			VADDPS(constant(fineRounder), x[v], x[v])
			VPADDD(x[v], fine, fine)
		})
	})
	coarseSum := low32(fold([]reg.VecVirtual{coarse}, VPADDD))
	fineSum := low32(fold([]reg.VecVirtual{fine}, VPADDD))
	VZEROUPPER()
	Store(coarseSum, Return("coarse"))
	Store(fineSum, Return("fine"))
	RET()
}

// between never branches on the data. It always writes eight positions, and
// moves on by as many as matched.
func between() {
	TEXT("betweenAVX2", attr.NOSPLIT, "func(dst []int32, keys []float32, lo, hi float32, setBits *[256][8]uint8) int")
	Pragma("noescape")
	dst, keys := base("dst"), base("keys")
	lo, hi := broadcast("lo"), broadcast("hi")
	table := Load(Param("setBits"), GP64())
	first, step, n := splat(0), splat(math.Float32frombits(lanes)), GP64()
	XORQ(n, n)
	eachBlock("keys", func(i reg.Register) {
		for v := range vectors {
			x, y, matched := loaded(at(keys, i, v)), YMM(), GP64()
			VCMPPS(greaterOrEqual, lo, x, y)
			VCMPPS(lessOrEqual, hi, x, x)
			VANDPS(y, x, x)
			VMOVMSKPS(x, matched.As32())
			VPMOVZXBD(Mem{Base: table, Index: matched, Scale: 8}, x)
			VPADDD(first, x, x)
			VMOVDQU(x, Mem{Base: dst, Index: n, Scale: 4})
			POPCNTL(matched.As32(), matched.As32())
			ADDQ(matched, n)
			VPADDD(step, first, first)
		}
	})
	VZEROUPPER()
	Store(n, ReturnIndex(0))
	RET()
}

// eachBlock loops over a slice parameter; i is the block's first position.
func eachBlock(slice string, body func(i reg.Register)) {
	n, i := Load(Param(slice).Len(), GP64()), GP64()
	XORQ(i, i)
	Label("loop")
	body(i)
	ADDQ(U8(block), i)
	CMPQ(i, n)
	JB(LabelRef("loop"))
}

func base(slice string) reg.Register { return Load(Param(slice).Base(), GP64()) }

func at(slice, i reg.Register, vector int) Mem {
	return Mem{Base: slice, Index: i, Scale: 4, Disp: 4 * lanes * vector}
}

func flagBad(logits, inf, bad reg.VecVirtual) {
	flags := YMM()
	VCMPPS(notLess, inf, logits, flags)
	VORPS(flags, bad, bad)
}

// fold combines all lanes of all vectors, into the lowest lane.
func fold(all []reg.VecVirtual, op func(...Op)) reg.Register {
	for _, other := range all[1:] {
		op(other, all[0], all[0])
	}
	x, other := all[0].AsX(), XMM()
	VEXTRACTF128(U8(1), all[0], other)
	op(other, x, x)
	for _, swap := range []U8{0b01_00_11_10, 0b10_11_00_01} {
		VPERMILPS(swap, x, other)
		op(other, x, x)
	}
	return x
}

func low32(x reg.Register) reg.Register {
	r := GP32()
	VMOVD(x, r)
	return r
}

func infinity(sign int) float32 { return float32(math.Inf(sign)) }

var constants = map[uint32]Mem{}

// constant returns a vector of x in read-only memory.
func constant(x float32) Mem {
	bits := math.Float32bits(x)
	if _, ok := constants[bits]; !ok {
		constants[bits] = GLOBL(fmt.Sprintf("lanes_%08x", bits), attr.RODATA|attr.NOPTR)
		for half := range lanes / 2 {
			DATA(8*half, U64(uint64(bits)<<32|uint64(bits)))
		}
	}
	return constants[bits]
}

func loaded(from Mem) reg.VecVirtual {
	y := YMM()
	VMOVUPS(from, y)
	return y
}

func splat(x float32) reg.VecVirtual { return loaded(constant(x)) }

func broadcast(param string) reg.VecVirtual {
	field, err := Param(param).Resolve()
	if err != nil {
		panic(err)
	}
	y := YMM()
	VBROADCASTSS(field.Addr, y)
	return y
}

func fresh() []reg.VecVirtual { return []reg.VecVirtual{YMM(), YMM(), YMM(), YMM()} }

func filled(x float32) []reg.VecVirtual {
	return []reg.VecVirtual{splat(x), splat(x), splat(x), splat(x)}
}
