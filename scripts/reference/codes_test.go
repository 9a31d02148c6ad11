package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// product is the source of what ships, with what is needed to follow a string to where it becomes a code.
type product struct {
	files []*ast.File
	// constants is by PACKAGE.NAME.
	constants map[string]ast.Expr
	// takers has the position of the parameter or field named code, by the name of the function or struct.
	takers map[string][]int
}

func parseProduct(t *testing.T) *product {
	t.Helper()
	p := &product{constants: map[string]ast.Expr{}, takers: map[string][]int{}}
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != root && notShipped.MatchString(entry.Name()):
			return fs.SkipDir
		case filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err == nil && file.Name.Name != "main" {
			p.add(file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var (
	notShipped = regexp.MustCompile(`^(\..*|bench|e2e|sim.*|node_modules|testdata|standin|.*test)$`)
	codeName   = regexp.MustCompile(`^[cC]ode([A-Z]|$)`)
	codeForm   = regexp.MustCompile(`^[a-z][a-z0-9_.]*$`)
)

func (p *product) add(file *ast.File) {
	p.files = append(p.files, file)
	for node := range ast.Preorder(file) {
		switch n := node.(type) {
		case *ast.ValueSpec:
			for i := range min(len(n.Names), len(n.Values)) {
				p.constants[file.Name.Name+"."+n.Names[i].Name] = n.Values[i]
			}
		case *ast.FuncDecl:
			p.noteTaker(n.Name.Name, n.Type.Params)
		case *ast.TypeSpec:
			if s, ok := n.Type.(*ast.StructType); ok {
				p.noteTaker(file.Name.Name+"."+n.Name.Name, s.Fields)
			}
		}
	}
}

func (p *product) noteTaker(taker string, fields *ast.FieldList) {
	var names []string
	for _, field := range fields.List {
		for _, name := range field.Names {
			names = append(names, name.Name)
		}
	}
	if i := slices.Index(names, "code"); i >= 0 {
		p.takers[taker] = append(p.takers[taker], i)
	}
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

// text returns a constant string, or the constant start of one.
func (p *product) text(pkg string, e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value) // a number has none
		return text
	case *ast.BinaryExpr:
		return p.text(pkg, e.X)
	case *ast.Ident:
		if e.Name != "code" {
			return p.text(pkg, p.constants[pkg+"."+e.Name])
		}
	case *ast.SelectorExpr:
		return p.text(lastName(e.X), p.constants[lastName(e.X)+"."+e.Sel.Name])
	}
	return ""
}

// raised returns each string that ErrorCode returns, or that is given to a parameter, field, variable or
// constant named as a code is. One that ends in a dot is the start of several.
func (p *product) raised() (codes []string) {
	for _, file := range p.files {
		given := func(name string, value ast.Expr) {
			if code := p.text(file.Name.Name, value); codeName.MatchString(name) && codeForm.MatchString(code) {
				codes = append(codes, code)
			}
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.CallExpr:
				name := lastName(n.Fun)
				if s, ok := n.Fun.(*ast.SelectorExpr); ok && (name == "New" && lastName(s.X) != "diag" || lastName(s.X) == "fmt") {
					continue
				}
				for _, i := range p.takers[name] {
					if i < len(n.Args) && (name == "New" || strings.Contains(p.text(file.Name.Name, n.Args[i]), ".")) {
						given("code", n.Args[i])
					}
				}
			case *ast.FuncDecl:
				for inner := range ast.Preorder(n) {
					if r, ok := inner.(*ast.ReturnStmt); ok && n.Name.Name == "ErrorCode" {
						given("code", r.Results[0])
					}
				}
			case *ast.CompositeLit:
				if list, ok := n.Type.(*ast.ArrayType); ok {
					for _, i := range p.takers[file.Name.Name+"."+lastName(list.Elt)] {
						for _, item := range n.Elts {
							if fields, ok := item.(*ast.CompositeLit); ok && i < len(fields.Elts) {
								given("code", fields.Elts[i])
							}
						}
					}
				}
			case *ast.KeyValueExpr:
				given(lastName(n.Key), n.Value)
			case *ast.AssignStmt:
				for i := range min(len(n.Lhs), len(n.Rhs)) {
					given(lastName(n.Lhs[i]), n.Rhs[i])
				}
			case *ast.ValueSpec:
				for i := range min(len(n.Names), len(n.Values)) {
					given(n.Names[i].Name, n.Values[i])
				}
			}
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

func TestEveryCodeIsRaisedAndDocumentedOnce(t *testing.T) {
	codes, err := documentedCodes(root)
	if err != nil {
		t.Fatal(err)
	}
	covers := func(raised, code string) bool {
		return raised == code || strings.HasSuffix(raised, ".") && strings.HasPrefix(code, raised) ||
			strings.HasSuffix(code, ".NNN") && strings.HasPrefix(raised, strings.TrimSuffix(code, "NNN"))
	}
	raised := parseProduct(t).raised()
	for _, code := range raised {
		if !slices.ContainsFunc(codes, func(c documented) bool { return covers(code, c.code) }) {
			t.Errorf("%s is raised, and is in no page's table of codes", code)
		}
	}
	for i, c := range codes {
		if i > 0 && codes[i-1].code == c.code {
			t.Errorf("%s has a meaning in both %s and %s", c.code, codes[i-1].page, c.page)
		}
		if !slices.ContainsFunc(raised, func(code string) bool { return covers(code, c.code) }) {
			t.Errorf("%s is in %s, and nothing raises it: if something does, name its constant code…", c.code, c.page)
		}
	}
}
