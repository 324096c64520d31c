package strmask

// The cache is read without a lock or a write to shared memory, so hits scale
// with cores. When it is full it starts afresh: recipes are quick to work out
// again, and keeping no record of use keeps the hits cheap.

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/tokenjig/tokenjig/internal/regex"
)

type cacheKey struct {
	cursor  regex.CursorKey
	literal bool
}

type entry struct {
	key cacheKey
	recipe
}

// table is an open-addressed hash table, at most half full, of a power of two slots.
type table []atomic.Pointer[entry]

const (
	minSlots = 64
	// entryBytes counts an entry's share of a table that has just doubled.
	entryBytes = int(unsafe.Sizeof(entry{}) + 4*unsafe.Sizeof(atomic.Pointer[entry]{}))
	classBytes = int(unsafe.Sizeof(class{}) + 4*unsafe.Sizeof(symbols{}))
)

// generation is what has been cached since the last fresh start. Its recipes
// refer to no other generation's classes, so its count of bytes is complete.
type generation struct {
	table atomic.Pointer[table]

	// Guarded by the cache's mutex.
	entries, bytes int
	classes        map[symbols]*class
}

type cache struct {
	budget  int
	seed    maphash.Seed
	current atomic.Pointer[generation]
	mu      sync.Mutex
}

func (c *cache) startAfresh() {
	g := &generation{classes: map[symbols]*class{}}
	slots := make(table, minSlots)
	g.table.Store(&slots)
	c.current.Store(g)
}

// find returns the slot that holds key, or the free one where it belongs.
func (c *cache) find(t table, key cacheKey) (*atomic.Pointer[entry], *entry) {
	for i := maphash.Comparable(c.seed, key); ; i++ {
		slot := &t[i&uint64(len(t)-1)]
		if e := slot.Load(); e == nil || e.key == key {
			return slot, e
		}
	}
}

func (c *cache) get(g *generation, key cacheKey) *entry {
	_, e := c.find(*g.table.Load(), key)
	return e
}

// put stores an entry that alone refers to so many bytes. It returns the entry
// to use, which is another goroutine's if that came first.
func (c *cache) put(g *generation, e *entry, ownBytes int) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.get(g, e.key); first != nil {
		return first
	}
	if !c.reserve(g, entryBytes+ownBytes) {
		return e
	}
	slots := *g.table.Load()
	if g.entries++; 2*g.entries > len(slots) {
		larger := make(table, 2*len(slots))
		for i := range slots {
			if old := slots[i].Load(); old != nil {
				slot, _ := c.find(larger, old.key)
				slot.Store(old)
			}
		}
		slots = larger
		g.table.Store(&larger)
	}
	slot, _ := c.find(slots, e.key)
	slot.Store(e)
	return e
}

func (c *cache) class(g *generation, set symbols) *class {
	c.mu.Lock()
	defer c.mu.Unlock()
	return g.classes[set]
}

// putClass returns the class to use, which is another goroutine's if that came first.
func (c *cache) putClass(g *generation, set symbols, made *class) *class {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := g.classes[set]; first != nil {
		return first
	}
	if c.reserve(g, classBytes+4*cap(made.mask)) {
		g.classes[set] = made
	}
	return made
}

// reserve counts bytes against g. If they do not fit, g takes nothing more.
func (c *cache) reserve(g *generation, bytes int) bool {
	if g != c.current.Load() {
		return false
	}
	if g.bytes+bytes > c.budget {
		c.startAfresh()
		return false
	}
	g.bytes += bytes
	return true
}

func (c *cache) bytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current.Load().bytes
}
