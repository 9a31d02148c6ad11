package node

import (
	"cmp"
	"context"
	"slices"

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
	if err := authorise(ctx, access.Read, q.Lineage); err != nil {
		return page, err
	}
	if err := n.enter(ctx); err != nil {
		return page, err
	}
	defer n.leave()
	search := &search{most: q.Within}
	_, err = n.survey(ctx, q.Lineage, journal.Query{Only: journal.Attention, After: q.Cursor}, func(name string) (bool, error) {
		if search.over(name) {
			page.Cursor = search.last
			return false, nil
		}
		return true, n.read(name, func(h *handle) error {
			h.state.AddTrouble(&page.Trouble, q.Keep, h.isRunning)
			return nil
		})
	})
	for name, err := range n.resident.failures() {
		if Caller(ctx).Reaches(name) && q.Lineage == "" {
			page.Unreadable = append(page.Unreadable, unreadableOf(name, err))
		}
	}
	slices.SortFunc(page.Unreadable, func(a, b Unreadable) int { return cmp.Compare(a.Lineage, b.Lineage) })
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
