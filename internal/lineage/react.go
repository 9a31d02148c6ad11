package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
)

// record returns a record for the next head.
func (l *Lineage) record(kind string) *record.Record {
	return &record.Record{Head: l.head + 1, Time: l.now.UnixMilli(), Kind: kind}
}

func (l *Lineage) noted(kind string, note record.Note) *record.Record {
	r := l.record(kind)
	r.Note = &note
	return r
}

// write makes r the next head, and returns a rule error that it caused, if any.
func (l *Lineage) write(r *record.Record, mapped app.Mapped) *diag.Error {
	l.apply(r, mapped)
	l.written = append(l.written, r)
	return l.settle()
}

// commit writes a record that cannot be refused, and all that follows from it. A rule error that
// it causes holds the lineage.
func (l *Lineage) commit(r *record.Record, mapped app.Mapped) {
	_ = l.write(r, mapped)
	_ = l.react()
}

// react writes what the facts call for, one head at a time, until they call for nothing. Every
// command ends with it, so all that a head causes is stored with that head.
// It returns the first rule error that those heads caused, if any.
func (l *Lineage) react() (fault *diag.Error) {
	for brood := 0; ; {
		r := l.reaction(&brood)
		if r == nil {
			return fault
		}
		fault = cmp.Or(fault, l.write(r, app.Mapped{}))
	}
}

// reaction returns the record that must come next whatever happens outside, or nil.
func (l *Lineage) reaction(brood *int) *record.Record {
	r := l.nextBackfill()
	if r == nil {
		r = l.nextDoubt()
	}
	if r == nil {
		r = l.nextLapse()
	}
	if r == nil {
		r = l.nextControl()
	}
	if r == nil {
		r = l.nextAdmission(brood)
	}
	if r == nil {
		l.activating = false
	}
	return r
}

// settle runs the rules and takes note of what they changed. It returns a new rule error, if any.
func (l *Lineage) settle() *diag.Error {
	for _, c := range l.db.Settle() {
		if slices.Contains(l.watched, c.Relation) {
			l.changes = append(l.changes, Change{l.head, c})
		}
		if b := l.program.bindings[c.Relation]; b != nil && b.Log {
			if c.Added {
				l.logs = append(l.logs, Log{Intent: b.Intent, Row: c.Row, Masked: l.Masked(c.Relation)})
			}
		} else if b != nil {
			l.derive(b, c.Row, c.Added)
		} else if invariant := l.program.invariants[c.Relation]; invariant != nil && c.Relation == invariant.Matches {
			l.noteMatch(invariant, c.Row, c.Added)
		} else if invariant != nil {
			l.holdViolation(invariant, c.Row, c.Added)
		} else if c.Relation == l.program.Builtins.Cancel || c.Relation == l.program.Builtins.Resolve {
			if e := l.effect(c.Row[0].String()); e != nil {
				l.steer(e)
			}
		}
	}
	l.holdRunaway()
	fault := l.holdFaults()
	l.sift()
	return fault
}

// advance starts a command at now: the program is activated and due deadlines pass before anything else.
func (l *Lineage) advance(now time.Time) {
	l.now = now
	if l.activated != l.program.Digest {
		_ = l.write(l.noted(record.KindActivated, record.Note{Program: l.program.Digest}), app.Mapped{})
	}
	l.beginRestore()
	_ = l.react()
	l.endRestore()
	if due, waiting := l.db.NextTime(); waiting && due <= now.UnixMilli() {
		l.commit(l.record(record.KindTick), app.Mapped{})
	}
}
