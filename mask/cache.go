// A cache that is read without a lock and bounded in bytes.

package mask

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
)

// cache is a hash table whose chains are immutable. When it is full it starts
// afresh: every entry is quick to compute again, and the common ones soon return.
type cache[K comparable, V any] struct {
	buckets [1 << 12]atomic.Pointer[cacheEntry[K, V]]
	budget  int

	mu    sync.Mutex
	bytes int
	count int
}

type cacheEntry[K comparable, V any] struct {
	key   K
	value V
	next  *cacheEntry[K, V]
}

const (
	entryBytes = 160
	maxChain   = 8 // on the mean
)

var cacheSeed = maphash.MakeSeed()

func (c *cache[K, V]) bucket(key K) *atomic.Pointer[cacheEntry[K, V]] {
	return &c.buckets[maphash.Comparable(cacheSeed, key)%uint64(len(c.buckets))]
}

func (c *cache[K, V]) get(key K) *V {
	for e := c.bucket(key).Load(); e != nil; e = e.next {
		if e.key == key {
			return &e.value
		}
	}
	return nil
}

func (c *cache[K, V]) put(key K, value V, bytes int) *V {
	e := &cacheEntry[K, V]{key: key, value: value}
	if bytes += entryBytes; bytes > c.budget {
		return &e.value
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes+bytes > c.budget || c.count >= maxChain*len(c.buckets) {
		for i := range c.buckets {
			c.buckets[i].Store(nil)
		}
		c.bytes, c.count = 0, 0
	}
	c.bytes, c.count = c.bytes+bytes, c.count+1
	bucket := c.bucket(key)
	e.next = bucket.Load()
	bucket.Store(e)
	return &e.value
}

func (c *cache[K, V]) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}
