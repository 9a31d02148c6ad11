package lineage

import (
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/record"
)

// A restored store has lost the time since its backup was taken. This file has a lineage learn of
// the restore and of its end, and restore_doubt.go says what that means for each effect.

const (
	// CodeRestored parks or blocks an effect that may have gone out in the time that a restore lost.
	CodeRestored = "store.restored"
	// CodeRestorePending refuses to unblock such an effect before the restore is ended.
	CodeRestorePending = "restore.pending"
)

// Restore is a store's latest restore. It is stored as JSON.
type Restore struct {
	ID string `json:"id"`
	// The backup's moment lies between From and Through, in Unix ms.
	From    int64 `json:"from"`
	Through int64 `json:"through"`
	// Swept is true once every lineage that was open has recorded it.
	Swept bool    `json:"swept,omitempty"`
	Ended *Ending `json:"ended,omitempty"`
}

// Ending is an operator's word that what comes in from now on is new.
type Ending struct {
	Actor  string    `json:"actor"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// Pending reports whether there is a restore, and no operator has ended it.
func (r *Restore) Pending() bool { return r != nil && r.Ended == nil }

// restoration is the last restore that a lineage has recorded.
type restoration struct {
	id string
	// The lost time lies between from and until.
	from, until int64
	pending     bool
	// heard is true if an observation came while it was pending.
	heard bool
	// foreseen has, for identities that will be in doubt when they are admitted, their Status.Lost.
	foreseen map[string]int64
	// unchecked counts the effects, from the first, that have yet to be put in doubt.
	unchecked int
}

// Heed tells the lineage of its store's restore, or of none, and records what is news. It comes before any other command.
func (l *Lineage) Heed(r *Restore, now time.Time) {
	if l.restore = r; l.head > 0 && (l.missedRestore() || l.missedEnding()) {
		l.advance(now)
	}
}

// CatchUp records a pending restore even in a lineage with no records, and does all that time has made due.
func (l *Lineage) CatchUp(now time.Time) {
	if l.restore.Pending() && !l.detached {
		l.advance(now)
		l.Wake(now)
	}
}

// RestoreID names the restore that Heed was last given, or is empty.
func (l *Lineage) RestoreID() string {
	if l.restore == nil {
		return ""
	}
	return l.restore.ID
}

// Inherit has a lineage with no records take over the doubt of the effect that starts its run.
func (l *Lineage) Inherit(lost int64, now time.Time) {
	if known := l.restore; lost != 0 && l.head == 0 && known != nil && (!known.Pending() || lost < known.From) {
		l.restore = &Restore{ID: known.ID, From: lost}
		l.advance(now)
		l.Heed(known, now)
	}
}

func (l *Lineage) missedRestore() bool {
	return l.restore.Pending() && l.restore.ID != l.restoration.id && !l.detached
}

func (l *Lineage) missedEnding() bool {
	return l.restoration.pending && l.restore != nil && !l.restore.Pending()
}

// beginRestore must come before any reaction, which could admit or cancel as if nothing had been lost.
func (l *Lineage) beginRestore() {
	if l.missedRestore() {
		_ = l.write(l.noted(record.KindRestored, record.Note{Restore: l.restore.ID, Lost: l.restore.From}), app.Mapped{})
	}
}

// endRestore releases what the restore blocked and is safe to repeat.
func (l *Lineage) endRestore() {
	if !l.missedEnding() {
		return
	}
	l.foresee()
	by := Operator{Actor: l.restore.Ended.Actor, Reason: l.restore.Ended.Reason}
	l.commit(by.sign(l.noted(record.KindRestoreEnded, record.Note{Restore: l.restoration.id})), app.Mapped{})
	for _, e := range l.effects {
		if blockedByRestore(e.status) && e.safeAfterRestore(e.status, l.now.UnixMilli()) {
			l.commit(l.transition(record.KindUnblocked, e, queued(e.status)), app.Mapped{})
		}
	}
}

func (l *Lineage) foldRestore(r *record.Record) {
	l.restoration = restoration{
		id: r.Note.Restore, from: r.Note.Lost, until: r.Time, pending: true, foreseen: l.restoration.foreseen, unchecked: len(l.effects),
	}
}

// nextDoubt returns the record that puts the next open effect in doubt, or nil.
func (l *Lineage) nextDoubt() *record.Record {
	for l.restoration.unchecked > 0 {
		l.restoration.unchecked--
		e := l.effects[l.restoration.unchecked]
		if s, changed := l.restored(e); changed {
			return l.transition(record.KindDoubted, e, s)
		}
	}
	return nil
}
