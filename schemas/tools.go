package schemas

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tokenjig/tokenjig/grammar"
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// ToolComparison is the difference between two revisions of one tool. A tool
// that a list lacks allows no call.
type ToolComparison struct {
	Name string
	Comparison
}

// diffTools compares the calls of two turns, tool by tool.
func diffTools(before, after *graph.Graph) Comparison {
	for _, g := range []*graph.Graph{before, after} {
		if g != nothing && (g.Turn == nil || g.Turn.Answer != nil) {
			return Comparison{Relation: Unknown, Undecided: fmt.Errorf("%w: tools can be compared only with tools, and without an Answer", grammar.ErrUnsupported)}
		}
	}
	old, revised := argumentsByName(before), argumentsByName(after)
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(revised))
	slices.Sort(names)

	var tools []ToolComparison
	var allLost, allGained excess
	for _, name := range slices.Compact(names) {
		a, b := cmp.Or(old[name], nothing), cmp.Or(revised[name], nothing)
		lost, gained := callsBeyond(name, a, b), callsBeyond(name, b, a)
		tools = append(tools, ToolComparison{name, relate(lost, gained)})
		allLost, allGained = allLost.or(lost), allGained.or(gained)
	}
	c := relate(allLost, allGained)
	c.Tools = tools
	return c
}

func argumentsByName(g *graph.Graph) map[string]*graph.Graph {
	arguments := map[string]*graph.Graph{}
	if g.Turn != nil {
		for i, name := range g.Turn.Names {
			arguments[name] = g.Turn.Tools[i].Graph
		}
	}
	return arguments
}

// callsBeyond is beyond for the arguments of a tool, with a whole call as the witness.
func callsBeyond(name string, in, out *graph.Graph) excess {
	objects := *in
	objects.Root = graph.AllOf(in.Root, &graph.Node{Kind: graph.Type, Types: graph.TypeOf(jsontree.Object)})
	e := beyond(&objects, out)
	if e.undecided != nil {
		e.undecided = fmt.Errorf("tool %s: %w", name, e.undecided)
	}
	if w := e.witness; w != nil {
		w.JSON = fmt.Sprintf(`{"name":%s,"arguments":%s}`, jsontree.AppendString(nil, name), w.JSON)
		if w.Pointer = "/arguments" + w.Pointer; out == nothing {
			w.Pointer = "/name"
		}
	}
	return e
}

// or joins the excess of two tools. One witness settles it for both.
func (e excess) or(other excess) excess {
	if w := cmp.Or(e.witness, other.witness); w != nil {
		return excess{witness: w}
	}
	return excess{undecided: cmp.Or(e.undecided, other.undecided)}
}
