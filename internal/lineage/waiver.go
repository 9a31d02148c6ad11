package lineage

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// HoldView is a hold in force, as operators are shown it.
type HoldView struct {
	ID      string `json:"id"`
	Lineage string `json:"lineage"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
	// Releases is what a waiver would let go: all that this hold covers and no other does.
	Releases []Held `json:"releases"`
	// Token names Releases. A waiver gives it back, to show what the operator agreed to.
	Token string `json:"token"`

	// Real is set if the view is masked.
	Real *HoldView `json:"-" cbor:"real,omitempty"`
}

// Held is an intent that is not admitted, or an effect that does not start, because of a hold.
type Held struct {
	Intent string          `json:"intent"`
	Values json.RawMessage `json:"values"`
	// Effect is empty if the intent is not admitted yet.
	Effect string `json:"effect,omitempty"`
}

// Holds returns the holds that are not waived.
func (l *Lineage) Holds() []HoldView {
	if len(l.current) == 0 {
		return nil
	}
	releases := l.releases()
	var views []HoldView
	for id, h := range l.current {
		if !l.waived[id] {
			views = append(views, l.holdView(h, releases[h]))
		}
	}
	slices.SortFunc(views, func(a, b HoldView) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Detail, b.Detail), cmp.Compare(a.ID, b.ID))
	})
	return views
}

func (l *Lineage) holdView(h *hold, releases []Held) HoldView {
	slices.SortFunc(releases, func(a, b Held) int {
		return cmp.Or(cmp.Compare(a.Intent, b.Intent), slices.Compare(a.Values, b.Values), cmp.Compare(a.Effect, b.Effect))
	})
	token := sha256.Sum256(fmt.Appendf(nil, "%q", releases))
	return l.maskHold(HoldView{
		ID: h.id, Lineage: l.stored, Code: h.code, Detail: h.detail,
		Releases: append([]Held{}, releases...), Token: hex.EncodeToString(token[:8]),
	})
}

func (l *Lineage) releases() map[*hold][]Held {
	releases := map[*hold][]Held{}
	consider := func(b *binding, terms record.Shared, row value.Row, effect string) {
		var covering []*hold
		l.holdsOn(b, row, func(h *hold) bool {
			covering = append(covering, h)
			return len(covering) < 2
		})
		if len(covering) == 1 {
			releases[covering[0]] = append(releases[covering[0]], Held{Intent: terms.Intent, Values: shown(terms.Columns, row), Effect: effect})
		}
	}
	for _, id := range l.identities {
		for _, row := range id.wanted() {
			consider(id.binding, id.binding.terms, row, "")
		}
	}
	for _, e := range l.effects {
		if e.status.State == record.Queued {
			consider(e.identity.binding, e.terms, e.row, e.id)
		}
	}
	return releases
}

// Hold returns one of Holds.
func (l *Lineage) Hold(id string) (HoldView, error) {
	h := l.current[id]
	switch {
	case h == nil || l.waived[id]:
		return HoldView{}, NoSuchHold(id)
	case h.scope == holdsNothing:
		return l.holdView(h, nil), nil
	}
	return l.holdView(h, l.releases()[h]), nil
}

// NoSuchHold returns the error for an id that names no hold in force.
func NoSuchHold(id string) error {
	return diag.New("hold.not_found", "no hold with the id %.100q is in force", id).
		WithClass(diag.NotFound).WithHint("tarski holds list shows the ids")
}

// Waive lets what a hold covers go on, until its cause ends or has a new match, and returns the hold
// as it was. shown must be its Token.
func (l *Lineage) Waive(id, shown string, by Operator, now time.Time) (HoldView, error) {
	if l.head > 0 {
		l.advance(now)
	}
	view, err := l.Hold(id)
	if err != nil {
		return view, err
	}
	if shown != view.Token {
		return view, diag.New("hold.changed", "the waiver would release something other than what was shown").
			WithClass(diag.Conflict).WithHint("look at the hold again, and waive it with its token")
	}
	note := record.Note{Hold: id, Detail: view.Code + ": " + l.current[id].detail, Matches: l.appendMatches(nil, l.current[id])}
	l.commit(by.sign(l.noted(record.KindWaived, note)), app.Mapped{})
	return view, nil
}
