package node

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/query"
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
			offer.Tool = t.Query.Tool(n.readPage)
		case t.Observe != "":
			offer.Tool = n.observer(t.Observe)
		default:
			offer.Tool = t.Through(capabilities[t.Capability])
		}
		offers = append(offers, offer)
	}
	return offers
}

func (n *Node) readPage(ctx context.Context, p query.Page, each func(value.Row)) (string, uint64, error) {
	q := FactsQuery{Lineage: p.Lineage, Relation: p.Relation, Cursor: p.Cursor, Limit: p.Limit, Where: p.Where}
	page, err := n.Facts(ctx, q, func(_ []value.Column, row value.Row) { each(row) })
	return page.Cursor, page.Head, err
}

// observer marks its observation with the call's id, so a repeated attempt finds it and adds none.
func (n *Node) observer(kind string) effect.Handler {
	return func(_ context.Context, call effect.Call) effect.Result {
		d := lineage.Delivery{
			Observation: lineage.Observation{Kind: kind, Payload: call.Request.Input, ID: call.Effect},
			Actor:       app.Observer(call.Actor), Marks: []string{call.Effect},
		}
		var recorded lineage.Appended
		err := n.write(call.Lineage, func(t *turn) (err error) {
			recorded, err = t.state.AppendOnce(d, n.fullQueues(), n.now())
			return err
		})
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
	n.history = history.New(n.store, n.program)
	maps.Copy(n.catalog.queues, linked.Queues)
	return nil
}
