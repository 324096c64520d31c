// Package schemas holds example JSON Schemas and compares two revisions of a schema.
package schemas

import (
	"embed"
	"strings"
)

//go:embed examples/*.json
var examples embed.FS

// Names lists the embedded example schemas in alphabetical order.
func Names() []string {
	entries, _ := examples.ReadDir("examples") // the compiler has checked that it exists
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), ".json")
	}
	return names
}

// Lookup returns the text of the embedded example schema with this name.
func Lookup(name string) (schema []byte, ok bool) {
	schema, err := examples.ReadFile("examples/" + name + ".json")
	return schema, err == nil
}
