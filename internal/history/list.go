package history

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/record"
)

// Listed is a lineage as its last commit left it.
type Listed struct {
	Name string    `json:"name"`
	Head uint64    `json:"head"`
	Time time.Time `json:"time"`
	// Open counts the effects that are not terminal and may still be sent.
	Open      int  `json:"open"`
	Attention bool `json:"attention"`
	// Detached is true of a fork or an import, which never dispatches.
	Detached bool `json:"detached"`
	// Program is the digest of the program last activated.
	Program string `json:"program"`
}

func listed(s journal.Summary) Listed {
	return Listed{
		Name: s.Name, Head: s.Tip.Head, Time: record.Moment(s.Status.Time), Open: s.Status.Open,
		Attention: s.Status.Attention, Detached: s.Status.Detached, Program: s.Status.Program,
	}
}

// Listing is lineages in order of name.
type Listing struct {
	Lineages []Listed `json:"lineages"`
	// Cursor asks for the next page, and is empty after the last.
	Cursor string `json:"cursor"`
}

// List returns up to limit, or all for 0, of the lineages that a query selects and that may be shown.
// It reads no log, and gives no other name away, not even as a cursor.
func (h *History) List(ctx context.Context, q journal.Query, limit int, shown func(name string) bool) (Listing, error) {
	page := Listing{Lineages: []Listed{}}
	for s, err := range h.Lineages(ctx, q) {
		if err != nil {
			return Listing{}, err
		}
		if !shown(s.Name) {
			continue
		}
		if limit > 0 && len(page.Lineages) == limit {
			page.Cursor = page.Lineages[limit-1].Name
			break
		}
		page.Lineages = append(page.Lineages, listed(s))
	}
	return page, nil
}
