package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/lineage"
)

const regions = 8

// shape is one way that a log came about.
type shape struct {
	// batch is the number of observations in a commit.
	batch int
}

// observation returns the nth. A hundredth are customers and a twentieth cancel the order before
// them. A tenth cause an effect, whose receipt comes in the next commit.
// It adds to revenue what the rules should.
func observation(n, total int, revenue *[regions]int) lineage.Observation {
	customers := max(regions, total/100)
	o := lineage.Observation{ID: fmt.Sprintf("evt_%012d", n)}
	switch customer, cents := n*7919%customers, 1+n%9973; {
	case n < customers:
		o.Kind, o.Payload = "customer.updated", fmt.Appendf(nil, `{"customer":"cus_%06d","region":"region-%d"}`, n, n%regions)
	case n%20 == 19:
		o.Kind, o.Payload = "order.cancelled", fmt.Appendf(nil, `{"order":"ord_%08d"}`, n-1)
	default:
		if n%10 == 0 {
			cents += 100000
		}
		if n%20 != 18 || n == total-1 {
			revenue[customer%regions] += cents
		}
		o.Kind, o.Payload = "order.placed", fmt.Appendf(nil, `{"order":"ord_%08d","customer":"cus_%06d","cents":%d,"currency":"EUR"}`, n, customer, cents)
	}
	return o
}

// write makes a store with the lineage "main", from the same state machine and frames as a node's,
// and returns the revenue of each region.
func (s shape) write(ctx context.Context, folder, path string, total int) (revenue [regions]int, err error) {
	files, err := app.Read(folder)
	if err != nil {
		return revenue, err
	}
	a, err := app.Load(files)
	if err != nil {
		return revenue, err
	}
	store, err := sqlite.Open(ctx, path, sqlite.Options{})
	if err != nil {
		return revenue, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	p := lineage.Prepare(a)
	w := writer{store: store, state: lineage.New(p, "main")}
	err = history.New(store, p).Save(ctx, p)
	for n := 0; n < total && err == nil; {
		var batch []lineage.Observation
		for ; n < total && len(batch) < s.batch; n++ {
			batch = append(batch, observation(n, total, &revenue))
		}
		err = w.append(ctx, batch)
	}
	return revenue, err
}

type writer struct {
	store journal.Store
	state *lineage.Lineage
	tip   journal.Tip
}

func (w *writer) append(ctx context.Context, batch []lineage.Observation) error {
	now := time.Now()
	if _, err := w.state.Append(lineage.Batch{Observations: batch}, now); err != nil {
		return err
	}
	var calls []effect.Call
	for _, work := range w.state.Changed(nil) {
		if call, started := w.state.Start(work.Effect, 1, func(_, _, _ string) effect.Gate { return effect.Gate{} }, now); started {
			calls = append(calls, call)
		}
	}
	if err := w.commit(ctx); err != nil || calls == nil {
		return err
	}
	for _, call := range calls {
		answer := httpfetch.Answer(call.Request, http.StatusOK, http.Header{"Content-Type": {"application/json"}}, []byte(`{"verdict":"fine"}`), now)
		w.state.Finish(call.Effect, call.Attempt, answer, now)
	}
	return w.commit(ctx)
}

func (w *writer) commit(ctx context.Context) error {
	var data bytes.Buffer
	chunks, s := history.Encode(&data, w.state.Written()...), w.state.Summary()
	write := journal.Write{
		Lineage: "main", Prev: w.tip, Frame: journal.Seal("main", w.tip, w.state.Head(), data.Bytes()), Chunks: chunks,
		Status: journal.Status{Open: s.Open, Active: s.Active, Program: s.Program, Time: s.Time},
	}
	w.tip = write.Frame.Tip()
	return w.store.Append(ctx, []journal.Write{write})
}
