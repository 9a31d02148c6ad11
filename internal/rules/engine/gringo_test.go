package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/rulestest"
	"github.com/tarski/tarski/internal/rules/scalar"
)

func TestGringoDerivesTheSameFacts(t *testing.T) {
	if _, err := exec.LookPath("gringo"); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	for seed := range *programs / 2 {
		random := rand.New(rand.NewPCG(seed, 1))
		text := rulestest.Generate(random, rulestest.Plain).Text(random)
		s, state := newSubject(t, text), rulestest.State{Inputs: rulestest.Facts{}}
		for _, e := range rulestest.History(random, s.program, rulestest.Plain, 120)[:70] {
			state.Apply(e)
			s.apply(e)
			s.settle(t)
		}
		input := toGringo(s.program, state)
		cmd := exec.CommandContext(t.Context(), "gringo", "--text", "--warn=none")
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("seed %d: %v: %s\n%s", seed, err, out, input)
		}
		var got []string
		for fact := range maps.Keys(s.mirror) {
			got = append(got, strings.NewReplacer(" ", "", "()", "").Replace(fact)+".")
		}
		// Facts of gringo's own making start with #.
		want := slices.DeleteFunc(slices.Sorted(strings.FieldsSeq(string(out))), func(fact string) bool { return fact[0] == '#' })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v\ngringo has %v\n%s\n%s", seed, got, want, text, input)
		}
	}
}

func toGringo(p *check.Program, state rulestest.State) string {
	var b strings.Builder
	for id, rows := range state.Inputs {
		for _, row := range rows {
			b.WriteString(row.Fact(p.Relations[id].Name) + ".\n")
		}
	}
	for _, r := range p.Rules {
		g := &gringoRule{}
		fmt.Fprintf(&b, "%s :- %s.\n", g.literal(r.Head), g.body(r.Body))
	}
	return b.String()
}

// gringoRule spells one rule. It names every wildcard, because gringo aggregates distinct tuples.
type gringoRule struct {
	wildcards int
	// matched has the terms of the positive atoms so far.
	matched []string
}

func (g *gringoRule) body(body []check.Literal) string {
	conditions := []string{"#true"}
	for _, l := range body {
		conditions = append(conditions, g.literal(l))
	}
	return strings.Join(conditions, ", ")
}

func (g *gringoRule) literal(l check.Literal) string {
	switch l := l.(type) {
	case *check.Atom:
		return g.atom(l)
	case *check.Compare:
		return gringoExpr(l.Left) + strings.Replace(l.Op.String(), "==", "=", 1) + gringoExpr(l.Right)
	case *check.Bind:
		return fmt.Sprintf("V%d = %s", l.Var, gringoExpr(l.Expr))
	}
	a := l.(*check.Aggregate)
	g.matched = []string{gringoTerm(a.Of)}
	body := g.body(a.Body)
	text := fmt.Sprintf("V%d = #%s { %s : %s }", a.Result, a.Func, strings.Join(g.matched, ","), body)
	if a.Func == scalar.Min || a.Func == scalar.Max {
		text += fmt.Sprintf(", #inf < V%d, V%[1]d < #sup", a.Result)
	}
	return text
}

func (g *gringoRule) atom(a *check.Atom) string {
	var args []string
	for _, arg := range a.Args {
		if g.wildcards++; arg.Kind == check.Wildcard && !a.Negated {
			args = append(args, fmt.Sprint("W", g.wildcards))
		} else {
			args = append(args, gringoTerm(arg))
		}
	}
	text := a.Relation.Name + "(" + strings.Join(args, ",") + ")"
	if a.Negated {
		return "not " + text
	}
	g.matched = append(g.matched, args...)
	return text
}

func gringoTerm(t check.Term) string {
	switch t.Kind {
	case check.Wildcard:
		return "_"
	case check.Var:
		return fmt.Sprint("V", t.Var)
	}
	return t.Value.Literal()
}

func gringoExpr(e *check.Expr) string {
	if e.Func == nil {
		return "(" + gringoTerm(e.Term) + ")"
	}
	return "(" + gringoExpr(e.Args[0]) + strings.Replace(e.Func.Name, "%", `\`, 1) + gringoExpr(e.Args[1]) + ")"
}
