package engine_test

import (
	"fmt"
	"testing"

	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/rules/rulestest"
	"github.com/tarski/tarski/internal/value"
)

func BenchmarkRefund(b *testing.B) {
	p := rulestest.Load(b, refunds)
	plan, requested := engine.Compile(p, []*check.Relation{p.Relation("intent")}), p.Relation("requested")
	for _, perLineage := range []int{1, 1000} {
		b.Run(fmt.Sprint(perLineage, " to a lineage"), func(b *testing.B) {
			rows := make([]value.Row, perLineage)
			for n := range rows {
				rows[n] = row(fmt.Sprint("order-", n), fmt.Sprint("customer-", n), 100)
			}
			var db *engine.DB
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				if n%perLineage == 0 {
					db = plan.New()
				}
				if db.Insert(requested, rows[n%perLineage]); len(db.Settle()) != 1 {
					b.Fatal("no intent")
				}
			}
		})
	}
}

// BenchmarkOneMoreRow moves a window over a history, in rules that would tempt a scan.
func BenchmarkOneMoreRow(b *testing.B) {
	for _, body := range []string{
		"e(x, _), not e(x + 1, _)",
		"e(x, _), e(x - 1, _)",
		"e(x, k), k2 = x + 0, not e(k2, 9), k < 5",
		"x = sum v : { e(v, k) }, k >= 0",
		"e(x, k), x = max v : { e(v, k) }",
		"x = min v : { e(v, _) }",
		"e(x, _), passed(x + 100)",
		"x = count : { e(at, _), not passed(at + 100) }",
		"e(x, k), e(_, k)",
	} {
		for _, size := range []int{1000, 200_000} {
			b.Run(fmt.Sprint(body, "/", size), func(b *testing.B) {
				s := unwatched(b, "relation e(n: int, kind: int) relation out(x: int) rule out(x) :- "+body+".")
				e, n := s.program.Relation("e"), int64(0)
				add := func() {
					s.db.Insert(e, value.Row{value.Int(n), value.Int(n % 3)})
					s.db.Delete(e, value.Row{value.Int(n - int64(size)), value.Int((n - int64(size)) % 3)})
					s.db.SetTime(n)
					s.db.Settle()
					n++
				}
				for range size + 1 {
					add()
				}
				for b.Loop() {
					add()
				}
			})
		}
	}
}
