package node

import (
	"context"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// HoldList is the holds in force.
type HoldList struct {
	Holds      []lineage.HoldView `json:"holds"`
	Unreadable []Unreadable       `json:"unreadable,omitempty"`
}

// Holds lists the violations, errors and quarantined observations of one lineage, or of all for "".
func (n *Node) Holds(ctx context.Context, name string) (list HoldList, err error) {
	if err := n.enterTo(ctx, access.Read, name); err != nil {
		return list, err
	}
	defer n.leave()
	list.Holds = []lineage.HoldView{}
	// A program that has not been activated everywhere may hold lineages that are not marked yet.
	q := journal.Query{Only: journal.Attention}
	if !n.deployedEverywhere() {
		q.Only = journal.All
	}
	rest, err := n.readEach(ctx, scope{lineage: name, among: q}, func(h *handle) bool {
		list.Holds = append(list.Holds, h.state.Holds()...)
		return true
	})
	list.Unreadable = rest.unreadable
	return list, err
}

// Hold returns one hold, with what waiving it would release. The lineage's name may be empty.
func (n *Node) Hold(ctx context.Context, name, id string) (lineage.HoldView, error) {
	return n.findHold(ctx, access.Read, name, id)
}

func (n *Node) findHold(ctx context.Context, verb access.Verb, name, id string) (view lineage.HoldView, err error) {
	if err := n.enterTo(ctx, verb, name); err != nil {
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
