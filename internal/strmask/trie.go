package strmask

// The trie holds the tokens that can stand inside a string. Each node knows
// which symbols and lengths lie below it, so a walk can take or leave a whole
// subtree unseen. Siblings are adjacent, because most of a walk goes to looking
// at a node and passing it over.

import "github.com/tokenjig/tokenjig/internal/jsonstr"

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
	return trie{nodes, ids}
}
