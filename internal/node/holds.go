package node

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

// HoldList is the holds in force.
type HoldList struct {
	Holds      []lineage.HoldView `json:"holds"`
	Unreadable []Unreadable       `json:"unreadable,omitempty"`
}

// Holds lists the violations, errors and quarantined observations of one lineage, or of all for "".
func (n *Node) Holds(ctx context.Context, name string) (list HoldList, err error) {
	if err := authorise(ctx, access.Read, name); err != nil {
		return list, err
	}
	if err := n.enter(ctx); err != nil {
		return list, err
	}
	defer n.leave()
	list.Holds = []lineage.HoldView{}
	// A program that has not been activated everywhere may hold lineages that are not marked yet.
	q := journal.Query{Only: journal.Attention}
	if !n.deployedEverywhere() {
		q.Only = journal.All
	}
	list.Unreadable, err = n.survey(ctx, name, q, func(name string) (bool, error) {
		return true, n.read(name, func(h *handle) error {
			list.Holds = append(list.Holds, h.state.Holds()...)
			return nil
		})
	})
	return list, err
}

// Hold returns one hold, with what waiving it would release. The lineage's name may be empty.
func (n *Node) Hold(ctx context.Context, name, id string) (lineage.HoldView, error) {
	return n.findHold(ctx, access.Read, name, id)
}

func (n *Node) findHold(ctx context.Context, verb access.Verb, name, id string) (view lineage.HoldView, err error) {
	if err := authorise(ctx, verb, name); err != nil {
		return view, err
	}
	if err := n.enter(ctx); err != nil {
		return view, err
	}
	defer n.leave()
	err = n.locate(ctx, name, id, lineage.NoSuchHold(id), func(name string) error {
		return n.read(name, func(h *handle) (err error) {
			view, err = h.state.Hold(id)
			return err
		})
	})
	return view, err
}

// Waive waives a hold, and returns it as it was. shown is the Token of the view that the operator
// saw: the waiver is refused if it would now release anything else.
func (n *Node) Waive(ctx context.Context, name, id, shown string, by lineage.Operator) (lineage.HoldView, error) {
	by.Actor = actorOf(ctx, by.Actor)
	view, err := n.findHold(ctx, access.Operate, name, id)
	if err != nil {
		return view, err
	}
	return atOwner(ctx, n, view.Lineage, waiveRequest{view.Lineage, id, shown, by})
}

type waiveRequest struct {
	Lineage, ID, Shown string
	By                 lineage.Operator
}

func (waiveRequest) kind() kind { return kind{name: "waive"} }

func (r waiveRequest) run(ctx context.Context, n *Node) (view lineage.HoldView, err error) {
	err = n.writeFor(ctx, r.Lineage, func(t *turn) (err error) {
		view, err = t.state.Waive(r.ID, r.Shown, r.By, n.now())
		return err
	})
	return view, err
}

// Attention counts what needs an operator, in all lineages.
type Attention struct {
	Parked  int `json:"parked"`
	Blocked int `json:"blocked"`
	Held    int `json:"held"`
	// Quarantined observations are worth a look, and keep nothing waiting.
	Quarantined int          `json:"quarantined"`
	Unreadable  []Unreadable `json:"unreadable,omitempty"`
	// Restoring is true until an operator ends a restore from a backup.
	Restoring bool `json:"restoring,omitempty"`
}

// Attention returns what needs an operator.
func (n *Node) Attention(ctx context.Context) (a Attention, err error) {
	if err := authorise(ctx, access.Read, ""); err != nil {
		return a, err
	}
	if err := n.enter(ctx); err != nil {
		return a, err
	}
	defer n.leave()
	a.Restoring = n.RestorePending()
	_, err = n.survey(ctx, "", journal.Query{Only: journal.Attention}, func(name string) (bool, error) {
		return true, n.read(name, func(h *handle) error {
			for range h.state.Effects(lineage.Filter{State: record.Parked.String()}, h.isRunning) {
				a.Parked++
			}
			for range h.state.Effects(lineage.Filter{State: record.Blocked.String()}, h.isRunning) {
				a.Blocked++
			}
			for _, hold := range h.state.Holds() {
				if hold.Code == lineage.CodeQuarantined {
					a.Quarantined++
				} else {
					a.Held++
				}
			}
			return nil
		})
	})
	for name, err := range n.resident.failures() {
		if Caller(ctx).Reaches(name) {
			a.Unreadable = append(a.Unreadable, unreadableOf(name, err))
		}
	}
	slices.SortFunc(a.Unreadable, func(a, b Unreadable) int { return cmp.Compare(a.Lineage, b.Lineage) })
	return a, err
}
