package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

const oneMoreRules = `
relation order(id: text, customer: text, cents: int)
relation customer(id: text, region: int)
relation blocked(customer: text)
relation accepted(id: text, region: int)
relation spent(customer: text, cents: int)
relation summary(total: int, least: int, most: int)

rule accepted(id, region) :- order(id, c, _), customer(c, region), not blocked(c).
rule spent(c, n) :- customer(c, _), n = sum x : { order(_, c, x) }.
rule summary(total, least, most) :-
  total = sum x : { order(_, _, x) }, least = min y : { order(_, _, y) }, most = max z : { order(_, _, z) }.
`

func (o *options) sizes() []int { return []int{1000, 1_000_000 / o.shrink} }

func (o *options) addBySize(r *report.Report, title string, facts int, took time.Duration) {
	name := func(facts int) string { return fmt.Sprint(facts, " facts") }
	metric := report.Metric{Title: title, Decimals: 2}
	r.Add(metric, name(facts), took.Seconds()*1e6)
	r.Aim(metric, report.Target{Of: name(o.sizes()[1]), Over: name(o.sizes()[0]), AtMost: 1.5})
}

func (o *options) compareInserts(_ context.Context, r *report.Report) error {
	for range o.Rounds {
		for _, facts := range o.sizes() {
			took, err := oneMore(facts, 100_000/o.shrink)
			if err != nil {
				return err
			}
			o.addBySize(r, "One more row through a join, not, sum, min and max, in the engine alone: µs", facts, took)
		}
	}
	return nil
}

// oneMore returns the time to insert one order, for a random customer, and settle, given about so many
// facts. After each hundred the new orders are deleted, untimed, so that the size stays as stated.
func oneMore(facts, operations int) (time.Duration, error) {
	program, err := load(oneMoreRules)
	if err != nil {
		return 0, err
	}
	orders, accepted := program.Relation("order"), program.Relation("accepted")
	db := engine.Compile(program, []*check.Relation{accepted}).New()
	random, customers := seeded(), facts/10
	order := func(n int) value.Row {
		return value.Row{text("order-", n), text("customer-", random.IntN(customers)), value.Int(random.Int64N(1_000_000))}
	}
	for n := range customers {
		db.Insert(program.Relation("customer"), value.Row{text("customer-", n), value.Int(int64(n % 50))})
		db.Insert(program.Relation("blocked"), value.Row{text("stranger-", n)})
	}
	for n := range facts - 2*customers {
		db.Insert(orders, order(n))
	}
	db.Settle()
	runtime.GC()
	var took time.Duration
	batch := make([]value.Row, 100)
	// The first batch is not timed: it builds the indexes that loading had no use for.
	for done := -len(batch); done < operations; done += len(batch) {
		for i := range batch {
			batch[i] = order(2*facts + done + i)
		}
		began := time.Now()
		for _, row := range batch {
			if db.Insert(orders, row); len(db.Settle()) != 1 {
				return 0, fmt.Errorf("%s was not accepted", row.Fact("order"))
			}
		}
		if done >= 0 {
			took += time.Since(began)
		}
		for _, row := range batch {
			db.Delete(orders, row)
		}
		db.Settle()
	}
	return took / time.Duration(operations), nil
}

func text(prefix string, n int) value.Value { return value.Text(prefix + strconv.Itoa(n)) }
