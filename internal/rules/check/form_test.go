package check_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/rules/check"
	_ "github.com/tarski/tarski/internal/seededtest"
	"github.com/tarski/tarski/internal/value"
)

func FuzzCheck(f *testing.F) {
	for _, text := range testdata(f) {
		for line := range strings.Lines(text) {
			if statement, _, _ := strings.Cut(line, "--"); strings.HasPrefix(statement, "rule") {
				f.Add(declarations(text) + statement)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, errs := load("fuzz.dh", text); errs == nil {
			requireNormalForm(t, p)
		}
	})
}

func declarations(text string) string {
	return strings.Join(regexp.MustCompile(`(?m)^relation [^-\n]*\n`).FindAllString(text, -1), "")
}

func TestTheOrderOfConditionsNeverDecidesAcceptance(t *testing.T) {
	conditions := strings.Split(`p(x, y); p(y, _); p(z, x + 1); not p(x, z); not p(y + 1, _); x = y; z = x + y; y = 3; x < z; on; flag(on);
		not on; passed(x); f(x); f(w); w = 2; w > 1; z = count : { p(x, _) }; y = sum c : { p(c, z), c != x };
		max c : { p(c, d), d = count : { p(c, x) } } = z; count : { p(x, y), not on } > 1`, ";")
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.SliceOfN(rapid.SampledFrom(conditions), 1, 6).Draw(t, "body")
		accepts := func(body []string) bool {
			p, errs := load("a.dh", `relation p(a: int, b: int) relation f(a: float) relation flag(on: bool) relation h(a: int)
				rule h(x + 1) :- `+strings.Join(body, ",")+".")
			if errs == nil {
				accepted++
				requireNormalForm(t, p)
			}
			return errs == nil
		}
		if accepts(body) != accepts(rapid.Permutation(body).Draw(t, "shuffled")) {
			t.Fatal("only one order is accepted")
		}
	})
	if accepted == 0 {
		t.Error("no body was accepted")
	}
}

// requireNormalForm checks what the comments on Rule and Stratum promise.
func requireNormalForm(t diagtest.T, p *check.Program) {
	for _, r := range p.Rules {
		f := form{t, r}
		has := map[int]bool{}
		f.body(r.Body, has, false)
		for i, arg := range r.Head.Args {
			f.term(arg, r.Head.Relation.Columns[i].Type, has)
		}
	}
}

type form struct {
	diagtest.T
	rule *check.Rule
}

func (f form) require(ok bool, what string) {
	if !ok {
		f.Fatalf("%s: %s", what, f.rule.Text)
	}
}

func (f form) term(t check.Term, want value.Type, has map[int]bool) {
	f.require(t.Kind == check.Const && t.Value.Type() == want || t.Kind == check.Var && has[t.Var] && f.rule.Vars[t.Var].Type == want,
		"a term has no value of its type")
}

func (f form) expr(e *check.Expr, want value.Type, has map[int]bool) {
	f.require(e.Type == want, "an expression has the wrong type")
	if e.Func == nil {
		f.term(e.Term, want, has)
	}
	for i, arg := range e.Args {
		f.expr(arg, e.Func.Params[i], has)
	}
}

func (f form) body(body []check.Literal, has map[int]bool, aggregated bool) {
	for _, l := range body {
		for _, v := range l.Needs() {
			f.require(has[v], "a literal comes before what it needs")
		}
		switch l := l.(type) {
		case *check.Atom:
			f.atom(l, has, aggregated)
		case *check.Compare:
			f.expr(l.Left, l.Right.Type, has)
			f.expr(l.Right, l.Left.Type, has)
		case *check.Passed:
			f.term(l.Time, value.TypeInt, has)
		case *check.Bind:
			f.expr(l.Expr, f.rule.Vars[l.Var].Type, has)
			f.require(!has[l.Var], "a variable is bound twice")
			has[l.Var] = true
		case *check.Aggregate:
			inner := map[int]bool{}
			for _, v := range l.Group {
				inner[v] = true
			}
			f.body(l.Body, inner, true)
			f.term(l.Of, l.Type, inner)
			maps.DeleteFunc(inner, func(v int, _ bool) bool { return !has[v] })
			f.require(len(inner) == len(l.Group) && !has[l.Result], "an aggregate shares a variable outside its group")
			has[l.Result] = true
		}
	}
}

func (f form) atom(a *check.Atom, has map[int]bool, aggregated bool) {
	for i, arg := range a.Args {
		if arg.Kind == check.Var && !a.Negated {
			has[arg.Var] = true
		}
		if arg.Kind != check.Wildcard {
			f.term(arg, a.Relation.Columns[i].Type, has)
		}
	}
	own, read := f.rule.Head.Relation.Stratum, a.Relation.Stratum
	f.require(read == nil || read.ID < own.ID || read == own && own.Recursive && !a.Negated && !aggregated, "the strata are out of order")
}
