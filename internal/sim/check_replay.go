package sim

import (
	"context"
	"iter"
	"slices"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// checkReplay holds the fourth promise: the records alone give the admissions that were made, and the
// facts that a node shows after all its batches and restarts. It also holds the rules' cap, by its own sums.
func checkReplay(w *world) {
	w.on.landed.add(func(l landing) {
		if e := l.effect; e != nil && e.cents > 0 && l.log.committed(e.customer) > capCents {
			w.violate(replayable, "%s has %d cents on their way to %s, over the cap", l.log.name, l.log.committed(e.customer), e.customer)
		}
	})
	w.on.ended.add(func(struct{}) {
		for r, err := range w.history().Replay(context.Background(), "") {
			if err != nil || !r.OK {
				w.violate(replayable, "replay fails: %s %v", r.Detail, err)
			}
		}
		for _, name := range w.lineages {
			w.compareFacts(name)
		}
	})
}

// committed adds up the payments to a customer that have not failed.
func (l *log) committed(customer string) (cents int64) {
	for _, e := range l.effects {
		if e.customer == customer && e.State != record.Failed {
			cents += e.cents
		}
	}
	return cents
}

func (w *world) compareFacts(name string) {
	if l := w.disk.log(name); l.head == 0 || l.deleted {
		return
	}
	var fresh *lineage.Lineage
	for _, relation := range []string{"job", "looked", "intent.pay", "intent.put", "intent.order", "control.cancel"} {
		shown, head, err := w.facts(w.insist, name, relation)
		if !w.expect(err) || w.disk.log(name).deleted {
			continue
		}
		if fresh == nil || fresh.Head() != head {
			fresh = lineage.New(w.program(), name)
			err = fresh.Load(history.Through(w.stored(name), head))
		}
		var derived []string
		if declared, _ := w.program().Relation(relation); err == nil { // the node has just found it
			for row := range fresh.Facts(declared).Sorted(declared, nil) {
				derived = append(derived, row.Fact(relation))
			}
		}
		if err != nil || !slices.Equal(shown, derived) {
			w.violate(replayable, "at head %d of %s a node shows %v, and the records give %v (%v)", head, name, shown, derived, err)
		}
	}
}

var programs = map[release]*lineage.Program{}

func (w *world) program() *lineage.Program {
	r := release{w.limits, w.version}
	if programs[r] == nil {
		programs[r] = lineage.Prepare(r.app())
	}
	return programs[r]
}

func (w *world) history() *history.History { return history.New(w.disk, w.program()) }

// stored reads a lineage from the store, with its hash chain verified.
func (w *world) stored(name string) iter.Seq2[*record.Record, error] {
	s, _ := w.disk.Lineage(context.Background(), name) // a deleted one has no records
	return w.history().Records(context.Background(), s, 0)
}
