package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
)

const oneMoreManifest = `
[[mappers]]
kind = "order.placed"
relation = "order"
columns = { id = "id", customer = "customer", cents = "cents" }

[[mappers]]
kind = "orders.imported"
relation = "order"
each = "rows"
columns = { id = "id", customer = "customer", cents = "cents" }

[[mappers]]
kind = "customers.imported"
relation = "customer"
each = "rows"
columns = { id = "id", region = "region" }

[[mappers]]
kind = "customers.imported"
relation = "blocked"
each = "rows"
columns = { customer = "blocked" }
`

type (
	order struct {
		ID       string `json:"id"`
		Customer string `json:"customer"`
		Cents    int64  `json:"cents"`
	}
	customer struct {
		ID      string `json:"id"`
		Region  int    `json:"region"`
		Blocked string `json:"blocked"`
	}
)

// shop is a lineage under oneMoreRules, and what it should have derived.
type shop struct {
	*tarski.Runtime
	name               string
	random             *rand.Rand
	customers, orders  int
	total, least, most int64
}

func (s *shop) newOrders(count int) []order {
	orders := make([]order, count)
	for i := range orders {
		cents := s.random.Int64N(1_000_000)
		orders[i] = order{fmt.Sprint("order-", s.orders), fmt.Sprint("customer-", s.random.IntN(s.customers)), cents}
		s.orders, s.total, s.least, s.most = s.orders+1, s.total+cents, min(s.least, cents), max(s.most, cents)
	}
	return orders
}

func (s *shop) facts() int { return 2*s.customers + s.orders }

// openShop fills a new lineage with so many facts, as oneMore fills the engine.
func openShop(ctx context.Context, rt *tarski.Runtime, name string, facts int) (*shop, error) {
	s := &shop{Runtime: rt, name: name, random: seeded(), customers: facts / 10, least: math.MaxInt64}
	customers := make([]customer, s.customers)
	for n := range customers {
		customers[n] = customer{fmt.Sprint("customer-", n), n % 50, fmt.Sprint("stranger-", n)}
	}
	return s, errors.Join(
		importRows(ctx, s, "customers.imported", customers),
		importRows(ctx, s, "orders.imported", s.newOrders(facts-2*s.customers-1)),
		// The first single order builds the indexes that importing had no use for.
		s.place(ctx, s.newOrders(1)[0]),
	)
}

func importRows[Row any](ctx context.Context, s *shop, kind string, rows []Row) error {
	for batch := range slices.Chunk(rows, 5000) {
		if _, err := s.Append(ctx, s.name, tarski.Observation{Kind: kind, Payload: map[string]any{"rows": batch}}); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) place(ctx context.Context, o order) error {
	_, err := s.Append(ctx, s.name, tarski.Observation{Kind: "order.placed", Payload: o})
	return err
}

func (s *shop) verify(ctx context.Context) error {
	summary, errSummary := s.Facts(ctx, s.name, "summary")
	spent, errSpent := s.Facts(ctx, s.name, "spent")
	accepted, errAccepted := s.Facts(ctx, s.name, "accepted")
	if err := errors.Join(errSummary, errSpent, errAccepted); err != nil {
		return err
	}
	var total int64
	for _, row := range spent {
		total += row["cents"].(int64)
	}
	want := map[string]any{"total": s.total, "least": s.least, "most": s.most}
	if len(summary) != 1 || !maps.Equal(summary[0], want) || total != s.total || len(accepted) != s.orders {
		return fmt.Errorf("%d of %d orders accepted, %d spent, and the summary %v, not %v", len(accepted), s.orders, total, summary, want)
	}
	return nil
}

// ledger appends orders to a lineage that has about so many facts.
type ledger struct {
	rt           *tarski.Runtime
	facts, shops int
	shop         *shop
}

// placeOrders returns the mean elapsed and CPU time of an append. A lineage that has grown by a quarter
// gives way to a new one, untimed, so that the size stays near the one stated.
func (l *ledger) placeOrders(ctx context.Context, callers, batches int) (elapsed, cpu time.Duration, err error) {
	const batch = 256
	for range batches {
		if l.shop != nil && l.shop.facts() > l.facts*5/4 {
			if err, l.shop = l.shop.verify(ctx), nil; err != nil {
				return 0, 0, err
			}
		}
		if l.shop == nil {
			l.shops++
			if l.shop, err = openShop(ctx, l.rt, fmt.Sprint("shop-", l.facts, "-", l.shops), l.facts); err != nil {
				return 0, 0, err
			}
			runtime.GC() // of the import's garbage
		}
		orders := l.shop.newOrders(batch)
		rate, err := measure.Time(batch, func() error {
			return measure.Each(ctx, callers, 0, batch, func(ctx context.Context, n int) error { return l.shop.place(ctx, orders[n]) })
		})
		if err != nil {
			return 0, 0, err
		}
		elapsed, cpu = elapsed+time.Duration(1e9/rate.PerSecond), cpu+rate.CPU
	}
	return elapsed / time.Duration(batches), cpu / time.Duration(batches), nil
}

func (o *options) compareAppends(ctx context.Context, r *report.Report) (err error) {
	app, err := command.WriteApp(o.Folder, oneMoreManifest, oneMoreRules)
	if err != nil {
		return err
	}
	defer os.RemoveAll(app)
	rt, err := tarski.Open(ctx, tarski.Config{App: app})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	for _, facts := range o.sizes() {
		l := ledger{rt: rt, facts: facts}
		for range o.Rounds {
			for _, callers := range []int{1, 64} {
				elapsed, cpu, err := l.placeOrders(ctx, callers, max(1, 20/o.shrink))
				if err != nil {
					return err
				}
				title := fmt.Sprintf("One more observation, as a durable Append, %d at a time: ", callers)
				o.addBySize(r, title+"µs", facts, elapsed)
				o.addBySize(r, title+"CPU µs", facts, cpu)
			}
		}
		if err := l.shop.verify(ctx); err != nil {
			return err
		}
	}
	return nil
}
