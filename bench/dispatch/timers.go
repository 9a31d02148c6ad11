package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

const timersManifest = `
[[mappers]]
kind = "reminders.set"
relation = "reminder"
each = "reminders"
columns = { id = "id", at = "$.at" }

[[mappers]]
kind = "timer.fired"
intent = "intent.remind"
relation = "fired"
columns = { id = "identity.id", time = "$time" }

[capabilities.intents."intent.remind"]
capability = "timer.schedule"
identity_keys = ["id"]
`

const timersRules = `
relation reminder(id: int, at: int)
relation fired(id: int, time: int)
relation intent.remind(id: int, at: int)

rule intent.remind(id, at) :- reminder(id, at).
`

// setTimers gives each of so many lineages its timers, all for one time, and closes the store again.
func (o *options) setTimers(ctx context.Context, app, prefix string, lineages, each int, at time.Time) error {
	rt, err := tarski.Open(ctx, tarski.Config{App: app})
	if err != nil {
		return err
	}
	reminders := make([]struct {
		ID int `json:"id"`
	}, each)
	for i := range reminders {
		reminders[i].ID = i
	}
	set := tarski.Observation{Kind: "reminders.set", Payload: map[string]any{"at": at.UnixMilli(), "reminders": reminders}}
	err = measure.Each(ctx, o.callers, 0, lineages, func(ctx context.Context, n int) error {
		_, err := rt.Append(ctx, fmt.Sprint(prefix, n), set)
		return err
	})
	return errors.Join(err, rt.Close())
}

// pending serves a store full of timers with the tarski command, and then fires others among them.
func (o *options) pending(ctx context.Context, r *report.Report) (err error) {
	app, err := command.WriteApp(o.Folder, timersManifest, timersRules)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(app)) }()
	lineages, at := max(1, o.timers/o.perLineage), time.Now().AddDate(0, 1, 0)
	if err := o.setTimers(ctx, app, "idle-", lineages, o.perLineage, at); err != nil {
		return err
	}
	timers := lineages * o.perLineage
	server, err := command.Serve(ctx, app)
	if err != nil {
		return err
	}
	if err := errors.Join(o.watchIdle(ctx, server, fmt.Sprintf("%d pending timers in %d lineages: ", timers, lineages), r), server.Stop()); err != nil {
		return err
	}
	if err := verifyPending(ctx, app, timers, at); err != nil {
		return err
	}
	return o.fire(ctx, app, fmt.Sprintf("among %d pending", timers), r)
}

func (o *options) watchIdle(ctx context.Context, server *command.Server, title string, r *report.Report) error {
	const name = "tarski serve"
	time.Sleep(o.watch / 5)
	before, errBefore := measure.ProcessCPU(server.PID)
	time.Sleep(o.watch)
	after, errAfter := measure.ProcessCPU(server.PID)
	mib, err := measure.Resident(ctx, server.PID)

	resident := report.Metric{Title: title + "resident MiB", Decimals: 1}
	cpu := report.Metric{Title: fmt.Sprintf("%sper cent of a core over %v idle", title, o.watch), Decimals: 1}
	r.Add(report.Metric{Title: title + "start-up ms"}, name, server.StartUp.Seconds()*1e3)
	r.Add(resident, name, mib)
	r.Add(cpu, name, 100*(after-before).Seconds()/o.watch.Seconds())
	r.Aim(resident, report.Target{Of: name, AtMost: 200})
	r.Aim(cpu, report.Target{Of: name, AtMost: 0.5})
	return errors.Join(errBefore, errAfter, err)
}

// verifyPending requires that the store has so many open effects in lineages that wake at that time.
func verifyPending(ctx context.Context, app string, timers int, at time.Time) error {
	store, err := sqlite.Open(ctx, filepath.Join(app, ".tarski", "store.db"), sqlite.Options{})
	if err != nil {
		return err
	}
	waking, err := store.Lineages(ctx, journal.Query{Only: journal.Waking})
	if err := errors.Join(err, store.Close()); err != nil {
		return err
	}
	open := 0
	for _, s := range waking {
		if s.Status.Wake == at.UnixMilli() {
			open += s.Status.Open
		}
	}
	if open != timers {
		return fmt.Errorf("%d of %d timers are pending", open, timers)
	}
	return nil
}

func (o *options) dueAlone(ctx context.Context, r *report.Report) error {
	app, err := command.WriteApp(o.Folder, timersManifest, timersRules)
	if err != nil {
		return err
	}
	return errors.Join(o.fire(ctx, app, "in a store of their own", r), os.RemoveAll(app))
}

// fire sets timers for an hour on, and restarts, so that no lineage is in memory. It then puts the
// clock forward to just before that time, and lets it run.
func (o *options) fire(ctx context.Context, app, where string, r *report.Report) (err error) {
	at := time.Now().Add(time.Hour).Truncate(time.Millisecond)
	if err := o.setTimers(ctx, app, "due-", o.due, 1, at); err != nil {
		return err
	}
	var ahead atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())).Round(0) }
	rt, err := tarski.Open(ctx, tarski.Config{App: app, Now: now})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	runtime.GC()
	// The runtime looks at the clock at least once a second, so it is waiting for the right moment by then.
	const lead = 1100 * time.Millisecond
	ahead.Store(int64(time.Until(at) - lead))
	time.Sleep(at.Sub(now()) + time.Millisecond)
	if err := rt.Idle(ctx); err != nil {
		return err
	}
	durable := now().Sub(at)

	var last int64
	for n := range o.due {
		rows, err := rt.Facts(ctx, fmt.Sprint("due-", n), "fired")
		if err != nil {
			return err
		}
		if len(rows) != 1 || rows[0]["time"].(int64) < at.UnixMilli() {
			return fmt.Errorf("timer %d, due at %d, left the facts %v", n, at.UnixMilli(), rows)
		}
		last = max(last, rows[0]["time"].(int64))
	}
	add := func(until string, ms int64) {
		metric := report.Metric{Title: fmt.Sprintf("%d timers due together: ms until %s", o.due, until)}
		r.Add(metric, where, float64(ms))
		r.Aim(metric, report.Target{Of: where, AtMost: 1000})
	}
	add("the last fired, by the log's own times", last-at.UnixMilli())
	add("the last is on disk", durable.Milliseconds())
	return nil
}
