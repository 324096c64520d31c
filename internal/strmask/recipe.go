package strmask

import "github.com/tokenjig/tokenjig/internal/regex"

// recipe describes a mask in terms of sets that many masks share.
type recipe struct {
	base  []uint32  // start from this, or from nothing,
	cut   *tokenSet // remove these,
	extra []int32   // add these,
	// and if the recipe is derived, remove these too.
	tooLong *tokenSet
	unfit   []int32

	effort int // roughly the trie nodes that it took to work out
}

func (r *recipe) write(dst []uint32) {
	switch {
	case r.base == nil:
		clear(dst)
	case r.cut == nil:
		copy(dst, r.base)
	default:
		r.cut.subtract(dst, r.base)
	}
	for _, id := range r.extra {
		setBit(dst, id)
	}
	if r.tooLong != nil {
		r.tooLong.subtract(dst, dst)
	}
	for _, id := range r.unfit {
		clearBit(dst, id)
	}
}

// derive tries to get the mask under a maxLength from that of the pattern
// alone. The two differ only in tokens that are too long, and in a band of
// lengths just short of that, which may leave no room to finish the match. It
// fills dst and e's recipe, and returns the bytes that only e refers to.
func (x *Index) derive(dst []uint32, e *entry, at regex.Cursor, g *generation) (ownBytes int, ok bool) {
	relaxed, ok := at.Relax()
	if !ok || !e.key.literal || relaxed.Free.Key(x.longest) == e.key.cursor {
		return 0, false
	}
	margin, ok := relaxed.Margin()
	if !ok {
		return 0, false
	}
	v := &x.vocabulary
	var tooLong *tokenSet
	first := 0 // the ladder ends at maxHorizon; longer tokens are judged with the band
	if relaxed.Room <= maxHorizon {
		tooLong, first = &v.longer[relaxed.Room], v.longerCount[relaxed.Room]
	}
	band := v.byLength[first:v.longerCount[min(max(relaxed.Room-margin, 0), maxHorizon)]]
	free := x.fill(dst, relaxed.Free, true, g)
	if len(band) > free.effort+cheapBand {
		return 0, false
	}

	e.recipe = *free
	if len(e.extra) == 0 && e.cut == nil && e.base != nil {
		e.cut = tooLong // saves a pass
	} else {
		e.tooLong = tooLong
	}
	if tooLong != nil {
		tooLong.subtract(dst, dst)
	}
	for _, id := range band {
		if hasBit(dst, id) && !staysInside(at, x.tokens[id], true) {
			clearBit(dst, id)
			e.unfit = append(e.unfit, id)
		}
	}
	return 4 * cap(e.unfit), true
}

// cheapBand is the number of tokens that can be judged in the time of a search for a zone.
const cheapBand = 16
