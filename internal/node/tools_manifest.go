package node

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/app/query"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/value"
)

// manifestTools gives each of the app's tools what makes its attempts.
func (n *Node) manifestTools(capabilities map[string]effect.Tool) (offers []effect.Offer) {
	for _, name := range slices.Sorted(maps.Keys(n.program.Tools)) {
		t := n.program.Tools[name]
		offer := effect.Offer{Callable: t.Callable, Declaration: t.Declaration}
		switch {
		case t.Query != nil:
			offer.Tool = n.querier(t.Query)
		case t.Observe != "":
			offer.Tool = n.observer(t)
			n.classifyObserver(t, &offer.Callable)
		default:
			offer.Tool = t.Through(capabilities[t.Capability])
		}
		offers = append(offers, offer)
	}
	return offers
}

func (n *Node) querier(q *query.Query) effect.Handler {
	read := q.Tool(n.readPage)
	return func(ctx context.Context, call effect.Call) effect.Result {
		if call.Request.Masked {
			ctx = withheld(ctx)
		}
		return read(ctx, call)
	}
}

func (n *Node) readPage(ctx context.Context, p query.Page, each func(value.Row)) (string, uint64, error) {
	q := FactsQuery{Lineage: p.Lineage, Relation: p.Relation, Limit: p.Limit, Where: p.Where}
	// Only a plain cursor will do: one that names a head would show a tool's caller the past.
	page, err := n.factsFrom(ctx, q, bookmark{cursor: p.Cursor}, func(_ []value.Column, row value.Row) { each(row) })
	return page.Cursor, page.Head, err
}

// observer marks its observation with the call's id, so a repeated attempt finds it and adds none.
func (n *Node) observer(tool *app.Tool) effect.Handler {
	return func(ctx context.Context, call effect.Call) effect.Result {
		payload, approval, err := tool.Observed(call.Request.Input)
		if err != nil {
			return resultOf(err)
		}
		if approval != nil {
			approval.Blind = n.mayNotReveal(call.Actor)
		}
		d := lineage.Delivery{
			Observation: lineage.Observation{Kind: tool.Observe, Payload: payload, ID: call.Effect},
			Actor:       app.Observer(call.Actor), Mark: call.Effect, Approval: approval,
		}
		if call.Actor == "" || call.Actor == access.Local.Name { // the lineage's own code may have put anything in it
			d.Fields = classify.Whole(call.Class)
		}
		recorded, err := n.appendOnce(ctx, call.Lineage, d)
		if err != nil {
			return resultOf(err)
		}
		return effect.Returned(fmt.Appendf(nil, `{"head":%d}`, recorded.Head))
	}
}

// link loads the app again, if it names tools or workflows that only the binary can have.
func (n *Node) link() error {
	if len(n.program.Unlinked) == 0 {
		return nil
	}
	code := app.Code{Tools: map[string]effect.Offer{}, Workflows: map[string]func([]byte) error{}}
	for name, t := range n.catalog.targets {
		declaration, _ := n.tools.Declaration(name) // every target is registered
		code.Tools[name] = effect.Offer{Callable: *t.Callable, Declaration: declaration}
	}
	for name, w := range n.catalog.workflows {
		code.Workflows[name] = w.CheckInput
	}
	linked, err := app.Link(n.program.Files, code)
	if err != nil {
		return err
	}
	n.program = lineage.Prepare(linked)
	key := n.history.Key
	n.history = history.New(n.store, n.program)
	n.history.Key = key
	maps.Copy(n.catalog.queues, linked.Queues)
	return nil
}
