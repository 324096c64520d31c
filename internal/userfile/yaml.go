package userfile

// The YAML library only parses. Scalars are typed here, from their text and by
// YAML 1.2's core schema, so that no number passes through float64 and so that
// words on which YAML 1.1 disagrees are refused instead of guessed.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/tokenjig/tokenjig/internal/decimal"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/limit"
)

func fromYAML(text []byte) ([]byte, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, withLikelyCause(text, err)
		}
		n := document.Content[0]
		if n.ShortTag() == "!!null" && n.Value == "" {
			continue // a stray "---"
		}
		if root != nil {
			return nil, yamlError(n, "a second YAML document; keep one in each file")
		}
		root = n
	}
	if root == nil {
		return nil, errEmpty
	}
	var w yamlWriter
	err := w.value(root, 0)
	return w.out, err
}

// falseSpace matches what looks like a space, but does not indent or separate in YAML.
var falseSpace = regexp.MustCompile(`(?m)^ *[\t\x{A0}]|:\x{A0}`)

// withLikelyCause adds to a syntax error a cause that cannot be seen in an editor.
func withLikelyCause(text []byte, err error) error {
	at := falseSpace.FindIndex(text)
	if at == nil {
		return err
	}
	r, size := utf8.DecodeLastRune(text[:at[1]])
	return errorAt(text, at[1]-size, "%+q stands where YAML needs a plain space (%w)", r, err)
}

// checkSpaces refuses unquoted text that a no-break space has given another meaning than it shows.
func checkSpaces(n *yaml.Node) error {
	if n.Style == 0 && falseSpace.MatchString(n.Value) {
		return yamlError(n, "%+.80q has a no-break space; use a plain one, or quote the text", n.Value)
	}
	return nil
}

func yamlError(n *yaml.Node, format string, args ...any) error {
	return &Error{Place: Place{n.Line, n.Column}, Err: fmt.Errorf(format, args...)}
}

func dealias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

type yamlWriter struct {
	out    []byte
	merged int // a charge for merges, which can cost much and write nothing
}

// check bounds what aliases expand to.
func (w *yamlWriter) check(n *yaml.Node, depth int) error {
	if depth > limit.Default.SchemaDepth {
		return yamlError(n, "%w; if an alias contains itself, use $ref", &limit.Error{What: "levels of nesting", Max: limit.Default.SchemaDepth})
	}
	if len(w.out)+w.merged > limit.Default.SchemaBytes {
		return yamlError(n, "%w once aliases are expanded", tooLarge())
	}
	return nil
}

func (w *yamlWriter) value(n *yaml.Node, depth int) error {
	n = dealias(n)
	if err := w.check(n, depth); err != nil {
		return err
	}
	if n.Style&yaml.TaggedStyle != 0 && !slices.Contains(jsonTags, n.ShortTag()) {
		return yamlError(n, "the tag %s has no meaning in JSON", n.Tag)
	}
	switch n.Kind {
	case yaml.MappingNode:
		return w.mapping(n, depth+1)
	case yaml.SequenceNode:
		return w.sequence(n, depth+1)
	}
	text, err := scalarJSON(n)
	w.out = append(w.out, text...)
	return err
}

var jsonTags = []string{"!!map", "!!seq", "!!str", "!!int", "!!float", "!!bool", "!!null"}

func (w *yamlWriter) sequence(n *yaml.Node, depth int) error {
	w.out = append(w.out, '[')
	for i, item := range n.Content {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if err := w.value(item, depth); err != nil {
			return err
		}
	}
	w.out = append(w.out, ']')
	return nil
}

func (w *yamlWriter) mapping(n *yaml.Node, depth int) error {
	members, err := w.members(n, depth)
	if err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for i, m := range members {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.out = append(jsontree.AppendString(w.out, m.key), ':')
		if err := w.value(m.value, depth); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

type yamlMember struct {
	key   string
	value *yaml.Node
}

// members lists a mapping's members in order, with those merged in by "<<" in
// its place. The mapping's own keys win, then those of earlier merges.
func (w *yamlWriter) members(n *yaml.Node, depth int) ([]yamlMember, error) {
	taken := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := dealias(pair[0])
		if key.Kind != yaml.ScalarNode {
			return nil, yamlError(pair[0], "a key must be text")
		}
		if err := checkSpaces(key); err != nil {
			return nil, err
		}
		if taken[key.Value] {
			return nil, yamlError(pair[0], "the key %.80q is repeated", key.Value)
		}
		taken[key.Value] = true
	}
	var members []yamlMember
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[0].ShortTag() != "!!merge" {
			members = append(members, yamlMember{dealias(pair[0]).Value, pair[1]})
			continue
		}
		merged, err := w.merge(dealias(pair[1]), depth+1)
		if err != nil {
			return nil, err
		}
		for _, m := range merged {
			if !taken[m.key] {
				taken[m.key] = true
				members = append(members, m)
			}
		}
	}
	return members, nil
}

// merge lists the members of a mapping, or of each mapping in a sequence.
func (w *yamlWriter) merge(n *yaml.Node, depth int) ([]yamlMember, error) {
	const chargePerNode = 16
	w.merged += chargePerNode * (1 + len(n.Content))
	if err := w.check(n, depth); err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.MappingNode:
		members, err := w.members(n, depth)
		w.merged += chargePerNode * len(members)
		return members, err
	case yaml.SequenceNode:
		var all []yamlMember
		for _, item := range n.Content {
			members, err := w.merge(dealias(item), depth+1)
			if err != nil {
				return nil, err
			}
			all = append(all, members...)
		}
		return all, nil
	}
	return nil, yamlError(n, "only mappings can be merged with <<")
}

var (
	yamlDecimal   = regexp.MustCompile(`^(?:\+|(-))?(?:([0-9]+)(?:\.([0-9]*))?|\.([0-9]+))([eE][-+]?[0-9]+)?$`)
	yamlRadix     = regexp.MustCompile(`^(?:0x[0-9a-fA-F]+|0o[0-7]+)$`)
	yamlNonFinite = regexp.MustCompile(`^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$`)
	// YAML 1.1 reads these as octal, binary or grouped numbers, and 1.2 does not.
	yamlOldNumber = regexp.MustCompile(`^[-+]?(?:0[0-9]+|0b[01_]+|[0-9]+(?:_[0-9]+)+(?:\.[0-9_]*)?)$`)
)

func scalarJSON(n *yaml.Node) (string, error) {
	tagged := n.Style&yaml.TaggedStyle != 0
	if n.Style != 0 && n.ShortTag() == "!!str" {
		return string(jsontree.AppendString(nil, n.Value)), nil
	}
	switch text := n.Value; text {
	case "", "~", "null", "Null", "NULL":
		return "null", nil
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return strings.ToLower(text), nil
	case "yes", "Yes", "YES", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF":
		return "", yamlError(n, "%s is a Boolean in YAML 1.1 and text in YAML 1.2; write true, false or %q", text, text)
	}
	if number, err := numberJSON(n); number != "" || err != nil {
		return number, err
	}
	if tagged {
		return "", yamlError(n, "%.80q is not a %s", n.Value, n.Tag)
	}
	return string(jsontree.AppendString(nil, n.Value)), checkSpaces(n)
}

// numberJSON returns "" if the scalar is no number.
func numberJSON(n *yaml.Node) (string, error) {
	switch text := n.Value; {
	case !strings.ContainsRune("0123456789+-.", rune(text[0])):
		return "", nil
	case yamlOldNumber.MatchString(text):
		return "", yamlError(n, "YAML 1.1 and 1.2 read %.80s differently; quote it, or write a plain decimal number", text)
	case yamlNonFinite.MatchString(text):
		return "", yamlError(n, "JSON has no number %s", text)
	case yamlRadix.MatchString(text):
		if len(text) > limit.Default.NumberDigits {
			return "", yamlError(n, "%w", &limit.Error{What: "digits", Max: limit.Default.NumberDigits})
		}
		number, _ := new(big.Int).SetString(text, 0)
		return number.String(), nil
	}
	parts := yamlDecimal.FindStringSubmatch(n.Value)
	if parts == nil {
		return "", nil
	}
	sign, whole, fraction, exponent := parts[1], strings.TrimLeft(parts[2], "0"), parts[3]+parts[4], parts[5]
	if whole == "" {
		whole = "0"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	number := sign + whole + fraction + exponent
	if _, err := decimal.Parse(number); err != nil {
		return "", yamlError(n, "%w", err)
	}
	return number, nil
}
