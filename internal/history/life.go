package history

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/rules/explain"
)

// WhyEffect proves the intent of the effect that an effect or attempt id names, as things stood just
// before its admission and under the program of that time. What became of it is told through head
// at, or to the end for 0.
func (h *History) WhyEffect(ctx context.Context, name, id string, at uint64) (*Explanation, error) {
	s, err := h.store.Lineage(ctx, name)
	if err == nil {
		err = reaches(s, at)
	}
	if err != nil {
		return nil, err
	}
	effect, _ := lineage.SplitAttemptID(id)
	life := h.follow(ctx, map[string]bool{effect: true})
	var admitted *record.Record
	var p *lineage.Program
	for r, err := range Through(h.Records(ctx, s, 0), cmp.Or(at, s.Tip.Head)) {
		if err == nil {
			err = life.take(ctx, r)
		}
		if err != nil {
			return nil, err
		}
		if r.Admission != nil && r.Effect() == effect {
			admitted, p = r, life.program
		}
	}
	if admitted == nil {
		return nil, lineage.NoSuchEffect(id)
	}
	a := admitted.Admission
	intent := p.Intent(a.Terms.Intent)
	if intent == nil || p.Accepts(a) != nil {
		return nil, journal.Corrupt("lineage %q, head %d: the program of that time has no such intent as %s", name, admitted.Head, a.Terms.Intent)
	}
	e, err := h.proveAt(ctx, s, p, admitted.Head-1, explain.Exactly(intent.Relation, a.Row))
	if err != nil {
		return nil, err
	}
	e.Effect, e.Life, e.Intents = effect, life.sorted(), nil
	return e, h.proveControls(ctx, e)
}

// lives gathers the records about some effects, and the waivers of holds that covered them while they were open.
type lives struct {
	history *History
	effects map[string]bool
	events  map[uint64]Event
	event   func(*record.Record) Event

	// active is the digest of the program last activated, and program that program once it is needed.
	active  string
	program *lineage.Program
	// waivers has those in force, by hold.
	waivers    map[string]*record.Record
	admissions map[string]*record.Admission
	open       map[string]bool
}

func (h *History) follow(ctx context.Context, effects map[string]bool) *lives {
	return &lives{
		history: h, effects: effects, active: h.current.Digest, events: map[uint64]Event{},
		event:   func(r *record.Record) Event { return eventOf(h.Entry(ctx, r)) },
		waivers: map[string]*record.Record{}, admissions: map[string]*record.Admission{}, open: map[string]bool{},
	}
}

func (l *lives) take(ctx context.Context, r *record.Record) (err error) {
	switch id := r.Effect(); {
	case activates(r):
		l.active = r.Note.Program
	case r.Kind == record.KindLapsed && r.Note != nil:
		delete(l.waivers, r.Note.Hold)
	case r.Kind == record.KindWaived && r.Note != nil:
		l.waivers[r.Note.Hold] = r
		l.program, err = l.history.Program(ctx, l.active)
		for id, open := range l.open {
			if err == nil && open {
				l.waive(id, r)
			}
		}
	case id == "" || !l.effects[id]:
	case r.Admission != nil:
		l.events[r.Head], l.admissions[id], l.open[id] = l.event(r), r.Admission, !r.Admission.Status.State.Terminal()
		if l.program, err = l.history.Program(ctx, l.active); err == nil {
			l.waive(id, slices.Collect(maps.Values(l.waivers))...)
		}
	case l.admissions[id] != nil:
		l.events[r.Head], l.open[id] = l.event(r), !r.Transition.Status.State.Terminal()
	}
	return err
}

func (l *lives) waive(effect string, waivers ...*record.Record) {
	for _, r := range waivers {
		if l.program.Covered(l.admissions[effect], r) {
			l.events[r.Head] = l.event(r)
		}
	}
}

func (l *lives) sorted() []Event {
	return slices.SortedFunc(maps.Values(l.events), func(a, b Event) int { return cmp.Compare(a.Head, b.Head) })
}
