package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/value"
)

// work is what a client sets out to do.
type work int

const (
	paying work = iota
	ordering
	putting
	looking
	reminding
	waiting
	calling
	checkingOut
	browsing
	workKinds
)

var jobNames = [...]string{paying: "pay", ordering: "order", putting: "put", looking: "look", reminding: "remind", waiting: "wait"}

// job is an observation from which the rules derive an intent.
type job struct {
	work                    work
	lineage, name, customer string
	cents                   int64
}

func (w *world) beginWorkload() {
	for i := range w.tasks {
		kind, name, in := pick(w, w.menu...), fmt.Sprint("j", i), pick(w, w.lineages...)
		// Work comes in bursts, so that queues fill.
		at := w.upTo(w.duration).Truncate(pick(w, 1, time.Second, 5*time.Second))
		w.client(at, func() {
			switch kind {
			case calling:
				w.call(in, name)
			case checkingOut:
				w.checkOut(lineage.Tenant(in)+":"+name, name)
			case browsing:
				w.browse(in)
			default:
				// A restore cannot cover what a new payment's failure lets through the cap, so new ones have caps of their own.
				customer := fmt.Sprint(pick(w, "ann", "bob"), w.Faults[Restore])
				w.submit(job{kind, in, name, customer, 1 + w.random.Int64N(capCents*2/3)})
			}
		})
	}
}

func (w *world) client(after time.Duration, do func()) {
	w.clients++
	w.everything.Go(func() {
		time.Sleep(after)
		do()
		w.clients--
	})
}

// ask puts one request to any node that serves. The answer of one that dies meanwhile never arrives.
func (w *world) ask(request func(context.Context, *node.Node) error) error {
	p := pick(w, w.machines...).process
	if p.wake(); p.node == nil || p.serving.Err() != nil {
		return errDead
	}
	ctx, cancel := context.WithTimeout(p.life, 3*lease)
	defer cancel()
	err := request(ctx, p.node)
	if p.dead() {
		return errDead
	}
	if err != nil {
		w.on.emitted.tell(emission{"an error", []byte(err.Error())})
	}
	return err
}

// insist asks until it gets an answer that asking again would not change.
func (w *world) insist(request func(context.Context, *node.Node) error) (err error) {
	for ; !w.over; time.Sleep(w.upTo(time.Second)) {
		if err = w.ask(request); err == nil || !passing(err) {
			return err
		}
	}
	return errDead
}

func passing(err error) bool {
	return errors.Is(err, errDead) || errors.Is(err, context.DeadlineExceeded) || diag.From(err).Class == diag.Unavailable || diag.Code(err) == "store.conflict"
}

// deliver insists on a request that makes work, and remembers it for sending again after a restore.
func (w *world) deliver(request func(context.Context, *node.Node) error) error {
	w.deliveries = append(w.deliveries, func() { _ = w.insist(request) }) // only its first answer is judged
	return w.insist(request)
}

func (w *world) submit(j job) {
	w.jobs = append(w.jobs, j)
	if w.chance(0.1) {
		w.mark(j.lineage, j.name, "flagged")
		w.client(w.upTo(8*time.Second), func() { w.mark(j.lineage, j.name, "cleared") })
	}
	if w.chance(0.15) {
		w.client(w.upTo(3*time.Second), func() { w.mark(j.lineage, j.name, "withdrawn") })
	}
	o := lineage.Observation{
		Kind: "job", ID: j.name,
		Payload: fmt.Appendf(nil, `{"name":%q,"work":%q,"customer":%q,"cents":%d}`, j.name, jobNames[j.work], j.customer, j.cents),
	}
	if w.chance(0.2) {
		w.client(w.upTo(pick(w, time.Millisecond, time.Second)), func() { w.observe(j.lineage, o) })
	}
	w.observe(j.lineage, o)
}

func (w *world) mark(in, name, mark string) {
	w.observe(in, lineage.Observation{Kind: "mark", ID: mark + name, Payload: fmt.Appendf(nil, `{"name":%q,"mark":%q}`, name, mark)})
}

func (w *world) observe(in string, o lineage.Observation) {
	w.expect(w.deliver(func(ctx context.Context, n *node.Node) error {
		got, err := n.Append(ctx, in, "client", []lineage.Observation{o})
		if err == nil && ctx.Err() == nil {
			w.on.acknowledged.tell(acknowledgement{in, o.ID, got[0].Head})
		}
		return err
	}))
}

// expect reports whether a sound request has succeeded. Only a deletion is a reason to refuse one for good.
func (w *world) expect(err error) bool {
	if err != nil && !journal.IsDeleted(err) {
		w.violate(live, "a sound request was refused: %v", err)
	}
	return err == nil
}

func input(name string) []byte { return fmt.Appendf(nil, `{"name":%q}`, name) }

// call makes a journaled call, and repeats it under the same key until it has a result.
func (w *world) call(in, name string) {
	c := node.Call{Tool: pick(w, "wire", "ship", "charge"), Lineage: in, Key: name, Input: input(name), Actor: "client"}
	execute := func(ctx context.Context, n *node.Node) error {
		output, err := n.Execute(ctx, c)
		w.on.emitted.tell(emission{"a call's output", output})
		return err
	}
	err := w.deliver(execute)
	for errors.As(err, new(*node.Stuck)) {
		time.Sleep(w.upTo(2 * time.Second))
		err = w.insist(execute)
	}
	if _, failed := errors.AsType[*effect.Failure](err); failed || w.expect(err) {
		w.on.told.tell(verdict{errand{routes[c.Tool], name}, !failed})
	}
}

func (w *world) checkOut(run, name string) {
	w.runs = append(w.runs, run)
	start := func(ctx context.Context, n *node.Node) error {
		_, err := n.StartRun(ctx, node.Start{Workflow: checkout, Lineage: run, Input: input(name), Actor: "client"})
		return err
	}
	if !w.expect(w.deliver(start)) {
		return
	}
	time.Sleep(w.upTo(3 * time.Second))
	var got lineage.Appended
	if w.deliver(func(ctx context.Context, n *node.Node) (err error) {
		if err := start(ctx, n); err != nil { // a restore may have taken it back
			return err
		}
		got, err = n.Signal(ctx, run, lineage.Observation{Kind: approval, ID: name, Payload: []byte("true")}, "client")
		return err
	}) == nil { // the run may have finished
		w.on.acknowledged.tell(acknowledgement{run, name, got.Head})
	}
	// Nobody waits for some runs, which must finish all the same.
	if w.chance(0.5) && w.insist(func(ctx context.Context, n *node.Node) error {
		_, err := n.AwaitRun(ctx, run, checkout)
		return err
	}) == nil {
		for _, step := range []string{"reserve", "charge", "ship"} {
			w.on.told.tell(verdict{errand{routes[step], name}, true})
		}
	}
}

// browse reads a lineage a few times, while others write to it.
func (w *world) browse(in string) {
	for range 4 {
		if _, head, err := w.facts(w.ask, in, "job"); err == nil {
			w.on.shown.tell(sight{in, head})
		}
		time.Sleep(w.upTo(pick(w, 2*time.Millisecond, time.Second)))
	}
}

func (w *world) facts(how func(func(context.Context, *node.Node) error) error, in, relation string) (rows []string, head uint64, err error) {
	err = how(func(ctx context.Context, n *node.Node) error {
		rows = nil
		page, err := n.Facts(ctx, node.FactsQuery{Lineage: in, Relation: relation}, func(_ []value.Column, row value.Row) {
			rows = append(rows, row.Fact(relation))
		})
		head = page.Head
		return err
	})
	return rows, head, err
}
