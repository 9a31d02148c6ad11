package node

import (
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// Stuck says that a call or a step is admitted and has no result yet, nor will have until an
// operator acts. It has neither failed nor succeeded.
type Stuck struct {
	Effect lineage.EffectView
}

func stuckAt(h *handle, id string) *Stuck {
	view, _ := h.state.Effect(id, h.isRunning) // the caller has the id from this lineage
	return &Stuck{Effect: view}
}

func (s *Stuck) Error() string { return s.Unwrap().Error() }

// Unwrap returns the error with its code, which is "effect." and the effect's state.
func (s *Stuck) Unwrap() error {
	e := s.Effect
	var err *diag.Error
	switch {
	case e.State == record.Parked.String():
		err = diag.New("effect.reconcile_required", "the attempt %s is parked, and may or may not have had its effect (%s: %s)", e.AttemptID, e.Code, e.Detail).
			WithHint("find out, then: tarski reconcile resolve %s --outcome succeeded|failed|retry", e.AttemptID)
	case e.State == record.Blocked.String():
		err = diag.New("effect.blocked", "the effect %s is blocked (%s: %s)", e.ID, e.Code, e.Detail).WithHint("it goes on once that is put right")
	case e.WaitsFor != "":
		err = diag.New("effect.held", "the effect %s is held", e.ID).WithHint("tarski holds list says why")
	default:
		err = diag.New("effect.queued", "the effect %s is admitted, and nothing is executing effects here", e.ID).WithHint("tarski run or tarski serve will")
	}
	return err.WithClass(diag.Conflict)
}
