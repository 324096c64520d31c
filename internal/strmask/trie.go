package strmask

// The trie holds the tokens that can stand inside a string. Each node knows
// which symbols and lengths lie below it, so a walk can take or leave a whole
// subtree unseen. Siblings are adjacent, because most of a walk goes to looking
// at a node and passing it over.

import (
	"bytes"
	"unicode/utf8"

	"github.com/tokenjig/tokenjig/internal/jsonstr"
)

type node struct {
	symbols     symbols // of the character that this byte belongs to, and all that follow
	children    int32   // the first child; the next node's marks the end
	first, last int32   // the subtree's tokens are ids[first:last], those that end here leading
	longest     uint16  // characters in the subtree's longest token, saturating
	label       byte
	endsToken   bool
}

const unbounded = 1<<16 - 1 // no less than any node's longest

type trie struct {
	nodes []node  // breadth first: the root, then its children... and an end marker
	ids   []int32 // in byte order
	// initials holds the ASCII characters that begin too many tokens to list.
	initials [utf8.RuneSelf]*initial
}

// initial is the tokens that begin with one character, as masks.
type initial struct {
	all  []uint32
	once []uint32 // those that hold it nowhere else
}

// ownTokens returns the ids that end at node i.
func (t *trie) ownTokens(i int32) []int32 {
	n := &t.nodes[i]
	if n.children == t.nodes[i+1].children {
		return t.ids[n.first:n.last]
	}
	return t.ids[n.first:t.nodes[n.children].first]
}

// newTrie takes the tokens in a mask, none of which is Bad or Close under literal.
func newTrie(tokens [][]byte, mask []uint32, a *alphabet) trie {
	sorted := sortTokens(tokens, mask)
	ids, size := sorted.ids(), sorted.prefixCount()

	type position struct {
		decoder      jsonstr.Decoder
		bytes, chars int32
	}
	nodes := append(make([]node, 0, size+1), node{last: int32(len(ids))})
	positions := make([]position, 1, size)
	for i := 0; i < len(nodes); i++ {
		at, last := positions[i], nodes[i].last
		nodes[i].children = int32(len(nodes))
		for first := nodes[i].first; first < last; {
			if sorted.size(first) == at.bytes {
				first++
				continue
			}
			child := node{first: first, label: sorted.byteAt(first, at.bytes), endsToken: sorted.size(first) == at.bytes+1}
			for first < last && sorted.byteAt(first, at.bytes) == child.label {
				first++
			}
			child.last = first
			decoder, r, event := at.decoder.Step(child.label, true)
			next := position{decoder, at.bytes + 1, at.chars}
			child.longest = uint16(min(at.chars+1, unbounded))
			if event == jsonstr.Char {
				child.symbols = a.of(r)
				next.chars++
			} else if child.endsToken {
				child.symbols = a.pending(decoder)
			}
			nodes, positions = append(nodes, child), append(positions, next)
		}
	}
	nodes = append(nodes, node{children: int32(len(nodes))})
	for i := len(nodes) - 2; i >= 0; i-- {
		parent := &nodes[i]
		for _, child := range nodes[parent.children:nodes[i+1].children] {
			parent.symbols = parent.symbols.or(child.symbols)
			parent.longest = max(parent.longest, child.longest)
		}
	}
	t := trie{nodes: nodes, ids: ids}
	t.findInitials(tokens, len(mask))
	return t
}

func (t *trie) findInitials(tokens [][]byte, words int) {
	for _, n := range t.nodes[t.nodes[0].children:t.nodes[1].children] {
		if n.label > '~' || n.label == '\\' || int(n.last-n.first) <= 2*listLimit(words) {
			continue
		}
		masks := &initial{make([]uint32, words), make([]uint32, words)}
		for _, id := range t.ids[n.first:n.last] {
			setBit(masks.all, id)
		}
		t.initials[n.label] = masks
	}
	for id, token := range tokens {
		if len(token) == 0 || token[0] >= utf8.RuneSelf {
			continue
		}
		if masks := t.initials[token[0]]; masks != nil && hasBit(masks.all, int32(id)) && !holdsAgain(token) {
			setBit(masks.once, int32(id))
		}
	}
}

// holdsAgain reports whether a token's first character, which is one byte, comes a second time.
func holdsAgain(token []byte) bool {
	if bytes.IndexByte(token[1:], token[0]) < 0 {
		return false
	}
	var d jsonstr.Decoder // the byte may be part of an escape
	for _, b := range token[1:] {
		var r rune
		if d, r, _ = d.Step(b, true); r == rune(token[0]) {
			return true
		}
	}
	return false
}
