package graph

import (
	"slices"

	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// TypeOf returns the set that holds one JSON type.
func TypeOf(kind jsontree.Kind) Types { return 1 << kind }

// AnyType holds all six JSON types.
const AnyType Types = 1<<(jsontree.Object+1) - 1

// AllOf returns the intersection of args, with constants folded.
func AllOf(args ...*Node) *Node { return connect(And, args) }

// AnyOf returns the union of args, with constants folded.
func AnyOf(args ...*Node) *Node { return connect(Or, args) }

// OneOf returns the values that are in exactly one of args, with constants folded.
func OneOf(args ...*Node) *Node { return connect(One, args) }

func connect(kind Kind, args []*Node) *Node {
	if simpler := fold(kind, args); simpler != nil {
		return simpler
	}
	return &Node{Kind: kind, Args: dropNeutral(kind, slices.Clone(args))}
}

// Negate returns the complement of n.
func Negate(n *Node) *Node {
	if simpler := foldNot(n); simpler != nil {
		return simpler
	}
	return &Node{Kind: Not, Args: []*Node{n}}
}

// fold returns the existing node that a connective comes to, or nil if there is none.
func fold(kind Kind, args []*Node) *Node {
	only, count := neutral(kind), 0
	for _, arg := range args {
		switch {
		case kind == And && arg == False, kind == Or && arg == True:
			return arg
		case arg != neutral(kind) && (arg != only || kind == One):
			only = arg
			count++
		}
	}
	if count > 1 {
		return nil
	}
	return only
}

func foldNot(arg *Node) *Node {
	switch {
	case arg == True:
		return False
	case arg == False:
		return True
	case arg.Kind == Not:
		return arg.Args[0]
	}
	return nil
}

// neutral returns the argument that makes no difference to a connective.
func neutral(kind Kind) *Node {
	if kind == And {
		return True
	}
	return False
}

func dropNeutral(kind Kind, args []*Node) []*Node {
	return slices.DeleteFunc(args, func(n *Node) bool { return n == neutral(kind) })
}

// Edges calls visit with the place of each child of n, in a fixed order.
func (n *Node) Edges(visit func(child **Node)) {
	for i := range n.Args {
		visit(&n.Args[i])
	}
	if shape := n.Object; shape != nil {
		for i := range shape.Properties {
			visit(&shape.Properties[i].Schema)
		}
		for i := range shape.Rules {
			visit(&shape.Rules[i].Keys)
			visit(&shape.Rules[i].Schema)
		}
	}
	if shape := n.Array; shape != nil {
		for i := range shape.Prefix {
			visit(&shape.Prefix[i])
		}
		visit(&shape.Rest)
	}
}
