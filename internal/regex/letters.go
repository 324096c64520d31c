// Which ASCII characters a language's members may hold, and which they must.
// This shows at once that no host name is an e-mail address, where a search
// would have to build the whole product of the two automata.

package regex

type letters struct{ may, must [2]uint64 }

var anyLetters = letters{may: [2]uint64{^uint64(0), ^uint64(0)}}

func (c *class) letters() letters {
	l := letters{may: c.ascii}
	if len(c.ranges) == 1 && c.ranges[0].lo == c.ranges[0].hi {
		l.must = c.ascii
	}
	return l
}

func union(a, b [2]uint64) [2]uint64  { return [2]uint64{a[0] | b[0], a[1] | b[1]} }
func common(a, b [2]uint64) [2]uint64 { return [2]uint64{a[0] & b[0], a[1] & b[1]} }

func (a letters) then(b letters) letters { return letters{union(a.may, b.may), union(a.must, b.must)} }
func (a letters) or(b letters) letters   { return letters{union(a.may, b.may), common(a.must, b.must)} }
func (a letters) and(b letters) letters  { return letters{common(a.may, b.may), union(a.must, b.must)} }

func (a letters) repeat(lo int64) letters {
	if lo == 0 {
		return letters{may: a.may}
	}
	return a
}

func (a letters) impossible() bool { return common(a.may, a.must) != a.must }
