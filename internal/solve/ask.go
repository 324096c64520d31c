// Many questions about one schema, which share what the solver has learnt.

package solve

import (
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
)

// keptBytes bounds what a solver carries from one question to the next.
const keptBytes = 64 << 20

// Witness is the function of that name, for nodes that no longer change.
func (s *Solver) Witness(root *graph.Node) (_ *jsontree.Value, err error) {
	defer limit.Catch(&err)
	if p := s.prove(s.question(root)); p != nil {
		return s.value(p), nil
	}
	return nil, nil
}

// Holds is the function of that name, for nodes that no longer change.
func (s *Solver) Holds(n *graph.Node, v *jsontree.Value) (_ bool, err error) {
	defer limit.Catch(&err)
	return s.holds(s.question(n), v), nil
}

func (s *Solver) question(n *graph.Node) Formula {
	if s.bytes > keptBytes {
		s.Forget()
	}
	s.Begin()
	return s.Of(n)
}
