// Package promises holds the Go API, the routes and the stored formats to what has been released.
package promises

import (
	"cmp"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/promise"
)

const module = "github.com/egret-stream/egret/"

func TestTheGoAPIIsKept(t *testing.T) {
	offered := describeAPI(t)
	// Users could not write such a name, and the type could never change again.
	for _, line := range offered {
		if strings.Contains(line, module) {
			t.Errorf("this mentions a type of an internal package: %s", line)
		}
	}
	if !t.Failed() {
		promise.Hold(t, "go.txt", offered)
	}
}

// describeAPI gives a line for each thing that the public packages export.
func describeAPI(t *testing.T) (offered []string) {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Name}} {{.Export}}", module+"...")
	list.Stderr = t.Output()
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled, public := map[string]string{}, []string(nil)
	for line := range strings.Lines(string(listing)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		path, ours := strings.CutPrefix(fields[0]+"/", module)
		compiled[fields[0]] = fields[2]
		if ours && fields[1] != "main" && fields[2] != "" && !isInternal(fields[0]) && !strings.HasPrefix(path, "examples/") {
			public = append(public, fields[0])
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range public {
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, line := range (printer{pkg}).object(pkg.Scope().Lookup(name)) {
					offered = append(offered, cmp.Or(strings.TrimSuffix(strings.TrimPrefix(path+"/", module), "/"), ".")+": "+line)
				}
			}
		}
	}
	return offered
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// A printer describes what a package exports, such that a compatible change only adds lines. It writes the whole path
// of an internal package, and the name of any other.
type printer struct{ pkg *types.Package }

func (p printer) object(o types.Object) []string {
	switch o := o.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", o.Name(), p.text(o.Type()), o.Val().ExactString())}
	case *types.Var:
		return []string{fmt.Sprintf("var %s %s", o.Name(), p.text(o.Type()))}
	case *types.Func:
		return []string{"func " + o.Name() + p.signature(o.Signature())}
	}
	name, t := o.Name(), types.Unalias(o.Type())
	heading := "type " + name
	if named, ok := t.(*types.Named); ok {
		heading += p.typeParameters(named.TypeParams())
	}
	var lines []string
	if o.(*types.TypeName).IsAlias() {
		lines = append(lines, heading+" = "+p.text(t))
	}
	switch under := t.Underlying().(type) {
	case *types.Interface: // on one line, as one more method breaks those who implement it
		var methods []string
		for m := range under.Methods() {
			if m.Exported() {
				methods = append(methods, m.Name()+p.signature(m.Signature()))
			}
		}
		if len(methods) < under.NumMethods() {
			methods = append(methods, "sealed")
		}
		return append(lines, heading+" interface{"+strings.Join(methods, "; ")+"}")
	case *types.Struct:
		lines = append(lines, heading+" struct")
		for i := range under.NumFields() {
			f := under.Field(i)
			if f.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, f.Name(), p.text(f.Type())))
			}
			if key, _, _ := strings.Cut(reflect.StructTag(under.Tag(i)).Get("json"), ","); key != "" {
				lines = append(lines, fmt.Sprintf("field %s.%s in JSON is %s", name, f.Name(), key))
			}
		}
	default:
		lines = append(lines, heading+" "+p.text(under))
	}
	for receiver, t := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for m := range types.NewMethodSet(t).Methods() {
			if m.Obj().Exported() {
				lines = append(lines, fmt.Sprintf("method (%s) %s%s", receiver, m.Obj().Name(), p.signature(m.Type().(*types.Signature))))
			}
		}
	}
	return lines
}

func (p printer) text(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return "func" + p.signature(s)
	}
	return types.TypeString(t, func(other *types.Package) string {
		switch {
		case other == p.pkg:
			return ""
		case isInternal(other.Path()):
			return other.Path()
		}
		return other.Name()
	})
}

// signature leaves out the parameters' names, which callers do not depend on.
func (p printer) signature(s *types.Signature) string {
	list := func(vars *types.Tuple, variadic bool) string {
		var texts []string
		for v := range vars.Variables() {
			texts = append(texts, p.text(v.Type()))
		}
		if variadic {
			texts[len(texts)-1] = "..." + texts[len(texts)-1][len("[]"):]
		}
		return "(" + strings.Join(texts, ", ") + ")"
	}
	return strings.TrimSuffix(p.typeParameters(s.TypeParams())+list(s.Params(), s.Variadic())+" "+list(s.Results(), false), " ()")
}

func (p printer) typeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var texts []string
	for t := range list.TypeParams() {
		texts = append(texts, t.Obj().Name()+" "+p.text(t.Constraint()))
	}
	return "[" + strings.Join(texts, ", ") + "]"
}
