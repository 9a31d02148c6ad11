package explain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/explain"
	"github.com/tarski/tarski/internal/value"
)

func TestAProofGoesDownToStoredFacts(t *testing.T) {
	requireText(t, refunds(t).why(`pay("o-3", 2)`), `
pay("o-3", 2)  -- rule at test.dh:10:1
  passed(1000), which is 1970-01-01T00:00:01Z  -- passed(1000)
  approved("o-3", 50)  -- rule at test.dh:6:1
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

func TestTextCannotDriveTheTerminal(t *testing.T) {
	w := load(t, "relation p(s: text) relation q(s: text) rule q(s) :- p(s), s != \"\x1b[2J\".")
	row := value.Row{value.Text("\x1b[2J\n" + strings.Repeat("x", 5000))}
	w.db.Insert(w.program.Relation("p"), row)
	text := w.store().why(row.Fact("q")).String()
	if strings.Contains(text, "\x1b") || strings.Count(text, "\n") != 3 || len(text) > 1000 {
		t.Errorf("got %q", text)
	}
}
