// A flat trie over byte strings. Siblings lie side by side, and the strings
// below a node are one range of a sorted list.

package mask

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/tokenjig/tokenjig/internal/machine"
)

type trie struct {
	nodes  []node // nodes[0] is the root
	labels []byte // by nodes
	wide   []wideNode
	sorted []int32 // the strings' numbers, in byte order
}

type node struct {
	child      int32 // the first one
	id         int32 // of the first string that ends here, or -1
	first, end int32 // sorted[first:end] end here or below
	children   uint16
	height     uint16 // bytes of the longest way down
	wide       int32  // index into trie.wide, if there are many children
}

// wideNode finds a child by counting the labels before it.
type wideNode struct {
	labels machine.ByteSet
	before [4]uint8
}

const narrow = 6

// newTrie builds the trie of the texts with the given numbers.
func newTrie(texts [][]byte, numbers []int32) *trie {
	type keyed struct {
		prefix uint64 // settles most comparisons without a look at the text
		number int32
	}
	order := make([]keyed, len(numbers))
	for i, n := range numbers {
		var prefix [8]byte
		copy(prefix[:], texts[n])
		order[i] = keyed{binary.BigEndian.Uint64(prefix[:]), n}
	}
	slices.SortFunc(order, func(a, b keyed) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(bytes.Compare(texts[a.number], texts[b.number]), cmp.Compare(a.number, b.number))
	})
	t := &trie{nodes: make([]node, 1, 2*len(numbers)+1), labels: []byte{0}, sorted: make([]int32, len(numbers))}
	for i, k := range order {
		t.sorted[i] = k.number
	}
	t.nodes[0].end = int32(len(numbers))
	t.grow(texts, 0, 0)
	return t
}

func (t *trie) grow(texts [][]byte, at int32, depth int) {
	n := t.nodes[at]
	n.id, n.child = -1, int32(len(t.nodes))
	var wide wideNode
	for i := n.first; i < n.end; i++ {
		text := texts[t.sorted[i]]
		switch {
		case len(text) == depth:
			n.id = t.sorted[n.first]
			continue
		case n.children == 0 || text[depth] != t.labels[len(t.labels)-1]:
			n.children++
			wide.labels.Add(text[depth])
			t.nodes, t.labels = append(t.nodes, node{first: i}), append(t.labels, text[depth])
		}
		t.nodes[len(t.nodes)-1].end = i + 1
	}
	if n.children > narrow {
		for i := 1; i < len(wide.before); i++ {
			wide.before[i] = wide.before[i-1] + uint8(bits.OnesCount64(wide.labels[i-1]))
		}
		n.wide, t.wide = int32(len(t.wide)), append(t.wide, wide)
	}
	for child := n.child; child < n.child+int32(n.children); child++ {
		t.grow(texts, child, depth+1)
		n.height = uint16(min(max(int(n.height), int(t.nodes[child].height)+1), 1<<16-1))
	}
	t.nodes[at] = n
}

// below returns the numbers of the strings that end at a node or below it.
func (t *trie) below(at int32) []int32 { return t.sorted[t.nodes[at].first:t.nodes[at].end] }

// here returns the numbers of the strings that end at a node.
func (t *trie) here(at int32) []int32 {
	n := &t.nodes[at]
	if n.children == 0 {
		return t.sorted[n.first:n.end]
	}
	return t.sorted[n.first:t.nodes[n.child].first]
}

// children yields the children whose label is in a set, with that label.
func (t *trie) children(at int32, among *machine.ByteSet) func(yield func(int32, byte) bool) {
	return func(yield func(int32, byte) bool) {
		n := &t.nodes[at]
		if n.children <= narrow {
			for i, b := range t.labels[n.child : n.child+int32(n.children)] {
				if among.Has(b) && !yield(n.child+int32(i), b) {
					return
				}
			}
			return
		}
		wide := &t.wide[n.wide]
		for i, labels := range &wide.labels {
			for rest := labels & among[i]; rest != 0; rest &= rest - 1 {
				bit := bits.TrailingZeros64(rest)
				rank := int32(wide.before[i]) + int32(bits.OnesCount64(labels&(1<<bit-1)))
				if !yield(n.child+rank, byte(i<<6+bit)) {
					return
				}
			}
		}
	}
}

// child returns the child with a label, or -1.
func (t *trie) child(at int32, label byte) int32 {
	n := &t.nodes[at]
	if i := bytes.IndexByte(t.labels[n.child:n.child+int32(n.children)], label); i >= 0 {
		return n.child + int32(i)
	}
	return -1
}
