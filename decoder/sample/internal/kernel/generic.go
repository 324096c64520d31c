package kernel

// Highest returns the greatest score, or -Inf if there is none.
func Highest(scores []float32) float32 { return highestGo(scores) }

func Clean(row []float32) bool { return cleanGo(row) }

func Admit(dst, row []float32, mask []uint32) (float32, bool) { return admitGo(dst, row, mask) }

func Weigh(dst, scores []float32, top, scale float32) int64 { return weighGo(dst, scores, top, scale) }

func Total(scratch, scores []float32, top, scale float32) int64 {
	return weighGo(scratch, scores, top, scale)
}

func Between(dst []int32, keys []float32, lo, hi float32) []int32 {
	return dst[:betweenGo(dst[:len(keys)], 0, keys, 0, lo, hi)]
}
