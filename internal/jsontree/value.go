// Package jsontree holds JSON values with their key order and exact numbers.
package jsontree

import "github.com/tokenjig/tokenjig/internal/decimal"

// Kind is the JSON type of a value.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// Value is one JSON value. It is not changed once it is built.
type Value struct {
	Kind    Kind
	Bool    bool
	Number  decimal.Decimal
	Text    string // of a String, unescaped
	Items   []*Value
	Members []Member
}

// Member is one key of an object, with its value.
type Member struct {
	Key   string
	Value *Value
}
