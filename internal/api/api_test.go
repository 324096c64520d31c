package api_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tokenjig/tokenjig/internal/api"
)

const module = "github.com/tokenjig/tokenjig/"

func TestGoAPI(t *testing.T) {
	var facts []string
	for _, pkg := range publicPackages(t) {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, fact := range describe(pkg.Scope().Lookup(name)) {
					facts = append(facts, strings.TrimPrefix(pkg.Path(), module)+": "+fact)
				}
			}
		}
	}
	api.Hold(t, "testdata/api.txt", facts)
}

func TestCInterface(t *testing.T) {
	header, err := os.ReadFile("../../cmd/libtokenjig/tokenjig.h")
	require.NoError(t, err)
	bare := regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(string(header), "")
	declarations := regexp.MustCompile(`TOKENJIG_\w+ = \d+|typedef [^;{]*(\{[^}]*\})?[^;]*;|\w+ tokenjig_\w+\([^)]*\);`)
	var facts []string
	for _, declaration := range declarations.FindAllString(bare, -1) {
		facts = append(facts, strings.Join(strings.Fields(declaration), " "))
	}
	api.Hold(t, "testdata/c.txt", facts)
}

type complaints struct {
	testing.TB
	list []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.list = append(c.list, fmt.Sprintf(format, args...))
}

func TestALostLineIsABreak(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.txt")
	require.NoError(t, os.WriteFile(path, []byte("func Kept()\r\nfunc Lost()\r\n"), 0o600))
	got := &complaints{TB: t}
	api.Hold(got, path, []string{"func Kept()"})
	assert.Equal(t, []string{"incompatible change: this is no longer true: func Lost()"}, got.list)
}

// publicPackages reads the compiler's export data, which the build cache holds already.
func publicPackages(t *testing.T) (packages []*types.Package) {
	list := exec.Command("go", "list", "-export", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", module+"...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if len(fields) < 3 || fields[0] == "main" || strings.Contains(fields[1], "/internal/") {
			continue
		}
		open := func(string) (io.ReadCloser, error) { return os.Open(fields[2]) }
		pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", open).Import(fields[1])
		require.NoError(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

func describe(object types.Object) []string {
	name, kind := object.Name(), spell(object.Type())
	switch object := object.(type) {
	case *types.Const:
		if name == "All" || name == "StandInNotice" { // one depends on the word size, and the other is prose
			return []string{"const " + name + " " + kind}
		}
		return []string{fmt.Sprintf("const %s %s = %s", name, kind, object.Val().ExactString())}
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(kind, "func")}
	case *types.TypeName:
		return describeType(name, object.Type())
	}
	return []string{"var " + name + " " + kind}
}

func describeType(name string, named types.Type) (facts []string) {
	add := func(format string, args ...any) { facts = append(facts, "type "+name+" "+fmt.Sprintf(format, args...)) }
	switch under := named.Underlying().(type) {
	case *types.Struct:
		add("struct")
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				add("field %s", strings.TrimSpace(field.Name()+" "+spell(field.Type())+" "+under.Tag(i)))
			}
		}
	case *types.Interface: // on one line, since a further method breaks those who implement it
		var methods []string
		for method := range under.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(spell(method.Type()), "func"))
		}
		add("interface { %s }", strings.Join(methods, "; "))
		return facts
	case *types.Signature: // an option, whose argument callers cannot name
		add("func")
	default:
		add("%s", spell(under))
	}
	for receiver, methods := range map[string]*types.MethodSet{"": types.NewMethodSet(named), "pointer ": types.NewMethodSet(types.NewPointer(named))} {
		for method := range methods.Methods() {
			if method.Obj().Exported() && (receiver == "" || types.NewMethodSet(named).Lookup(nil, method.Obj().Name()) == nil) {
				add("%smethod %s%s", receiver, method.Obj().Name(), strings.TrimPrefix(spell(method.Type()), "func"))
			}
		}
	}
	return facts
}

// spell leaves out the names of parameters, on which no caller depends.
func spell(t types.Type) string {
	text := func(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }
	signature, ok := t.(*types.Signature)
	if !ok {
		return text(t)
	}
	list := func(tuple *types.Tuple) (parts []string) {
		for variable := range tuple.Variables() {
			parts = append(parts, spell(variable.Type()))
		}
		return parts
	}
	params, generic := list(signature.Params()), ""
	if signature.Variadic() {
		params[len(params)-1] = "..." + strings.TrimPrefix(params[len(params)-1], "[]")
	}
	for param := range signature.TypeParams().TypeParams() {
		generic += fmt.Sprintf("[%s %s]", param, text(param.Constraint()))
	}
	return fmt.Sprintf("func%s(%s) (%s)", generic, strings.Join(params, ", "), strings.Join(list(signature.Results()), ", "))
}
