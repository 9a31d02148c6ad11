package explain_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/syntax"
	"github.com/tarski/tarski/internal/value"
)

// manual is an example from the manual, under serial admission. An effect's id is its intent as a fact.
type manual struct {
	world
	admitted []string
}

func example(t *testing.T, heading string, nth int) *manual {
	page, err := os.ReadFile("../../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "# "+heading+"\n")
	text := regexp.MustCompile("(?s)```dh[ a-z]*\n(.*?)```").FindAllStringSubmatch(section, -1)[nth][1]
	id := value.Column{Name: "effect"}
	builtins := []check.Builtin{
		{Name: "effect.admitted", Columns: []value.Column{id, {Type: value.TypeInt}, {Type: value.TypeInt}}},
		{Name: "effect.failed", Columns: []value.Column{id, {}, {}}},
		{Name: "control.cancel", Columns: []value.Column{id}, Derivable: true},
	}
	file, _ := syntax.Parse(diag.Source{Text: text})
	for _, d := range file.Relations {
		if name, ok := strings.CutPrefix(d.Name, "intent."); ok {
			builtins = append(builtins, check.Builtin{Name: "effect.of." + name, Columns: append([]value.Column{id}, d.Columns...)})
		}
	}
	return &manual{world: load(t, text, builtins...)}
}

// at stores facts at a time, and requires that exactly the wanted intents are then admitted.
func (m *manual) at(now int64, facts string, want ...string) {
	m.Helper()
	m.db.SetTime(now)
	m.store(slices.DeleteFunc(strings.Split(facts, ";"), func(s string) bool { return s == "" })...)
	before := len(m.admitted)
	for m.admitOne() {
		m.store()
	}
	if got := m.admitted[before:]; !slices.Equal(got, want) {
		m.Fatalf("admitted %q, want %q", got, want)
	}
}

func (m *manual) admitOne() bool {
	for _, relation := range slices.Sorted(slices.Values(m.program.Names())) {
		name, isIntent := strings.CutPrefix(relation, "intent.")
		for _, row := range slices.SortedFunc(m.db.Rows(m.program.Relation(relation)), value.CompareRows) {
			id := strings.ReplaceAll(row.Fact(name), `"`, "")
			if !isIntent || slices.Contains(m.admitted, id) {
				continue
			}
			m.why(row.Fact(relation))
			m.admitted = append(m.admitted, id)
			m.db.Insert(m.program.Relation("effect.of."+name), append(value.Row{value.Text(id)}, row...))
			m.db.Insert(m.program.Relation("effect.admitted"), value.Row{value.Text(id), value.Int(0), value.Int(m.db.Time())})
			return true
		}
	}
	return false
}

func (m *manual) has(relation string, want ...string) {
	m.Helper()
	var got []string
	for row := range m.db.Rows(m.program.Relation(relation)) {
		m.why(row.Fact(relation))
		got = append(got, strings.ReplaceAll(row.Fact(""), `"`, ""))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		m.Fatalf("%s has %q, want %q", relation, got, want)
	}
}

func TestThePatternsInTheManualDoWhatItSays(t *testing.T) {
	const minute, hour, day = 60_000, 3_600_000, 86_400_000

	m := example(t, "A first rule", 0)
	m.at(0, "order(1, ada, 6000); order(2, ada, 6000); order(3, bob, 500)", "thank(ada)")
	m.at(0, "order(4, ada, 1)")

	m = example(t, "A cap", 0)
	m.at(0, "refund_requested(a, ada, 6000); refund_requested(b, ada, 6000); refund_requested(c, ada, -5000)", "refund(a, ada, 6000)")
	m.has("intent.refund", "(a, ada, 6000)")
	m.at(0, `effect.failed("refund(a, ada, 6000)", intent.refund, cancelled)`, "refund(b, ada, 6000)")
	m.has("intent.refund", "(b, ada, 6000)")

	m = example(t, "A rolling cap", 0)
	m.at(5, "refund_requested(a, ada, 6000); refund_requested(b, ada, 6000); refund_requested(c, ada, 6000)", "refund(a, ada, 6000)")
	m.at(day+4, "")
	m.at(day+5, "", "refund(b, ada, 6000)")
	m.at(9*day, "", "refund(c, ada, 6000)")

	m = example(t, "An approval", 0)
	m.at(0, "refund_requested(a, 5000, ada); refund_requested(b, 9000, ada); refund_requested(b, 9000, bob)", "refund(a, 5000)")
	m.at(0, "refund_approved(b, 9000, ada); refund_approved(b, 9000, bob); refund_approved(b, 6000, eve)")
	m.at(0, "refund_approved(b, 9000, eve)", "refund(b, 9000)")
	m.at(0, "refund_withdrawn(b); refund_withdrawn(c); refund_requested(c, 1, ada)")
	m.has("control.cancel", "(refund(b, 9000))")

	m = example(t, "A deadline", 0)
	m.at(hour-1, "ticket_opened(a, 0); ticket_opened(b, 0); ticket_answered(a)")
	m.at(hour, "", "escalate(b)")

	m = example(t, "The latest value", 0)
	m.at(0, "plan_changed(ada, pro, 1); plan_changed(bob, pro, 2); plan_changed(ada, free, 3)")
	m.has("current_plan", "(ada, free)", "(bob, pro)")

	m = example(t, "At most once per", 0)
	m.at(0, "cart_abandoned(ada, a, 1); cart_abandoned(ada, b, 2)", "remind(ada, 0)", "welcome(ada)")
	m.at(day, "cart_abandoned(ada, c, 86400000)", "remind(ada, 1)")

	m = example(t, "At most once per", 1)
	m.at(minute, "alert(db, 0); alert(db, 60000)", "page(db, 0)")
	m.at(10*minute, "alert(db, 600000)", "page(db, 600000)")
	m.at(day, "")

	m = example(t, "Conditions", 0)
	m.at(0, "reports_to(a, b); reports_to(b, c)")
	m.has("above", "(a, b)", "(a, c)", "(b, c)")

	m = example(t, "Aggregates", 0)
	m.at(0, "customer(ada); customer(bob); order(1, ada, 50); order(2, ada, 50)")
	m.has("buyer_total", "(ada, 100)")
	m.has("customer_total", "(ada, 100)", "(bob, 0)")
}
