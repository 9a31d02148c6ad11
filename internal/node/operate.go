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

// change is what an operator does to an effect or attempt: a Resolution if there is one, else an Action.
type change struct {
	Action     lineage.Action
	By         lineage.Operator
	Resolution *lineage.Resolution
	// Seen, if set, is how the effect must still be.
	Seen *Seen
}

// Seen is an effect as an operator was shown it.
type Seen struct {
	State, Code string
	Attempts    int
}

func (n *Node) apply(c change, l *lineage.Lineage, id string) (lineage.EffectView, error) {
	if c.Seen != nil {
		if view, err := l.Effect(id, func(string) bool { return true }); err == nil && *c.Seen != (Seen{view.State, view.Code, view.Attempts}) {
			return view, diag.New("effect.changed", "%s has moved on since it was shown, so nothing was done", view.ID).WithClass(diag.Conflict)
		}
	}
	if c.Resolution == nil {
		return l.Operate(c.Action, id, c.By, n.now())
	}
	// A result that the waiting code cannot read could never be taken back.
	view, _ := l.Effect(id, func(string) bool { return true })
	if t := n.catalog.targets[lineage.CalledTool(view.Intent)]; t != nil && t.CheckOutput != nil && c.Resolution.Result != nil {
		if err := t.CheckOutput(c.Resolution.Result); err != nil {
			return view, err
		}
	}
	return l.Resolve(id, *c.Resolution, n.now())
}

// Operate cancels, unblocks or retries one effect. The lineage's name may be empty.
func (n *Node) Operate(ctx context.Context, name, id string, action lineage.Action, by lineage.Operator) (lineage.EffectView, error) {
	return n.changeOne(ctx, name, id, operation(ctx, action, by))
}

// OperateSeen is Operate, unless the effect is no longer as it was seen.
func (n *Node) OperateSeen(ctx context.Context, name, id string, seen Seen, action lineage.Action, by lineage.Operator) (lineage.EffectView, error) {
	c := operation(ctx, action, by)
	c.Seen = &seen
	return n.changeOne(ctx, name, id, c)
}

// OperateAll does so to each selected effect that it applies to.
func (n *Node) OperateAll(ctx context.Context, s Selection, action lineage.Action, by lineage.Operator) (Changes, error) {
	if s.State == "" {
		s.State = map[lineage.Action]string{lineage.Cancel: "open", lineage.Unblock: record.Blocked.String(), lineage.Retry: record.Failed.String()}[action]
	}
	return n.changeAll(ctx, s, operation(ctx, action, by))
}

func operation(ctx context.Context, action lineage.Action, by lineage.Operator) change {
	by.Actor = actorOf(ctx, by.Actor)
	return change{Action: action, By: by}
}

// Resolve settles one parked attempt. The lineage's name may be empty.
func (n *Node) Resolve(ctx context.Context, name, attemptID string, r lineage.Resolution) (lineage.EffectView, error) {
	if err := r.Check(); err != nil {
		return lineage.EffectView{}, err
	}
	return n.changeOne(ctx, name, attemptID, resolution(ctx, r))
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
	return n.changeAll(ctx, s, resolution(ctx, r))
}

func resolution(ctx context.Context, r lineage.Resolution) change {
	r.Actor = actorOf(ctx, r.Actor)
	return change{Resolution: &r}
}

func (n *Node) changeOne(ctx context.Context, name, id string, c change) (lineage.EffectView, error) {
	if err := n.enterTo(ctx, access.Operate, name); err != nil {
		return lineage.EffectView{}, err
	}
	defer n.leave()
	view, _, err := n.findEffect(ctx, name, id)
	if err != nil {
		return view, err
	}
	return atOwner(ctx, n, view.Lineage, changeRequest{view.Lineage, id, c})
}

type changeRequest struct {
	Lineage, ID string
	Change      change
}

func (changeRequest) kind() kind { return kind{name: "change"} }

func (r changeRequest) run(ctx context.Context, n *Node) (view lineage.EffectView, err error) {
	err = n.writeFor(ctx, r.Lineage, func(t *turn) (err error) {
		view, err = n.apply(r.Change, t.state, r.ID)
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
func (n *Node) changeAll(ctx context.Context, s Selection, c change) (Changes, error) {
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
	rest, err := n.survey(ctx, scope{lineage: s.Lineage, among: journal.Query{Only: only}}, func(name string) (bool, error) {
		made, err := atOwner(ctx, n, name, changeAllRequest{name, filter, c})
		changes.Effects, changes.Skipped = append(changes.Effects, made.Effects...), append(changes.Skipped, made.Skipped...)
		n.checkLoads(name, err)
		return true, err
	})
	changes.Unreadable = rest.unreadable
	return changes, err
}

type changeAllRequest struct {
	Lineage string
	Filter  lineage.Filter
	Change  change
}

func (changeAllRequest) kind() kind { return kind{name: "change-all"} }

func (r changeAllRequest) run(ctx context.Context, n *Node) (changes Changes, err error) {
	err = n.writeFor(ctx, r.Lineage, func(t *turn) error {
		for _, e := range slices.Collect(t.state.Effects(r.Filter, t.isRunning)) {
			if r.Change.Action == lineage.Unblock && e.Code == lineage.CodeRestored && r.Filter.Code == "" {
				changes.Skipped = append(changes.Skipped, Skipped{Effect: e.ID, Code: e.Code, Detail: "it may have been sent already, so it must be named by its id or its code"})
			} else if view, err := n.apply(r.Change, t.state, cmp.Or(e.AttemptID, e.ID)); err != nil {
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
	return changes, err
}
