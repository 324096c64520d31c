package strmask

// Building the trie reads tokens in byte order, where each read would miss the
// processor's cache. Keeping their first bytes in the sorted records avoids that.

import (
	"bytes"
	"slices"
)

const headBytes = 8

type record struct {
	head     [headBytes]byte // padded with zeros
	id, size int32
}

// sortedTokens is some tokens by rank in byte order.
type sortedTokens struct {
	tokens  [][]byte
	records []record
}

func sortTokens(tokens [][]byte, mask []uint32) sortedTokens {
	records := make([]record, 0, countBits(mask))
	for id, token := range tokens {
		if hasBit(mask, int32(id)) {
			r := record{id: int32(id), size: int32(len(token))}
			copy(r.head[:], token)
			records = append(records, r)
		}
	}
	spare := make([]record, len(records))
	for column := headBytes - 1; column >= 0; column-- {
		sortByColumn(spare, records, column)
		records, spare = spare, records
	}
	for rest := records; len(rest) > 0; {
		ties := 1
		for ties < len(rest) && rest[ties].head == rest[0].head {
			ties++
		}
		slices.SortFunc(rest[:ties], func(x, y record) int { return bytes.Compare(tokens[x.id], tokens[y.id]) })
		rest = rest[ties:]
	}
	return sortedTokens{tokens, records}
}

// sortByColumn is one stable pass of a radix sort.
func sortByColumn(dst, src []record, column int) {
	var next [257]int
	for i := range src {
		next[int(src[i].head[column])+1]++
	}
	for b := range 256 {
		next[b+1] += next[b]
	}
	for i := range src {
		b := src[i].head[column]
		dst[next[b]] = src[i]
		next[b]++
	}
}

func (s *sortedTokens) size(rank int32) int32 { return s.records[rank].size }

func (s *sortedTokens) byteAt(rank, offset int32) byte {
	r := &s.records[rank]
	if offset < headBytes {
		return r.head[offset]
	}
	return s.tokens[r.id][offset]
}

func (s *sortedTokens) ids() []int32 {
	ids := make([]int32, len(s.records))
	for rank, r := range s.records {
		ids[rank] = r.id
	}
	return ids
}

// prefixCount returns the number of distinct prefixes, the empty one included.
func (s *sortedTokens) prefixCount() int {
	count := 1
	for rank := range int32(len(s.records)) {
		var shared int32
		for rank > 0 && shared < min(s.size(rank), s.size(rank-1)) && s.byteAt(rank, shared) == s.byteAt(rank-1, shared) {
			shared++
		}
		count += int(s.size(rank) - shared)
	}
	return count
}
