// Masks in a key or string that stands bare among tags. Most tokens mean there
// what they mean in a JSON string, so that mask is taken and mended.

package mask

import (
	"bytes"

	"github.com/tokenjig/tokenjig/internal/machine"
)

// bareTokens lists the tokens that a JSON string would judge otherwise.
type bareTokens struct {
	escaped []int32 // hold a byte that JSON escapes, or that begins a tag
	ending  []int32 // hold the text that ends the key or value
	all     []patch
}

type bareKey struct {
	text machine.TextKey
	end  string
}

func (e *Engine) findBareTokens() map[string]*bareTokens {
	lists := map[string]*bareTokens{machine.KeyEnd: {}, machine.ValueEnd: {}}
	for end, list := range lists {
		var all []int32
		for id, text := range e.bytes {
			switch {
			case bytes.Contains(text, bytes.TrimSpace([]byte(end))):
				list.ending = append(list.ending, int32(id))
			case bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == '<' }):
				list.escaped = append(list.escaped, int32(id))
			default:
				continue
			}
			all = append(all, int32(id))
		}
		list.all = patchesOf(all)
	}
	return lists
}

// fillBare reports false, and does nothing, unless s is between the characters of an open bare text.
func (w *walker) fillBare(s *machine.State) bool {
	at, literal, end := s.BareText()
	if end == "" || !s.BetweenCharacters() {
		return false
	}
	list := w.bareTokens()[end]
	w.strings.Fill(w.dst, at, literal)
	for _, p := range list.all {
		w.dst[p.word] &^= p.bits
	}
	for _, p := range w.escapedAt(s, end) {
		w.dst[p.word] |= p.bits
	}
	for _, id := range list.ending {
		if next := *s; next.Feed(w.bytes[id]) {
			w.dst.Add(int(id))
		}
	}
	if !s.IsOnlyBase() {
		w.mendBare(0, s)
	}
	return true
}

func (e *Engine) escapedAt(s *machine.State, end string) []patch {
	key := bareKey{s.TextKey(int(e.tokens.nodes[0].height)), end}
	if known := e.escaped.get(key); known != nil {
		return *known
	}
	var allowed []int32
	base := s.OnlyBase()
	for _, id := range e.bareTokens()[end].escaped {
		if next := base; next.Feed(e.bytes[id]) {
			allowed = append(allowed, id)
		}
	}
	patches := patchesOf(allowed)
	return *e.escaped.put(key, patches, 8*cap(patches))
}

// mendBare is mendWords for bare text, whose other readings count as well.
func (w *walker) mendBare(at int32, s *machine.State) {
	along := s.AlongBare()
	_, _, end := s.BareText()
	for child, b := range w.tokens.children(at, &along) {
		next := *s
		ok := next.Step(b)
		if _, _, nextEnd := next.BareText(); ok && nextEnd == end {
			if w.allow(child); !next.IsOnlyBase() {
				w.mendBare(child, &next)
			}
			continue
		}
		for _, id := range w.tokens.below(child) {
			w.dst.Remove(int(id))
		}
		if ok {
			w.allow(child)
			w.visit(child, &next)
		}
	}
}
