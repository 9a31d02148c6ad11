package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/rulestest"
	"github.com/tarski/tarski/internal/value"
)

const refunds = `
relation requested(order: text, customer: text, cents: int)
relation admitted(effect: text, order: text, customer: text, cents: int)
relation failed(effect: text, code: text)
relation issued(order: text, refund: text)
relation approved(order: text, customer: text, cents: int)
relation intent(order: text, customer: text, cents: int)
rule approved(order, customer, cents) :-
  requested(order, customer, cents), cents > 0,
  others = sum c : { admitted(e, o, customer, c), o != order, not failed(e, _) },
  others + cents <= 10000.
rule intent(order, customer, cents) :- approved(order, customer, cents).
invariant huge(order) never intent(order, _, cents), cents > 10000.
`

func TestACapFollowsAdmissionsAndFailures(t *testing.T) {
	s := newSubject(t, refunds)
	s.insert("requested", "a", "ann", 6000)
	s.insert("requested", "b", "ann", 6000)
	s.expect(t, "intent", `("a", "ann", 6000) ("b", "ann", 6000)`)
	s.insert("admitted", "e1", "a", "ann", 6000)
	s.expect(t, "intent", `("a", "ann", 6000)`)
	s.insert("failed", "e1", "declined")
	s.expect(t, "intent", `("a", "ann", 6000) ("b", "ann", 6000)`)
}

func TestSumsAreExactWhateverCameAndWent(t *testing.T) {
	s := newSubject(t, `relation i(x: int) relation f(x: float) relation total(i: int, f: float)
		rule total(a, b) :- a = sum x : { i(x) }, b = sum y : { f(y) }.`)
	s.insert("i", math.MaxInt64)
	s.insert("i", 5)
	s.insert("f", 1e100)
	s.insert("f", 0.1)
	s.expectFaults(t, "rules.eval.overflow in total: the sum is out of range for int")
	s.expect(t, "total", "")
	s.insert("i", -6)
	s.delete("f", 1e100)
	s.expectFaults(t)
	s.expect(t, "total", "(9223372036854775806, 0.1)")
}

func TestAFaultLastsAsLongAsItsCause(t *testing.T) {
	const rules = `relation split(id: text, cents: int, ways: int) relation void(id: text) relation share(id: text, cents: int)
		rule share(id, cents / ways) :- split(id, cents, ways), not void(id).`
	const key = "rules.eval.division_by_zero in share: 100 / 0 divides by zero"
	for line, text := range map[int]string{2: rules, 4: "\n\n" + rules} {
		s := newSubject(t, text)
		s.insert("split", "a", 100, 0)
		s.expectFaults(t, key)
		if err := s.db.Faults()[0].Err; err.Pos.Line != line || !strings.Contains(err.Excerpt, "cents / ways") {
			t.Errorf("the fault should be on line %d: %v", line, err)
		}
		s.insert("void", "a")
		s.expectFaults(t)
		s.delete("void", "a")
		s.expectFaults(t, key)
	}
}

func TestTwoErrorsDoNotHideEachOther(t *testing.T) {
	s := newSubject(t, `relation p(x: int) relation q(x: int) rule q(x) :- p(x), 1 / x > 0, 2 / x > 0.`)
	s.insert("p", 0)
	s.expectFaults(t, "rules.eval.division_by_zero in q: 1 / 0 divides by zero", "rules.eval.division_by_zero in q: 2 / 0 divides by zero")
}

func TestOnlyADeadlineThatMattersIsWaitedOn(t *testing.T) {
	s := newSubject(t, `relation order(id: text, at: int) relation approved(id: text) relation late(id: text)
		rule late(id) :- order(id, at), not approved(id), passed(at + 100).`)
	s.insert("order", "a", 10)
	s.insert("order", "b", 20)
	s.expectNext(t, 110)
	s.insert("approved", "a")
	s.expectNext(t, 120)
	s.db.SetTime(120)
	s.expect(t, "late", `("b")`)
	s.expectNext(t, never)
	s.db.SetTime(119)
	s.expect(t, "late", "")
	s.expectNext(t, 120)
}

func TestARollingCapWaitsOnlyWhileSomethingAsks(t *testing.T) {
	s := newSubject(t, `relation wanted(id: text) relation sent(at: int) relation allowed(id: text)
		rule allowed(id) :- wanted(id), n = count : { sent(at), not passed(at + 60) }, n < 2.`)
	s.insert("sent", 1)
	s.insert("sent", 2)
	s.expectNext(t, never)
	s.insert("wanted", "a")
	s.expectNext(t, 61)
	s.expect(t, "allowed", "")
	s.db.SetTime(61)
	s.expect(t, "allowed", `("a")`)
}

func TestALargeClosureFollowsEdgesThatComeAndGo(t *testing.T) {
	const nodes = 120
	for _, step := range []string{"path(x, y), edge(y, z)", "path(x, y), path(y, z)"} {
		s := newSubject(t, `relation edge(a: int, b: int) relation path(a: int, b: int)
			rule path(x, y) :- edge(x, y). rule path(x, z) :- `+step+".")
		random := rand.New(rand.NewPCG(1, 2))
		var edges [][2]int
		for round := range 25 {
			for range min(len(edges), random.IntN(6)) {
				s.delete("edge", edges[0][0], edges[0][1])
				edges = edges[1:]
			}
			for len(edges) < 210 {
				if e := [2]int{random.IntN(nodes), random.IntN(nodes)}; !slices.Contains(edges, e) {
					s.insert("edge", e[0], e[1])
					edges = append(edges, e)
				}
			}
			s.db.Settle()
			if got, want := s.sorted(s.program.Relation("path"), nil), closure(nodes, edges); !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%s, round %d: %d paths are not the %d wanted", step, round, len(got), len(want))
			}
		}
	}
}

// closure is Warshall's algorithm.
func closure(nodes int, edges [][2]int) (paths []value.Row) {
	reaches := make([]bool, nodes*nodes)
	for _, e := range edges {
		reaches[e[0]*nodes+e[1]] = true
	}
	for via := range nodes {
		for i := range reaches {
			reaches[i] = reaches[i] || reaches[i/nodes*nodes+via] && reaches[via*nodes+i%nodes]
		}
	}
	for i, reached := range reaches {
		if reached {
			paths = append(paths, row(i/nodes, i%nodes))
		}
	}
	return paths
}

func TestReadsAgreeWithAListOfTheRows(t *testing.T) {
	s := newSubject(t, `relation r(t: text, f: float, b: bool, i: int) relation q() rule q() :- r("b", _, _, _).`)
	rel, random := s.program.Relation("r"), rand.New(rand.NewPCG(3, 4))
	var rows []value.Row
	for range 40 {
		for range 1 + len(rows)/4 {
			r := value.Row{}
			for _, c := range rel.Columns {
				r = append(r, rulestest.Value(random, c.Type, rulestest.Full))
			}
			if at, found := slices.BinarySearchFunc(rows, r, value.CompareRows); found && s.db.Delete(rel, r) {
				rows = slices.Delete(rows, at, at+1)
			} else if s.db.Insert(rel, r) {
				rows = slices.Insert(rows, at, r)
			}
		}
		s.db.Settle()
		from := random.IntN(len(rows))
		if got := s.sorted(rel, rows[from]); !slices.EqualFunc(got, rows[from+1:], slices.Equal) {
			t.Fatalf("after %v: %v, want %v", rows[from], got, rows[from+1:])
		}
		columns := random.Perm(4)[:random.IntN(5)]
		key := rows[from].Pick(columns)
		want := slices.DeleteFunc(slices.Clone(rows), func(r value.Row) bool { return !slices.Equal(r.Pick(columns), key) })
		if got := slices.SortedFunc(s.db.Match(rel, columns, key), value.CompareRows); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("columns %v as %v: %v, want %v", columns, key, got, want)
		}
		if got := slices.SortedFunc(s.db.Rows(rel), value.CompareRows); !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("rows are %v, want %v", got, rows)
		}
	}
}

func TestLineagesShareAPlan(t *testing.T) {
	s := newSubject(t, `relation p(x: int) relation q(x: text) rule q(text(100 / x)) :- p(x), x != 7.`)
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			db := s.plan.New()
			db.Insert(s.program.Relation("p"), row(0))
			db.Insert(s.program.Relation("p"), row(n+10))
			db.Settle()
			if !db.Contains(s.program.Relation("q"), row(fmt.Sprint(100/(n+10)))) || len(db.Faults()) != 1 {
				t.Errorf("lineage %d has %v and %v", n, slices.Collect(db.Rows(s.program.Relation("q"))), db.Faults())
			}
		})
	}
	group.Wait()
}

func TestWatchConcernsOneDBAndLeavesThePlansOwn(t *testing.T) {
	p := rulestest.Load(t, "relation a(n: int)\nrelation b(n: int)\nrule b(n) :- a(n).")
	a, b := p.Relation("a"), p.Relation("b")
	plan := engine.Compile(p, []*check.Relation{a})
	db, other, n := plan.New(), plan.New(), int64(0)
	want := func(db *engine.DB, changes int) {
		t.Helper()
		n++
		if db.Insert(a, value.Row{value.Int(n)}); len(db.Settle()) != changes {
			t.Errorf("row %d did not make %d changes", n, changes)
		}
	}
	want(db, 1)
	db.Watch(a)
	db.Watch(b)
	want(db, 2)
	want(other, 1)
	db.Unwatch(a)
	db.Unwatch(b)
	want(db, 1)
}
