// Package lineage owns what a log means and what is written to it next. A command or a stored
// record goes in; records and work come out.
//
// It does no I/O, reads no clock and draws no random number. Live work and recovery are the same
// fold, so the same records always give the same facts and the same admissions.
package lineage

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/check"
	"github.com/tarski/tarski/internal/rules/engine"
	"github.com/tarski/tarski/internal/value"
)

// Lineage is the state of one log under one program. It is not safe for concurrent use.
type Lineage struct {
	// Trace, if set, is told of each input row that a record adds or removes.
	Trace func(r *record.Record, relation *check.Relation, row value.Row, added bool)

	program *Program
	// stored is the lineage's name in the store. name is the one that its log was written under,
	// which ids and facts derive from; they differ in a fork.
	stored, name, tenant string
	detached             bool
	// restore is the store's latest, or nil.
	restore *Restore
	rested  rested

	// What the records say.
	position
	db         *engine.DB
	keyed      map[string][]fact
	replaced   map[string]bool // by relation
	seen       register
	marked     register
	effects    []*Effect
	identities map[string]*identity
	sequels    map[string]*Effect // generations after the first, by id
	waived     map[string]bool
	covered    map[string]map[matchDigest]bool // by waived hold
	backfill   map[string]bool
	unmappable map[string]*unmappable
	run        *Run
	// inflow has the classified fields of each kind and intent, and taint, unless nil, where they lead.
	inflow map[string]classify.Fields
	taint  app.Taint

	// What follows from the facts.
	holds
	// backfillRows has what was wanted for each identity that became backfill since loading.
	backfillRows map[string]fact
	suspects     []string
	proposed     []*derivation
	pending      heapOf[*derivation]
	steered      heapOf[*Effect]
	timers       heapOf[*Effect]
	revealed     []*check.Relation
	watched      []*check.Relation

	// The command in progress.
	now      time.Time
	undo     undo
	written  []*record.Record
	touched  []*Effect
	logs     []Log
	changes  []Change
	appeared appearances
}

// position is the part of the state that a plain copy restores.
type position struct {
	head uint64
	// time is that of the last record, and latest the greatest of any: the clock may go back.
	time, latest int64
	order        int64
	activated    string
	// stamped is the class of the last record. class is ahead of it once the next is known to need more.
	class, stamped classify.Class
	// activating is true from a change of program until all that it derived has been dealt with.
	activating bool
	// cause is the effect that the last record was about, and outside the last head that no effect caused.
	cause   *Effect
	outside uint64
	// runaway is the identity at which a chain of admissions was stopped.
	runaway                string
	open, active, troubled int
	restoration            restoration
	parked                 int
	everWaived             bool
}

// New returns a lineage with no records.
func New(p *Program, name string) *Lineage {
	return &Lineage{
		program: p, stored: name, name: name, tenant: Tenant(name), db: p.Plan.New(), detached: name == Denials,
		holds:   holds{lapsing: heapOf[string]{compare: cmp.Compare[string]}},
		pending: heapOf[*derivation]{compare: compareDerivations},
		steered: heapOf[*Effect]{compare: func(a, b *Effect) int { return cmp.Compare(a.head, b.head) }},
		timers:  heapOf[*Effect]{compare: compareTimers},
	}
}

// Load folds stored records into a new lineage. Their admissions are in the log already, so the
// rules run once, at the end.
func (l *Lineage) Load(records iter.Seq2[*record.Record, error]) error {
	for r, err := range records {
		if err == nil {
			err = l.fold(r)
		}
		if err != nil {
			return err
		}
	}
	l.activating, l.cause, l.restoration.unchecked = false, nil, 0
	l.touched = slices.DeleteFunc(l.touched, func(e *Effect) bool {
		e.touched = !e.status.State.Terminal()
		return !e.touched
	})
	// One that had ended in a snapshot, and was retried since, is out of its place.
	slices.SortFunc(l.touched, func(a, b *Effect) int { return cmp.Compare(a.head, b.head) })
	_ = l.settle()
	l.watchApprovals()
	l.logs = nil // they were logged when they were first derived
	for id := range l.waived {
		if l.current[id] == nil {
			l.lapsing.add(id)
		}
	}
	return nil
}

// Head returns the number of records.
func (l *Lineage) Head() uint64 { return l.head }

// Detached reports whether the lineage is a fork or an import, which never dispatches.
func (l *Lineage) Detached() bool { return l.detached }

// Program returns the program that the lineage is folded under.
func (l *Lineage) Program() *Program { return l.program }

// Written returns the records that commands have added since it was last called. The caller
// must store them, or drop the lineage, before anything that follows from them is shown or done.
func (l *Lineage) Written() []*record.Record {
	written := l.written
	l.written = nil
	return written
}

// Log is a row of an intent that is bound to log.dev. It is no part of the lineage.
type Log struct {
	Intent *app.Intent
	Row    value.Row
	Masked classify.Columns
}

// Logs returns those that commands have derived since it was last called.
func (l *Lineage) Logs() []Log {
	logs := l.logs
	l.logs = nil
	return logs
}

// put sets a key in a map that is made on first use: most lineages are tiny and need few of their maps.
func put[V any](m *map[string]V, key string, v V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = v
}
