package number

// Most schemas use the same few sets, so automata are shared by the whole process.

import "sync"

const (
	// maxAutomatonBytes has room for the states of an enum of 10,000 numbers.
	maxAutomatonBytes = 4 << 20
	// maxSharedBytes bounds what the cache keeps alive beyond the sets in use.
	maxSharedBytes = 16 << 20

	// Rough sizes, with the overhead of the maps that hold them.
	automatonBytes = 1024
	stateBytes     = 256
	pointBytes     = 64
)

// cache starts afresh when it is full: a set in use keeps its automaton, and a
// common one takes microseconds to make again.
type cache struct {
	mu       sync.Mutex
	automata map[[16]byte]*automaton
	bytes    int
}

var shared = cache{automata: map[[16]byte]*automaton{}}

func (c *cache) get(s *Set) *automaton {
	c.mu.Lock()
	a := c.automata[s.key]
	c.mu.Unlock()
	if a != nil {
		return a
	}
	a = newAutomaton(s)
	c.charge(automatonBytes + pointBytes*(cap(a.positive)+cap(a.negative)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.automata[s.key] = a
	return a
}

func (c *cache) charge(bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += bytes; c.bytes > maxSharedBytes {
		clear(c.automata)
		c.bytes = bytes
	}
}

func (s *Set) automaton() *automaton {
	a := s.dfa.Load()
	if a == nil {
		a = shared.get(s)
		s.dfa.Store(a)
	}
	return a
}
