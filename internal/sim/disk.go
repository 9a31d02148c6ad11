package sim

import (
	"context"
	"regexp"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/record"
)

// disk is the store that outlives every process. It reads each frame as it lands, and so knows
// what is on record without asking a node.
type disk struct {
	journal.Store
	w         *world
	roster    roster
	fullUntil time.Time
	commits   int

	logs    map[string]*log
	effects map[string]*entry
	// all has the effects in the order in which they landed.
	all []*entry
	// chunks are all that have been stored, since a store does not list them.
	chunks []journal.Chunk
}

// log is what the disk holds of one lineage.
type log struct {
	name string
	head uint64
	// observations has the head of each id.
	observations map[string]uint64
	effects      []*entry
	// run is the kind of the last record that started, stalled, resumed or finished a workflow.
	run            string
	child, deleted bool
}

// entry is what the disk holds of one effect.
type entry struct {
	record.Status
	id  string
	log *log
	// The route is nil if the effect does not go to the provider.
	errand
	byRules bool
	// customer and cents are those of a payment.
	customer string
	cents    int64
	// hidden is that of the clock at the admission.
	hidden time.Duration
	// order is that of its admission, which came in the disk's commit of that number.
	order  int64
	commit int
	// settled is true if it has ever been terminal.
	settled bool
}

// landing is a record that has just reached the disk.
type landing struct {
	*record.Record
	log *log
	// effect is the one that the record is about, if any, and before its status until now.
	effect *entry
	before record.Status
}

func newDisk(w *world) *disk {
	return &disk{Store: memory.New(), w: w, logs: map[string]*log{}, effects: map[string]*entry{}}
}

// log returns a lineage's, which is empty if it has no records.
func (d *disk) log(name string) *log {
	if d.logs[name] == nil {
		d.logs[name] = &log{name: name, observations: map[string]uint64{}}
	}
	return d.logs[name]
}

func (d *disk) commit(by *process, writes []journal.Write) error {
	if err := d.Append(context.Background(), writes); err != nil {
		return err
	}
	d.commits++
	for _, w := range writes {
		d.w.note("disk: %s writes %s to head %d, %x", by.name, w.Lineage, w.Frame.Last, w.Frame.Hash[:4])
		d.w.on.written.tell(writing{by, w.Lineage})
		d.w.on.emitted.tell(emission{"a frame", w.Frame.Data})
		d.chunks = append(d.chunks, w.Chunks...)
		for r, err := range record.Decode(w.Frame.Data, w.Frame.First) {
			if err != nil {
				d.w.violate(replayable, "%s has a frame that cannot be decoded: %v", w.Lineage, err)
				break
			}
			l := d.fold(d.log(w.Lineage), r)
			if e := l.effect; e != nil {
				d.w.note("  %d %s %s %s: %s %s, attempt %d", r.Head, r.Kind, e.id, e.subject, e.State, e.Code, e.Attempts)
			} else {
				d.w.note("  %d %s %s", r.Head, r.Kind, r.ID)
			}
			d.w.on.landed.tell(l)
		}
	}
	return nil
}

func (d *disk) delete(ctx context.Context, by *process, deletions []journal.Deletion) error {
	if err := d.Delete(ctx, deletions); err != nil {
		return err
	}
	for _, gone := range deletions {
		d.w.note("disk: %s deletes %s", by.name, gone.Lineage)
		d.w.on.written.tell(writing{by, gone.Lineage})
		d.log(gone.Lineage).deleted = true
		d.w.on.deleted.tell(d.log(gone.Lineage))
	}
	return nil
}

func (d *disk) fold(into *log, r *record.Record) landing {
	l := landing{Record: r, log: into}
	if into.head = r.Head; r.ID != "" && into.observations[r.ID] == 0 {
		into.observations[r.ID] = r.Head
	}
	switch r.Kind {
	case record.KindRunStarted:
		into.run, into.child = r.Kind, r.Run.Parent != nil
	case record.KindRunStalled, record.KindRunResumed, record.KindRunFinished:
		into.run = r.Kind
	}
	switch {
	case r.Admission != nil:
		l.effect = d.admit(into, r.Admission)
	case r.Transition != nil:
		l.effect = d.effects[r.Transition.Effect]
		l.before, l.effect.Status = l.effect.Status, r.Transition.Status
		l.effect.settled = l.effect.settled || l.effect.State.Terminal()
	}
	return l
}

var subjectOfCall = regexp.MustCompile(`["/](j\d+)["/]`)

func (d *disk) admit(into *log, a *record.Admission) *entry {
	e := &entry{Status: a.Status, id: a.Effect, log: into, byRules: a.Terms.Asker == record.Rules, hidden: d.w.clock.hidden() - d.w.clock.lately}
	e.order, e.commit = a.Order, d.commits
	if e.route = routeOf(a.Terms.Intent); e.byRules {
		e.subject = a.Row[0].String()
	} else if e.route != nil {
		e.subject = string(subjectOfCall.FindSubmatch(a.Request.Input)[1])
	}
	if e.route == routes["pay"] {
		e.customer, e.cents = a.Row[1].String(), a.Row[2].Int()
	}
	d.effects[e.id], d.all, into.effects = e, append(d.all, e), append(into.effects, e)
	return e
}

// busy reports whether any effect is open.
func (d *disk) busy() bool {
	for _, e := range d.all {
		if !e.State.Terminal() {
			return true
		}
	}
	return false
}
