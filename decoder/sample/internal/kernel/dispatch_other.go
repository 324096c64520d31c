//go:build !amd64 || purego

package kernel

func highest(scores []float32) float32 { return highestGo(scores) }

func clean(row []float32) bool { return cleanGo(row) }

func admit(dst, row []float32, mask []uint32) (float32, bool) { return admitGo(dst, row, mask) }

func weigh(dst, scores []float32, top, scale float32) int64 { return weighGo(dst, scores, top, scale) }

func between(dst []int32, keys []float32, lo, hi float32) int {
	return betweenGo(dst, 0, keys, 0, lo, hi)
}
