package encode

// The Unigram model takes the cover of a word whose scores have the highest sum.

import "slices"

// unknownScore is SentencePiece's price for a character that has no piece.
func unknownScore(scores []float64) float64 {
	if len(scores) == 0 {
		return 0
	}
	return slices.Min(scores) - 10
}

func (r *run) bestCover(word string) {
	type path struct {
		score   float64
		start   int
		id      int32
		reached bool
	}
	to := make([]path, len(word)+1)
	relax := func(start, end int, id int32, score float64) {
		if score += to[start].score; !to[end].reached || score > to[end].score {
			to[end] = path{score, start, id, true}
		}
	}
	for start := 0; start < len(word); start += r.unitLen(word[start:]) {
		first := start + r.unitLen(word[start:])
		last := min(len(word), start+r.longest[word[start]])
		for end := first; end <= last; end++ {
			if id, ok := r.pieces[word[start:end]]; ok {
				relax(start, end, int32(id), r.recipe.Scores[id])
			}
		}
		if _, ok := r.pieces[word[start:first]]; !ok {
			relax(start, first, none, r.unknown)
		}
	}
	var ends []int
	for end := len(word); end > 0; end = to[end].start {
		ends = append(ends, end)
	}
	for _, end := range slices.Backward(ends) {
		if p := to[end]; p.id != none {
			r.emit(p.id)
		} else {
			r.uncovered(word[p.start:end])
		}
	}
}
