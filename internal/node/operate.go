package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// change is what an operator does to the effect or attempt that id names.
type change func(l *lineage.Lineage, id string) (lineage.EffectView, error)

// Operate cancels, unblocks or retries one effect. The lineage's name may be empty.
func (n *Node) Operate(ctx context.Context, name, id string, action lineage.Action, by lineage.Operator) (lineage.EffectView, error) {
	return n.changeOne(ctx, name, id, n.operation(ctx, action, by))
}

// OperateAll does so to each selected effect that it applies to.
func (n *Node) OperateAll(ctx context.Context, s Selection, action lineage.Action, by lineage.Operator) (Changes, error) {
	if s.State == "" {
		s.State = map[lineage.Action]string{lineage.Cancel: "open", lineage.Unblock: record.Blocked.String(), lineage.Retry: record.Failed.String()}[action]
	}
	return n.changeAll(ctx, s, n.operation(ctx, action, by))
}

func (n *Node) operation(ctx context.Context, action lineage.Action, by lineage.Operator) change {
	by.Actor = actorOf(ctx, by.Actor)
	return func(l *lineage.Lineage, id string) (lineage.EffectView, error) {
		return l.Operate(action, id, by, n.now())
	}
}

// Resolve settles one parked attempt. The lineage's name may be empty.
func (n *Node) Resolve(ctx context.Context, name, attemptID string, r lineage.Resolution) (lineage.EffectView, error) {
	if err := r.Check(); err != nil {
		return lineage.EffectView{}, err
	}
	return n.changeOne(ctx, name, attemptID, func(l *lineage.Lineage, id string) (lineage.EffectView, error) {
		// A result that the waiting code cannot read could never be taken back.
		view, _ := l.Effect(id, func(string) bool { return true })
		if t := n.catalog.targets[lineage.CalledTool(view.Intent)]; t != nil && t.CheckOutput != nil && r.Result != nil {
			if err := t.CheckOutput(r.Result); err != nil {
				return view, err
			}
		}
		return n.resolution(ctx, r)(l, id)
	})
}

// ResolveAll settles the parked attempt of each selected effect.
func (n *Node) ResolveAll(ctx context.Context, s Selection, r lineage.Resolution) (Changes, error) {
	if err := r.Check(); err != nil {
		return Changes{}, err
	}
	if r.Result != nil {
		return Changes{}, diag.New("reconcile.invalid", "a result belongs to one attempt, so it cannot be given in bulk")
	}
	s.State = record.Parked.String()
	return n.changeAll(ctx, s, n.resolution(ctx, r))
}

func (n *Node) resolution(ctx context.Context, r lineage.Resolution) change {
	r.Actor = actorOf(ctx, r.Actor)
	return func(l *lineage.Lineage, id string) (lineage.EffectView, error) { return l.Resolve(id, r, n.now()) }
}

func (n *Node) changeOne(ctx context.Context, name, id string, apply change) (lineage.EffectView, error) {
	if err := authorise(ctx, access.Operate, name); err != nil {
		return lineage.EffectView{}, err
	}
	if err := n.enter(ctx); err != nil {
		return lineage.EffectView{}, err
	}
	defer n.leave()
	view, err := n.findEffect(ctx, name, id)
	if err != nil {
		return view, err
	}
	err = n.write(view.Lineage, func(t *turn) (err error) {
		view, err = apply(t.state, id)
		return err
	})
	return view, err
}

// Changes is what a change in bulk did.
type Changes struct {
	// Effects are those that it changed, as they are now.
	Effects    []lineage.EffectView `json:"effects"`
	Skipped    []Skipped            `json:"skipped,omitempty"`
	Unreadable []Unreadable         `json:"unreadable,omitempty"`
}

// Skipped is a selected effect that a change did not apply to.
type Skipped struct {
	Effect string `json:"effect"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// changeAll commits once for each lineage, so an error can leave earlier lineages changed.
func (n *Node) changeAll(ctx context.Context, s Selection, apply change) (Changes, error) {
	if err := authorise(ctx, access.Operate, s.Lineage); err != nil {
		return Changes{}, err
	}
	filter, only, err := s.plan()
	if err != nil {
		return Changes{}, err
	}
	if err := n.enter(ctx); err != nil {
		return Changes{}, err
	}
	defer n.leave()
	changes := Changes{Effects: []lineage.EffectView{}}
	changes.Unreadable, err = n.survey(ctx, s.Lineage, journal.Query{Only: only}, func(name string) (bool, error) {
		return true, n.write(name, func(t *turn) error {
			for _, e := range slices.Collect(t.state.Effects(filter, t.isRunning)) {
				if view, err := apply(t.state, cmp.Or(e.AttemptID, e.ID)); err != nil {
					if !Reveals(ctx) {
						t.state.Guard(err)
					}
					changes.Skipped = append(changes.Skipped, Skipped{Effect: e.ID, Code: diag.Code(err), Detail: diag.From(err).Masked().Message})
				} else {
					changes.Effects = append(changes.Effects, view)
				}
			}
			return nil
		})
	})
	return changes, err
}
