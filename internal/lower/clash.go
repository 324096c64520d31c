package lower

// Why a schema has no value: keywords are dropped for as long as what is left
// still has none. Large runs are tried first, so that a few keywords among many
// are found in few searches. The limit on steps bounds them all together.

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/resolve"
)

// maxClash is as many pointers as a message can hold.
const maxClash = 16

// whyEmpty returns the fault of a schema that is known to have no value.
func (src *Source) whyEmpty() *resolve.Fault {
	fault := &resolve.Fault{Kind: resolve.Unsatisfiable, Reason: "no value is valid"}
	l := src.tracer()
	var suspects []*graph.Node
	l.run(func() { // a limit only ends the shrinking early
		root := l.exact()
		if src.ForbidUndeclared && l.inhabited(root) {
			fault.Reason = "every valid value has an undeclared key, and the options forbid those"
			return
		}
		// To drop a keyword that is also negated somewhere would not loosen the schema.
		of, nodes := signsUnder(root, func(*graph.Node) bool { return false })
		for _, n := range nodes {
			if at, cited := l.trace.origins[n]; cited && of[n] == positive && at.keyword != resolve.Annotation {
				suspects = append(suspects, n)
			}
		}
		l.shrink(root, &suspects)
	})
	for _, n := range suspects {
		at := l.trace.origins[n]
		pointer := l.docs.Pointer(at.value)
		if len(fault.Clash) == 0 {
			fault.Pointer, fault.Keyword, fault.Reason = pointer, at.keyword.String(), "no value satisfies all of"
		}
		if !slices.Contains(fault.Clash, pointer) {
			fault.Clash = append(fault.Clash, pointer)
		}
		if len(fault.Clash) == maxClash {
			fault.Reason = "no value satisfies all of several keywords, among them"
			break
		}
	}
	if len(fault.Clash) == 1 {
		fault.Reason = "no value satisfies"
	}
	return fault
}

// shrink removes from suspects, and from the graph, the keywords that root is empty without.
func (l *lowerer) shrink(root *graph.Node, suspects *[]*graph.Node) {
	for run := len(*suspects); run > 1; {
		run = (run + 1) / 2
		for end := len(*suspects); end > 0; end -= run {
			start := max(end-run, 0)
			if l.emptyWithout(root, (*suspects)[start:end]) {
				*suspects = slices.Delete(*suspects, start, end)
			}
		}
	}
}

// emptyWithout drops the keywords, and puts them back if root then has a value.
func (l *lowerer) emptyWithout(root *graph.Node, keywords []*graph.Node) bool {
	meanings := make([]*graph.Node, len(keywords))
	for i, n := range keywords {
		meanings[i], n.Args[0] = n.Args[0], graph.True
	}
	if !l.inhabited(root) {
		return true
	}
	for i, n := range keywords {
		n.Args[0] = meanings[i]
	}
	return false
}
