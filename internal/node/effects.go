package node

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// Selection picks effects. An empty field picks all.
type Selection struct {
	Lineage string
	// State is a state's name, or "open" or "terminal".
	State  string
	Code   string
	Intent string
	// Session is the one that started the effect's last attempt.
	Session int
	// Within, unless 0, ends a page after so many lineages, however few effects were selected.
	Within int
}

// plan returns the test for effects, and the lineages that can have any that pass it.
func (s Selection) plan() (lineage.Filter, journal.Filter, error) {
	f := lineage.Filter{State: s.State, Code: s.Code, Intent: s.Intent, Session: s.Session}
	if s.Intent != "" && !strings.HasPrefix(s.Intent, "intent.") && lineage.CalledTool(s.Intent) == "" {
		f.Intent = "intent." + s.Intent
	}
	switch s.State {
	case record.Blocked.String():
		return f, journal.Attention, nil
	case record.Parked.String(), record.InFlight.String():
		return f, journal.Active, nil
	case record.Queued.String(), "open":
		return f, journal.Open, nil
	case record.Succeeded.String(), record.Failed.String(), "terminal", "":
		return f, journal.All, nil
	}
	states := append(slices.Clone(record.StateNames[:]), "open", "terminal")
	return f, 0, diag.New("effect.state.unknown", "%.40q is not one of the states %s", s.State, strings.Join(states, ", ")).Suggest(s.State, states)
}

// EffectsPage is effects in order of lineage, then admission.
type EffectsPage struct {
	Effects []lineage.EffectView `json:"effects"`
	// Cursor asks for the next page, and is empty after the last.
	Cursor     string       `json:"cursor"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Effects returns up to limit of the selected effects, or all for 0. A page may be short, and still have a cursor.
func (n *Node) Effects(ctx context.Context, s Selection, cursor string, limit int) (EffectsPage, error) {
	if err := authorise(ctx, access.Read, s.Lineage); err != nil {
		return EffectsPage{}, err
	}
	filter, only, err := s.plan()
	if err != nil {
		return EffectsPage{}, err
	}
	if s.State == record.Parked.String() && n.member == nil && n.Session() != 0 {
		only = journal.Attention // recovery has recorded every attempt that was cut short
	}
	var from string
	if cursor != "" {
		if _, err := fmt.Sscanf(cursor, "%d/%s", &filter.After, &from); err != nil || lineage.CheckName(from) != nil || !Caller(ctx).Reaches(from) || s.Lineage != "" && s.Lineage != from {
			return EffectsPage{}, badCursor()
		}
	}
	if err := n.enter(ctx); err != nil {
		return EffectsPage{}, err
	}
	defer n.leave()
	page := EffectsPage{Effects: []lineage.EffectView{}}
	collect := func(h *handle) (more bool) {
		for e := range h.state.Effects(filter, h.isRunning) {
			if count := len(page.Effects); count > 0 && count == limit {
				page.Cursor = effectsCursor(page.Effects[count-1].Head, page.Effects[count-1].Lineage)
				return false
			}
			page.Effects = append(page.Effects, e)
		}
		return true
	}
	if from != "" && filter.After != pastAll {
		_, err := n.readEach(ctx, scope{lineage: from}, collect)
		if s.Lineage == "" && journal.IsDeleted(err) { // since the last page
			page.Effects, page.Cursor, err = page.Effects[:0], "", nil
		}
		if err != nil || page.Cursor != "" || s.Lineage != "" {
			return page, err
		}
	}
	if s.Lineage == "" {
		filter.After = 0
	}
	rest, err := n.readEach(ctx, scope{s.Lineage, journal.Query{Only: only, After: from}, searched(only, limit, s.Within)}, collect)
	if page.Unreadable = rest.unreadable; rest.cutAfter != "" {
		page.Cursor = effectsCursor(pastAll, rest.cutAfter)
	}
	return page, err
}

// pastAll stands in a cursor for a head after all of its lineage's.
const pastAll = math.MaxInt64

func effectsCursor(head uint64, name string) string { return fmt.Sprintf("%d/%s", head, name) }

// Unheard counts the selected attempts that are in flight on a node that has gone silent. They park
// or are retried once its lease is over. The selection's state and code do not apply.
func (n *Node) Unheard(ctx context.Context, s Selection) (count int, err error) {
	if err := authorise(ctx, access.Read, s.Lineage); err != nil || n.member == nil {
		return 0, err
	}
	s.State, s.Code = record.InFlight.String(), ""
	page, err := n.Effects(ctx, s, "", 0)
	bySession := map[int]int{}
	for _, e := range page.Effects {
		bySession[e.Session]++
	}
	for session, attempts := range bySession {
		if n.member.Silent(ctx, session) {
			count += attempts
		}
	}
	return count, err
}

// Inspection is one effect with every record about it.
type Inspection struct {
	lineage.EffectView
	Records []record.Entry `json:"records"`
}

// Effect returns the effect that an effect or attempt id names. The lineage's name may be empty.
func (n *Node) Effect(ctx context.Context, name, id string) (Inspection, error) {
	if err := n.enterTo(ctx, access.Read, name); err != nil {
		return Inspection{}, err
	}
	defer n.leave()
	view, spans, err := n.findEffect(ctx, name, id)
	if err != nil {
		return Inspection{}, err
	}
	s, err := n.store.Lineage(ctx, view.Lineage)
	if err != nil {
		return Inspection{}, err
	}
	inspection := Inspection{EffectView: view}
	for r, err := range n.history.Within(ctx, s, spans) {
		if err != nil {
			return Inspection{}, err
		}
		if r.Effect() != view.ID {
			continue
		}
		inspection.Records = append(inspection.Records, n.history.Entry(reading(ctx), r))
		if r.Admission != nil && r.Admission.Request != nil {
			inspection.ShowRequest(value.Portable(r.Admission.Request.Input))
		}
	}
	return inspection, nil
}

// findEffect returns an effect, and where in its log the records about it are.
func (n *Node) findEffect(ctx context.Context, name, id string) (view lineage.EffectView, spans []lineage.Span, err error) {
	err = n.locate(ctx, name, id, lineage.NoSuchEffect(id), func(name string) error {
		return n.read(name, func(h *handle) (err error) {
			if view, err = h.state.Effect(id, h.isRunning); err == nil {
				spans = h.state.Spans(view.ID)
			}
			return err
		})
	})
	return view, spans, err
}
