package node

import (
	"context"
	"slices"
	"sync"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/value"
)

// FactsQuery asks for a page of one relation.
type FactsQuery struct {
	Lineage, Relation string
	// At is an earlier head, or 0 for the latest.
	At     uint64
	Cursor string
	// Limit is the most rows to give, or 0 for all.
	Limit int
	// Where, unless nil, picks the rows.
	Where func(value.Row) bool `cbor:"-"`
}

// FactsPage describes the rows that were given.
type FactsPage struct {
	Columns []value.Column
	// Head is 0 if the lineage has no records.
	Head uint64
	// Cursor asks for the next page, and is empty after the last.
	Cursor string
}

// Facts gives rows to each, sorted. each runs with the lineage locked and must not keep the row,
// nor show it to anyone unless Facts returns nil.
func (n *Node) Facts(ctx context.Context, q FactsQuery, each func(columns []value.Column, row value.Row)) (FactsPage, error) {
	// Any node can read them from the log, but the owner has them in memory.
	if n.member == nil || q.Where != nil || !n.member.Attended() {
		return n.factsHere(ctx, q, each)
	}
	found, err := atOwner(ctx, n, q.Lineage, factsRequest(q))
	for _, row := range found.Rows {
		each(found.Page.Columns, row)
	}
	return found.Page, err
}

type factsRequest FactsQuery

type foundFacts struct {
	Page FactsPage
	Rows []value.Row
}

func (factsRequest) kind() kind { return kind{"facts", true} }

func (r factsRequest) run(ctx context.Context, n *Node) (found foundFacts, err error) {
	found.Page, err = n.factsHere(ctx, FactsQuery(r), func(_ []value.Column, row value.Row) { found.Rows = append(found.Rows, slices.Clone(row)) })
	return found, err
}

func (n *Node) factsHere(ctx context.Context, q FactsQuery, each func(columns []value.Column, row value.Row)) (FactsPage, error) {
	from := readBookmark(q.Cursor)
	page, err := n.factsFrom(ctx, q, from, each)
	if err == nil && !from.holdsAt(page.Head) {
		q.At = from.head
		page, err = n.factsFrom(ctx, q, from, each)
	}
	if len(page.Cursor) > maxCursor {
		page.Cursor = bookmark{cursor: from.cursor, skip: from.skip + q.Limit, head: page.Head}.String()
	}
	return page, err
}

// factsFrom starts at a bookmark, in place of q's cursor. At a head where that does not hold, it gives only the head.
func (n *Node) factsFrom(ctx context.Context, q FactsQuery, from bookmark, each func(columns []value.Column, row value.Row)) (page FactsPage, err error) {
	err = n.look(ctx, q.Lineage, q.At, func(l *lineage.Lineage) error {
		if page.Head = l.Head(); !from.holdsAt(page.Head) {
			return nil
		}
		relation, err := l.Program().Relation(q.Relation)
		if err != nil {
			return err
		}
		masked := maskedColumns(ctx, l, relation)
		after, err := n.rowCursor(from.cursor, relation.Columns, masked)
		if err != nil {
			return err
		}
		page.Columns = relation.Columns
		var last string
		skip, given := from.skip, 0
		for row := range l.Facts(relation).Sorted(relation, after) {
			shown := masked.Mask(row) // so no filter can tell what a masked column holds
			if q.Where != nil && !q.Where(shown) {
				continue
			}
			if skip > 0 {
				skip--
				continue
			}
			if last != "" {
				page.Cursor = last
				break
			}
			each(relation.Columns, shown)
			if given++; given == q.Limit {
				last = n.cursorAt(row, masked)
			}
		}
		return nil
	})
	return page, err
}

// past keeps the lineage last loaded at an earlier head, since its next page is likely to follow.
type past struct {
	mu    sync.Mutex
	name  string
	state *lineage.Lineage
}

// look shows a lineage to a caller from outside: at its latest head under the node's program, or
// at an earlier one under the program of that time.
func (n *Node) look(ctx context.Context, name string, at uint64, see func(*lineage.Lineage) error) error {
	if err := n.enterToRead(ctx, name); err != nil {
		return err
	}
	defer n.leave()
	if at == 0 {
		return n.read(name, func(h *handle) error { return see(h.state) })
	}
	p := &n.past
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state == nil || p.name != name || p.state.Head() != at {
		state, err := n.history.At(ctx, name, at)
		if err != nil {
			return err
		}
		p.name, p.state = name, state
	}
	return see(p.state)
}

// Relations returns the signature of each relation that can be read.
func (n *Node) Relations(ctx context.Context) ([]string, error) {
	if err := authorise(ctx, access.Read, ""); err != nil {
		return nil, err
	}
	signatures, program := []string{}, n.program.Program
	for _, name := range program.Names() {
		signatures = append(signatures, program.Relation(name).Signature())
	}
	return signatures, nil
}
