package standin

// Where an object may have any key, a mask does not show which ones it lacks,
// and an n-gram would write others for ever. Hints are what a model would read
// in its prompt: the schema, or the parameters of each tool.

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tokenjig/tokenjig/internal/jsontree"
)

// A hint is a schema, with the name of its tool if it has one.
type hint struct {
	tool   string
	schema *jsontree.Value
}

const (
	toolPrefix = "tool offered: "
	// maxApplied bounds the subschemas that are read for one value, cycles included.
	maxApplied = 64
)

// toolHints reads back the tools that Prompt has listed.
func toolHints(prompt []byte) []hint {
	var hints []hint
	for line := range bytes.Lines(prompt) {
		text, ok := bytes.CutPrefix(line, []byte(toolPrefix))
		if !ok {
			continue
		}
		tool, err := jsontree.Parse(text)
		if name := member(tool, "function", "name"); err == nil && name != nil && name.Text != "" {
			hints = append(hints, hint{name.Text, member(tool, "function", "parameters")})
		}
	}
	return hints
}

func member(v *jsontree.Value, path ...string) *jsontree.Value {
	for _, key := range path {
		if v == nil {
			return nil
		}
		v = v.Get(key)
	}
	return v
}

func items(v *jsontree.Value) []*jsontree.Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// pick returns the schema of the tool that text names last, or else the one of
// no tool.
func pick(hints []hint, text []byte) *jsontree.Value {
	var schema *jsontree.Value
	last, longest := -1, -1
	for _, h := range hints {
		end := 0
		if h.tool != "" {
			at := bytes.LastIndex(text, []byte(h.tool))
			if at < 0 {
				continue
			}
			end = at + len(h.tool)
		}
		if end > last || end == last && len(h.tool) > longest {
			schema, last, longest = h.schema, end, len(h.tool)
		}
	}
	return schema
}

// applied returns the schemas with those that they refer to or combine. Of
// alternatives it takes the first.
func applied(root *jsontree.Value, schemas []*jsontree.Value) []*jsontree.Value {
	for i := 0; i < len(schemas) && len(schemas) < maxApplied; i++ {
		s := schemas[i]
		if ref := member(s, "$ref"); ref != nil && strings.HasPrefix(ref.Text, "#") {
			schemas = append(schemas, member(root, strings.Split(ref.Text, "/")[1:]...))
		}
		schemas = append(schemas, items(member(s, "allOf"))...)
		if branches := slices.Concat(items(member(s, "anyOf")), items(member(s, "oneOf"))); len(branches) > 0 {
			schemas = append(schemas, branches[0])
		}
	}
	return slices.DeleteFunc(schemas, func(s *jsontree.Value) bool { return s == nil })
}

// schemasAt returns the schemas of the innermost open container.
func schemasAt(p *position, hints []hint) []*jsontree.Value {
	var root *jsontree.Value
	var schemas []*jsontree.Value
	for depth, c := range p.open {
		var next []*jsontree.Value
		if root == nil {
			root = pick(hints, p.text[:c.start])
			next = append(next, root)
		}
		for _, s := range schemas {
			if parent := p.open[depth-1]; len(parent.keys) == 0 {
				next = append(next, s.Get("items"))
			} else {
				next = append(next, member(s, "properties", parent.keys[len(parent.keys)-1]))
			}
		}
		schemas = applied(root, next)
	}
	return schemas
}

// formatExamples are for the formats whose first characters could begin any word.
var formatExamples = map[string]string{
	"uri": "https://example.com/docs", "iri": "https://example.com/docs", "hostname": "example.com", "email": "help@example.org",
}

// formatExample returns a whole value for the open string, if its format has one.
func formatExample(p *position, hints []hint) string {
	inner := position{text: p.text, open: append(slices.Clip(p.open), container{start: p.start})}
	for _, s := range schemasAt(&inner, hints) {
		if format := s.Get("format"); format != nil && formatExamples[format.Text] != "" {
			return formatExamples[format.Text] + `"`
		}
	}
	return ""
}

// missingKeys lists the required keys that the innermost object lacks, or its
// first declared key if it is empty and requires none. closed tells that the
// mask allows declared keys only.
func missingKeys(p *position, hints []hint) (missing []string, closed bool) {
	written := p.top().keys
	schemas := schemasAt(p, hints)
	for _, s := range schemas {
		for _, name := range items(s.Get("required")) {
			if !slices.Contains(written, name.Text) {
				missing = append(missing, name.Text)
			}
		}
		extra := s.Get("additionalProperties")
		closed = closed || extra != nil && extra.Kind == jsontree.Bool && !extra.Bool
	}
	for _, s := range schemas {
		if declared := s.Get("properties"); len(missing)+len(written) == 0 && declared != nil && len(declared.Members) > 0 {
			missing = append(missing, declared.Members[0].Key)
		}
	}
	return missing, closed
}
