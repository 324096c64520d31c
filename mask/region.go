// Regions: the tokens below one trie node that stay inside a leaf, and the
// places where others leave it. They depend on no schema's structure, so all
// grammars of an engine share them.

package mask

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/machine"
)

type region struct {
	inside []patch
	exits  []exit
	follow machine.ByteSet // of all exits
}

// patch is the part of a token set that lies in one word of a mask.
type patch struct {
	word int32
	bits uint32
}

// exit is a trie node where the leaf has ended and tokens go on.
type exit struct {
	path   []byte // from the region's node
	node   int32
	follow machine.ByteSet
}

type regionKey[Leaf comparable] struct {
	leaf Leaf
	node int32
}

func (e *Engine) region(at int32, s *machine.State, kind machine.LeafKind) *region {
	switch kind {
	case machine.GapLeaf:
		return cachedRegion(e, &e.gaps, uint64(s.GapKey()), at, s)
	case machine.NumberLeaf:
		return cachedRegion(e, &e.numbers, s.NumberKey(), at, s)
	default:
		return cachedRegion(e, &e.texts, s.TextKey(int(e.tokens.nodes[at].height)), at, s)
	}
}

func cachedRegion[Leaf comparable](e *Engine, c *cache[regionKey[Leaf], region], leaf Leaf, at int32, s *machine.State) *region {
	key := regionKey[Leaf]{leaf, at}
	if r := c.get(key); r != nil {
		return r
	}
	survey := surveyor{trie: e.tokens}
	bare := s.Bare()
	survey.explore(at, &bare)
	survey.inside = patchesOf(survey.ids)
	return c.put(key, survey.region, 8*cap(survey.inside)+80*cap(survey.exits))
}

type surveyor struct {
	*trie
	region
	ids  []int32
	path []byte
}

func (v *surveyor) explore(at int32, s *machine.State) {
	var follow machine.ByteSet
	for child, b := range v.children(at, &machine.AllBytes) {
		v.path = append(v.path, b)
		switch {
		case !s.Leaves(b):
			v.enter(child, b, *s)
		case !s.CanLeave():
		case s.InText(): // the closing quote still belongs to the string
			v.include(child)
			var after machine.ByteSet
			for _, b := range v.children(child, &machine.AllBytes) {
				after.Add(b)
			}
			v.addExit(child, after)
		default:
			follow.Add(b)
		}
		v.path = v.path[:len(v.path)-1]
	}
	v.addExit(at, follow)
}

func (v *surveyor) enter(child int32, b byte, s machine.State) {
	if s.Step(b) {
		v.include(child)
		v.explore(child, &s)
	}
}

func (v *surveyor) include(at int32) {
	if id := v.nodes[at].id; id >= 0 {
		v.ids = append(v.ids, id)
	}
}

func (v *surveyor) addExit(at int32, follow machine.ByteSet) {
	if follow.Meets(&machine.MayFollowLeaf) {
		v.exits = append(v.exits, exit{slices.Clone(v.path), at, follow})
		v.follow = v.follow.Or(follow)
	}
}

func patchesOf(ids []int32) []patch {
	slices.Sort(ids)
	patches := make([]patch, 0, len(ids))
	for _, id := range ids {
		if len(patches) == 0 || patches[len(patches)-1].word != id>>5 {
			patches = append(patches, patch{word: id >> 5})
		}
		patches[len(patches)-1].bits |= 1 << (id & 31)
	}
	return patches
}
