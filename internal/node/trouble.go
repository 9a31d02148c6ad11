package node

import (
	"cmp"
	"context"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// TroubleQuery asks what needs an operator, at a cost that does not grow with the store.
type TroubleQuery struct {
	// Lineage is empty for all.
	Lineage, Cursor string
	// Within is the most lineages to go through, and Keep the most to describe of each kind.
	Within, Keep int
}

// TroublePage is what needs an operator in some lineages, taken in order of name.
type TroublePage struct {
	lineage.Trouble
	Unreadable []Unreadable
	// Cursor asks for the next lineages that need an operator, and is empty after the last.
	Cursor string
}

// Trouble returns a page of what needs an operator.
func (n *Node) Trouble(ctx context.Context, q TroubleQuery) (page TroublePage, err error) {
	if err := n.enterTo(ctx, access.Read, q.Lineage); err != nil {
		return page, err
	}
	defer n.leave()
	rest, err := n.readEach(ctx, scope{q.Lineage, journal.Query{Only: journal.Attention, After: q.Cursor}, q.Within}, func(h *handle) bool {
		h.state.AddTrouble(&page.Trouble, q.Keep, h.isRunning)
		return true
	})
	if page.Cursor = rest.cutAfter; q.Lineage == "" {
		page.Unreadable = n.unreadable(ctx)
	}
	page.Unreadable = page.Unreadable[:min(len(page.Unreadable), q.Keep)]
	return page, cmp.Or(err, n.dateHolds(ctx, page.Stalled.First), n.dateHolds(ctx, page.Quarantined.First))
}

// Troubles counts what needs an operator in the whole store.
func (n *Node) Troubles(ctx context.Context) (all lineage.Troubles, err error) {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return all, err
	}
	parts, err := everywhere(ctx, n, censusRequest{})
	for _, part := range parts {
		all.Add(part, +1)
	}
	return all, err
}

type censusRequest struct{}

func (censusRequest) kind() kind { return kind{"census", true} }

func (censusRequest) run(ctx context.Context, n *Node) (lineage.Troubles, error) {
	if err := n.enter(ctx); err != nil {
		return lineage.Troubles{}, err
	}
	defer n.leave()
	err := n.completeCensus()
	return n.census.total(), err
}

// dateHolds gives each the time of the record that raised it.
func (n *Node) dateHolds(ctx context.Context, holds []lineage.TimedHold) error {
	for i, h := range holds {
		for entry, err := range n.Log(ctx, h.Lineage, h.Head-1) {
			if err != nil {
				return err
			}
			holds[i].Since = entry.Time
			break
		}
	}
	return nil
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

// Attention counts what Trouble would describe.
func (n *Node) Attention(ctx context.Context) (Attention, error) {
	t, err := n.Trouble(ctx, TroubleQuery{})
	if err != nil {
		return Attention{}, err
	}
	return Attention{
		Parked: t.Parked.Count, Blocked: t.Blocked.Count, Held: t.Held.Count + t.Stalled.Count, Quarantined: t.Quarantined.Count,
		Unreadable: n.unreadable(ctx), Restoring: n.RestorePending(),
	}, nil
}
