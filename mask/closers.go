// Closers: the tokens that end a string. Each is some content, the quote, and a
// tail. The content is judged by the string alone and the tail by the stack
// alone, so each distinct tail is tried once, and only once per string.

package mask

import (
	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/internal/machine"
)

type closers struct {
	list     []closer
	contents *trie
	tails    *trie // over list
	texts    [][]byte
	all      bitset.Set // of the tokens in list
}

type closer struct {
	id      int32
	content int32 // index into texts
}

func newClosers(tokens [][]byte) *closers {
	c := &closers{all: bitset.New(len(tokens))}
	index := map[string]int32{}
	var tails [][]byte
	for id, text := range tokens {
		quote := closingQuote(text)
		if quote < 0 || quote+1 < len(text) && !machine.MayFollowString.Has(text[quote+1]) {
			continue
		}
		content, known := index[string(text[:quote])]
		if !known {
			content = int32(len(c.texts))
			index[string(text[:quote])], c.texts = content, append(c.texts, text[:quote])
		}
		c.all.Add(id)
		c.list, tails = append(c.list, closer{int32(id), content}), append(tails, text[quote+1:])
	}
	c.contents, c.tails = newTrie(c.texts, upTo(len(c.texts))), newTrie(tails, upTo(len(tails)))
	return c
}

func upTo(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

func closingQuote(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i
		case '\\':
			i++
		}
	}
	return -1
}

// closerMemo holds the verdict on each tail while a matcher stays in one string.
type closerMemo struct {
	surroundings machine.Surroundings
	allowed      []closer // if their content is
	doubtful     []closer // their tail's fate depends on their content
}

// endings is the set of contents with which a base language can end.
type endings struct {
	contents bitset.Set
	count    int
}

func (w *walker) addClosers(s *machine.State, memo *closerMemo) {
	ends := w.endingsOf(s)
	if ends.count == 0 || memo.surroundings != s.Surroundings() && !w.judgeTails(s, ends, memo) {
		return
	}
	dst := w.dst
	for _, c := range memo.allowed {
		dst[c.id>>5] |= ends.contents[c.content>>5] >> (c.content & 31) & 1 << (c.id & 31)
	}
	for _, c := range memo.doubtful {
		if ends.contents.Has(int(c.content)) {
			if next := *s; next.Feed(w.bytes[c.id]) {
				dst.Add(int(c.id))
			}
		}
	}
}

func (e *Engine) endingsOf(s *machine.State) *endings {
	key := s.TextKey(int(e.closers.contents.nodes[0].height))
	if known := e.endings.get(key); known != nil {
		return known
	}
	ends := endings{contents: bitset.New(len(e.closers.texts))}
	bare := s.Bare()
	e.closers.findEndings(0, &bare, &ends)
	return e.endings.put(key, ends, 4*len(ends.contents))
}

func (c *closers) findEndings(at int32, s *machine.State, ends *endings) {
	if id := c.contents.nodes[at].id; id >= 0 && s.BetweenCharacters() && s.CanLeave() {
		ends.contents.Add(int(id))
		ends.count++
	}
	for child, b := range c.contents.children(at, &machine.AllBytes) {
		c.findEndingsAfter(child, b, *s, ends)
	}
}

func (c *closers) findEndingsAfter(at int32, b byte, s machine.State, ends *endings) {
	if !s.Leaves(b) && s.Step(b) {
		c.findEndings(at, &s, ends)
	}
}

// judgeTails closes the string with one content that makes no listed word, which
// stands for all such, and tries the tails from there.
func (w *walker) judgeTails(s *machine.State, ends *endings, memo *closerMemo) bool {
	for _, content := range w.closers.contents.sorted {
		if !ends.contents.Has(int(content)) {
			continue
		}
		closed := *s
		closed.ForgetTaint()
		if closed.Feed(w.closers.texts[content]) && !closed.AtWord() && closed.Step('"') {
			*memo = closerMemo{allowed: memo.allowed[:0], doubtful: memo.doubtful[:0]}
			w.closers.judge(0, &closed, memo)
			memo.surroundings = s.Surroundings()
			return true
		}
	}
	return false
}

func (c *closers) judge(at int32, s *machine.State, memo *closerMemo) {
	for _, i := range c.tails.here(at) {
		memo.allowed = append(memo.allowed, c.list[i])
	}
	if c.tails.nodes[at].children == 0 {
		return
	}
	if s.Tainted() {
		among := s.NextWhateverContent()
		for child := range c.tails.children(at, &among) {
			for _, i := range c.tails.below(child) {
				memo.doubtful = append(memo.doubtful, c.list[i])
			}
		}
		return
	}
	among := s.Next()
	for child, b := range c.tails.children(at, &among) {
		c.judgeAfter(child, b, *s, memo)
	}
}

func (c *closers) judgeAfter(at int32, b byte, s machine.State, memo *closerMemo) {
	if s.Step(b) {
		c.judge(at, &s, memo)
	}
}
