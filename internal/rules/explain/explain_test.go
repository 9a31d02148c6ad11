package explain_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// world is a program and its facts.
type world struct {
	fataler
	program *check.Program
	db      *engine.DB
}

func load(t fataler, text string, builtins ...check.Builtin) world {
	t.Helper()
	file, errs := syntax.Parse(diag.Source{Name: "a.dh", Text: text})
	program, more := check.Check([]*syntax.File{file}, check.Host{Builtins: builtins})
	if err := append(errs, more...).Err(); err != nil {
		t.Fatalf("%v", err)
	}
	return world{t, program, engine.Compile(program, nil).New()}
}

func (w world) pattern(fact string) explain.Pattern {
	w.Helper()
	p, err := explain.ParseFact(w.program, fact)
	if err != nil {
		w.Fatalf("%v", err)
	}
	return p
}

func (w world) store(facts ...string) world {
	w.Helper()
	for _, fact := range facts {
		p := w.pattern(fact)
		w.db.Insert(p.Relation, p.Values)
	}
	w.db.Settle()
	return w
}

// why returns a proof that has been verified.
func (w world) why(fact string) *explain.Proof {
	w.Helper()
	p := w.pattern(fact)
	proof, err := explain.Why(w.db, p.Relation, p.Values)
	if err != nil {
		w.Fatalf("%v", err)
	}
	w.verify(proof, p.Relation, p.Values)
	return proof
}

// requireText compares the text of an answer that has been through JSON.
func requireText[T any, P interface {
	*T
	fmt.Stringer
}](t *testing.T, answer P, want string) {
	t.Helper()
	encoded, err := json.Marshal(answer)
	if err != nil {
		t.Fatal(err)
	}
	decoded := P(new(T))
	if err := json.Unmarshal(encoded, decoded); err != nil {
		t.Fatal(err)
	}
	if got := decoded.String(); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s\nwant%s", got, want)
	}
}

func refunds(t *testing.T) world {
	w := load(t, `relation requested(order: text, customer: text, cents: int)
relation sent(order: text, customer: text, cents: int)
relation failed(order: text)
relation approved(order: text, cents: int)
relation pay(order: text, fee: int)
rule approved(order, cents) :-
  requested(order, customer, cents),
  others = sum c : { sent(o, customer, c), o != order, not failed(o) },
  others + cents <= 10000.
rule pay(order, 100 / cents) :- approved(order, cents), not failed(order), passed(1000).`)
	w.db.SetTime(1000)
	return w.store(`sent(o-1, ada, 6000)`, `sent(o-0, ada, 9000)`, `failed(o-0)`, `requested(o-0, bob, 1)`,
		`requested(o-2, ada, 6000)`, `requested(o-3, ada, 50)`, `requested(o-4, ada, 0)`)
}

func TestAProofGoesDownToStoredFacts(t *testing.T) {
	requireText(t, refunds(t).why(`pay("o-3", 2)`), `
pay("o-3", 2)  -- rule at a.dh:10:1
  passed(1000), which is 1970-01-01T00:00:01Z  -- passed(1000)
  approved("o-3", 50)  -- rule at a.dh:6:1
    requested("o-3", "ada", 50)  -- stored
    6000 = sum  -- others = sum c : { sent(o, customer, c), o != order, not failed(o) }
      match 1 gives 6000
        sent("o-1", "ada", 6000)  -- stored
        "o-1" != "o-3"  -- o != order
        not failed("o-1")
    6000 + 50 <= 10000  -- others + cents <= 10000
  not failed("o-3")
`)
}

func TestWhyNotFollowsAMissingFactToTheConditionThatFails(t *testing.T) {
	w := refunds(t)
	requireText(t, explain.WhyNot(w.db, w.pattern(`pay(o-2, _)`)), `
pay("o-2", _) does not hold
  rule at a.dh:10:1
    given passed(1000), which is 1970-01-01T00:00:01Z
    fails at a.dh:10:33: approved(order, cents)
      approved("o-2", _) does not hold
        rule at a.dh:6:1
          given requested("o-2", "ada", 6000)
          given others = 6000, the sum of 1 match
            sent("o-1", "ada", 6000)
          fails at a.dh:9:3: others + cents <= 10000
            here that is 6000 + 6000 <= 10000
`)
}

func TestWhyNotNamesEachKindOfCause(t *testing.T) {
	for fact, want := range map[string]string{
		`pay(o-3, _)`: `pay("o-3", 2) does hold`,
		`pay(o-9, _)`: `requested("o-9", _, _) does not hold: it is an input`,
		`pay(o-0, _)`: `there is failed("o-0")`,
		`pay(o-4, _)`: `rules.eval.division_by_zero`,
		`pay(o-3, 7)`: `here that is 7 = 100 / 50`,
	} {
		w := refunds(t)
		if got := explain.WhyNot(w.db, w.pattern(fact)).String(); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in\n%s", fact, want, got)
		}
	}
	w := load(t, `relation p(x: int) relation low(x: int) relation size(n: int) relation late relation one(x: int) relation odd(x: int)
		rule low(m) :- m = min x : { p(x), x > 5 }.
		rule size(n) :- n = count : { p(_) }.
		rule late :- passed(60000).
		rule one(1).
		rule odd(x) :- p(x), (x - (x - 1)) * 2 > 9.`).store("p(1)", "p(2)")
	for fact, want := range map[string]string{
		"low": "min of no matches", "size(3)": "3 = count, which is 2", "late": "1970-01-01T00:01:00Z",
		"one(2)": "no rule has a head that fits", "odd": "(1 - (1 - 1)) * 2 > 9",
	} {
		if got := explain.WhyNot(w.db, w.pattern(fact)).String(); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in\n%s", fact, want, got)
		}
	}
}

func TestWhyOfAMissingFactIsAnError(t *testing.T) {
	w := refunds(t)
	p := w.pattern("failed(o-9)")
	if _, err := explain.Why(w.db, p.Relation, p.Values); diag.Code(err) != "rules.fact.absent" {
		t.Errorf("got %v", err)
	}
}

func TestALargeAggregateShowsTheMembersThatMatter(t *testing.T) {
	w := load(t, `relation p(x: int) relation top(x: int) rule top(m) :- m = max x : { p(x) }.`)
	for i := range 200 {
		w.store(fmt.Sprintf("p(%d)", i*7%200))
	}
	proof := w.why("top(199)")
	a := proof.Nodes[proof.Nodes[0].Children[0]]
	if a.Omitted != 200-explain.MaxMembers || proof.Nodes[a.Children[0]].Text != "p(199)" || !strings.HasSuffix(proof.String(), "and 150 more\n") {
		t.Errorf("got\n%s", proof)
	}
}

func TestLongChainsAreProved(t *testing.T) {
	const declarations = "relation edge(a: int, b: int) relation reach(a: int, b: int)\n"
	for name, c := range map[string]struct {
		length int
		rules  string
	}{
		"linear":    {100_000, "rule reach(a, c) :- reach(a, b), edge(b, c). rule reach(0, 0)."},
		"counting":  {5000, "rule reach(a, n + 1) :- reach(a, n), n < 5000. rule reach(0, 0)."},
		"both ways": {5000, "rule reach(a, b) :- reach(a, c), edge(b, c). rule reach(a, c) :- reach(a, b), edge(b, c). rule reach(0, 0)."},
		"doubling":  {150, "rule reach(a, c) :- reach(a, b), reach(b, c). rule reach(a, b) :- edge(a, b)."},
	} {
		t.Run(name, func(t *testing.T) {
			w := load(t, declarations+c.rules)
			for i := range int64(c.length) {
				w.db.Insert(w.program.Relation("edge"), value.Row{value.Int(i), value.Int(i + 1)})
			}
			proof := w.store().why(fmt.Sprintf("reach(0, %d)", c.length))
			if size := len(proof.String()); size > 150*len(proof.Nodes) {
				t.Errorf("%d nodes take %d bytes", len(proof.Nodes), size)
			}
		})
	}
}

func TestAChainOfConstantFactsIsProved(t *testing.T) {
	var text strings.Builder
	text.WriteString("relation edge(a: int, b: int) relation reach(a: int) rule reach(0). rule reach(b) :- reach(a), edge(a, b).")
	for i := range 5000 {
		fmt.Fprintf(&text, "\nrule edge(%d, %d).", i, i+1)
	}
	load(t, text.String()).store().why("reach(5000)")
}

func TestWhyNotGivesUpOnAHugeJoinWithWhatItFound(t *testing.T) {
	w := load(t, `relation p(x: int) relation none(x: int) relation q rule q :- p(a), p(b), p(c), none(a + b + c).`+strings.Repeat(" rule q :- none(1).", 30))
	for i := range 100 {
		w.store(fmt.Sprintf("p(%d)", i))
	}
	if f := explain.WhyNot(w.db, w.pattern("q")).Rules[0]; !f.Partial || f.Condition.Text != "none(a + b + c)" {
		t.Errorf("got %+v", f)
	}
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	w := load(t, "relation p(s: text) relation q(s: text) rule q(s) :- p(s), s != \"\x1b[2J\".")
	row := value.Row{value.Text("\x1b[2J\n" + strings.Repeat("x", 5000))}
	w.db.Insert(w.program.Relation("p"), row)
	text := w.store().why(row.Fact("q")).String()
	if strings.Contains(text, "\x1b") || strings.Count(text, "\n") != 3 || len(text) > 1000 {
		t.Errorf("got %q", text)
	}
}

func TestFactsAreReadAsPeopleTypeThem(t *testing.T) {
	w := load(t, "relation a.b(s: text, n: int, f: float, on: bool) relation ready")
	for text, want := range map[string]string{
		`a.b("x, (y)", 9007199254740993, 2, true).`: `a.b("x, (y)", 9007199254740993, 2.0, true)`,
		` a.b (o-1,-1_000, _ ,false) `:              `a.b("o-1", -1000, _, false)`,
		`a.b('x, y', _, _, _)`:                      `a.b("x, y", _, _, _)`,
		`a.b(O'Neil 42, _, _, _)`:                   `a.b("O'Neil 42", _, _, _)`,
		`a.b("_", _, _, _)`:                         `a.b("_", _, _, _)`,
		`a.b`:                                       `a.b(_, _, _, _)`,
		`ready()`:                                   `ready()`,
		`a.c(1)`:                                    "rules.relation.unknown",
		`a.b(x)`:                                    "rules.relation.arity",
		`a.b(x, 1, 2, true`:                         "rules.syntax",
		`a.b(x, 1.5, _, _)`:                         "rules.type.mismatch",
		`a.b(x, 1, NaN, _)`:                         "rules.type.mismatch",
		`a.b("x, _, _, _)`:                          "rules.type.mismatch",
	} {
		p, err := explain.ParseFact(w.program, text)
		if got := diag.Code(err); got != want && (err != nil || p.String() != want || !slices.IsSorted(p.Columns)) {
			t.Errorf("%s: got %v, %v; want %s", text, p.Values, err, want)
		}
	}
}
