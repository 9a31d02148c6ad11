package sim

import (
	"context"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
)

var operator = lineage.Operator{Actor: "operator"}

// operate is an operator who meddles, and never lies. Once the faults stop, the operator touches only
// what waits for one: a look at any other lineage would load it, and hide work that a node had lost track of.
func (w *world) operate() {
	attended := map[*entry]bool{}
	for ; !w.over; time.Sleep(w.upTo(500 * time.Millisecond)) {
		for _, e := range w.disk.all {
			if !attended[e] && needsOperator(e) && (w.calm || w.chance(0.4)) {
				attended[e] = true
				w.everything.Go(func() {
					w.attend(e)
					delete(attended, e)
				})
			}
		}
		if w.calm {
			w.cancelOrphans()
		} else if len(w.disk.all) > 0 {
			w.everything.Go(w.meddle)
		}
	}
}

func needsOperator(e *entry) bool {
	return e.State == record.Parked || e.State == record.Blocked && e.Code != lineage.CodeSaturated
}

// act makes one try at a command, and counts it if it is carried out.
func (w *world) act(f Fault, command func(context.Context, *node.Node) error) bool {
	err := w.ask(command)
	if err == nil && !w.calm {
		w.inject(f)
	}
	return err == nil
}

func (w *world) change(f Fault, e *entry, action lineage.Action) {
	w.act(f, func(ctx context.Context, n *node.Node) error {
		_, err := n.Operate(ctx, e.log.name, e.id, action, operator)
		return err
	})
}

func (w *world) attend(e *entry) {
	if e.State == record.Blocked && (e.Code != lineage.CodeRestored || !w.provider.done(e.errand)) {
		w.change(Unblock, e, lineage.Unblock)
		return
	}
	// What the provider says is final only once no request can still be on its way.
	attempt := record.AttemptID(e.id, e.Attempts)
	if time.Sleep(time.Second); slices.ContainsFunc(w.machines, func(m *machine) bool { return m.process.shaken() }) {
		return
	}
	r := lineage.Resolution{Operator: operator, Outcome: pick(w, lineage.Failed, lineage.Again, lineage.Again)}
	switch {
	case e.route == nil && w.disk.log(lineage.Tenant(e.log.name)+":"+e.id).head > 0: // it has started its child
		r.Outcome = lineage.Again
	case w.provider.done(e.errand):
		if e.route == routes["pay"] && w.chance(0.3) {
			w.mark(e.log.name, e.subject, "paid")
			return
		}
		r.Outcome, r.Result = lineage.Succeeded, []byte("{}")
	}
	w.act(Resolve, func(ctx context.Context, n *node.Node) error {
		_, err := n.Resolve(ctx, e.log.name, attempt, r)
		return err
	})
}

func (w *world) meddle() {
	switch e := pick(w, w.disk.all...); {
	case e.log.run != "" && w.chance(0.5), w.chance(0.05): // whatever it still has to do
		w.act(Delete, func(ctx context.Context, n *node.Node) error {
			_, err := n.DeleteLineage(ctx, e.log.name, operator)
			return err
		})
	case e.State == record.Failed && e.byRules:
		w.change(Retry, e, lineage.Retry)
	case e.State == record.Queued && e.route != nil && w.chance(0.5):
		w.change(Cancel, e, lineage.Cancel)
	case e.log.run != "" && e.log.run != record.KindRunFinished && w.chance(0.2):
		w.cancelRun(e.log.name)
	case e.byRules:
		w.waive(e.log.name)
	}
}

func (w *world) waive(in string) {
	var list node.HoldList
	if w.ask(func(ctx context.Context, n *node.Node) (err error) {
		list, err = n.Holds(ctx, in)
		return err
	}) != nil || len(list.Holds) == 0 {
		return
	}
	hold := pick(w, list.Holds...)
	w.act(Waive, func(ctx context.Context, n *node.Node) error {
		_, err := n.Waive(ctx, in, hold.ID, hold.Token, operator)
		return err
	})
}

func (w *world) cancelRun(name string) {
	w.act(Cancel, func(ctx context.Context, n *node.Node) error {
		_, err := n.CancelRun(ctx, name, operator)
		return err
	})
}

// cancelOrphans ends the runs that began under the version that has gone for good. The others must go on by themselves.
func (w *world) cancelOrphans() {
	for _, name := range w.runs {
		if l := w.disk.log(name); l.run == record.KindRunStalled && l.effects[0].name != firstStep[w.version] {
			w.cancelRun(name)
		}
	}
}

// steerQueues pauses and narrows queues for a while, and always puts them back.
func (w *world) steerQueues() {
	for time.Sleep(w.upTo(10 * time.Second)); !w.calm; time.Sleep(w.upTo(10 * time.Second)) {
		s := steering{queue: pick(w, payments, paced, bulk), concurrency: pick(w, 0, 1)}
		f, change := Set, node.QueueChange{Concurrency: &s.concurrency}
		if s.concurrency == 0 {
			f, change = Pause, node.QueueChange{Paused: new(true)}
		}
		if disk, restoring := w.disk, w.restoring; w.act(f, control(s.queue, change)) && disk == w.disk && !restoring {
			w.on.steered.tell(s)
		}
		time.Sleep(w.upTo(6 * time.Second))
		w.on.steered.tell(steering{})
		w.expect(w.deliver(control(s.queue, node.QueueChange{Paused: new(false), Concurrency: new(0)})))
	}
}

func control(queue string, change node.QueueChange) func(context.Context, *node.Node) error {
	return func(ctx context.Context, n *node.Node) error {
		_, err := n.ControlQueue(ctx, queue, change, operator)
		return err
	}
}
