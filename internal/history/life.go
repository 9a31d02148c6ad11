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
	l := life{History: h, effect: effect, waivers: map[string]*record.Record{}}
	for r, err := range Through(h.Records(ctx, s, 0), cmp.Or(at, s.Tip.Head)) {
		if err == nil {
			err = l.follow(ctx, r)
		}
		if err != nil {
			return nil, err
		}
	}
	if l.admitted == nil {
		return nil, lineage.NoSuchEffect(id)
	}
	p, err := h.Program(ctx, l.admitter)
	if err != nil {
		return nil, err
	}
	a := l.admitted.Admission
	intent := p.Intent(a.Terms.Intent)
	if intent == nil || p.Accepts(a) != nil {
		return nil, journal.Corrupt("lineage %q, head %d: the program of that time has no such intent as %s", name, l.admitted.Head, a.Terms.Intent)
	}
	e, err := h.prove(ctx, s, p, l.admitted.Head-1, explain.Exactly(intent.Relation, a.Row))
	if err != nil {
		return nil, err
	}
	e.Effect, e.Life, e.Intents = effect, l.events, nil
	return e, nil
}

// life gathers the records that bear on one effect.
type life struct {
	*History
	effect string

	// active is the digest of the program last activated, and waivers has those in force by hold.
	active  string
	waivers map[string]*record.Record

	admitted *record.Record
	admitter string
	open     bool
	events   []Event
}

func (l *life) follow(ctx context.Context, r *record.Record) error {
	switch {
	case activates(r):
		l.active = r.Note.Program
	case r.Kind == record.KindLapsed && r.Note != nil:
		delete(l.waivers, r.Note.Hold)
	case r.Kind == record.KindWaived && r.Note != nil:
		if l.waivers[r.Note.Hold] = r; l.open {
			return l.waive(ctx, r)
		}
	case r.Effect() != l.effect:
	case r.Admission != nil:
		l.admitted, l.admitter, l.open = r, l.active, !r.Admission.Status.State.Terminal()
		inForce := slices.SortedFunc(maps.Values(l.waivers), func(a, b *record.Record) int { return cmp.Compare(a.Head, b.Head) })
		if err := l.waive(ctx, inForce...); err != nil {
			return err
		}
		l.events = append(l.events, eventOf(r))
	case l.admitted != nil:
		l.open, l.events = !r.Transition.Status.State.Terminal(), append(l.events, eventOf(r))
	}
	return nil
}

// waive keeps the waivers of holds that cover the effect.
func (l *life) waive(ctx context.Context, waivers ...*record.Record) error {
	p, err := l.Program(ctx, l.active)
	if err != nil {
		return err
	}
	for _, r := range waivers {
		if p.Covered(l.admitted.Admission, r) {
			l.events = append(l.events, eventOf(r))
		}
	}
	return nil
}
