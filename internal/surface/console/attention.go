package console

import (
	"context"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/queue"
	"github.com/tarski/tarski/internal/record"
)

type attentionPage struct {
	node.TroublePage
	Tiles []tile
	// Total adds up the tiles, and Here what is on this page.
	Total, Here int
	// Partial is true if the tiles count only this page's lineages, of more.
	Partial bool
	Paused  []queue.Status
}

// tile counts one kind of trouble. Link is empty if there is nowhere to see it.
type tile struct {
	Kind, Label, Link string
	Count             int
}

func showAttention(v *visit) (any, error) {
	const keep = 20
	name := v.Query("lineage")
	t, err := v.Node.Trouble(v.ctx(), node.TroubleQuery{Lineage: name, Cursor: v.Query("cursor"), Within: within, Keep: keep})
	if err != nil {
		return nil, err
	}
	page := attentionPage{TroublePage: t, Tiles: tilesOf(t.Trouble), Partial: t.Cursor != "" || v.Query("cursor") != ""}
	page.Here = sum(page.Tiles) + len(t.Unreadable)
	if page.Partial {
		if all, known := glance(v, v.Node.Troubles); known {
			page.Tiles, page.Partial = tilesOfStore(all), false
		}
	}
	page.Total = sum(page.Tiles) + len(t.Unreadable)
	if name == "" {
		page.Paused = v.pausedQueues()
	}
	return page, v.checkChosen()
}

func tilesOf(t lineage.Trouble) []tile {
	tiles := []tile{
		{Kind: record.Parked.String(), Label: "Parked", Count: t.Parked.Count},
		{Kind: record.Blocked.String(), Label: "Blocked", Count: t.Blocked.Count},
		{Kind: "held", Label: "Held", Count: t.Held.Count},
		{Kind: "stalled", Label: "Stalled runs", Count: t.Stalled.Count},
		{Kind: "quarantined", Label: "Quarantined", Count: t.Quarantined.Count},
	}
	for i := range tiles {
		tiles[i].Link = "#" + tiles[i].Kind
	}
	return tiles
}

func tilesOfStore(t lineage.Troubles) []tile {
	return []tile{
		{record.Parked.String(), "Parked", link("effects", "state", record.Parked.String()), t.Parked},
		{record.Blocked.String(), "Blocked", link("effects", "state", record.Blocked.String()), t.Blocked},
		{"held", "Held or stalled", "", t.Held},
		{"quarantined", "Quarantined", "", t.Quarantined},
	}
}

func sum(tiles []tile) (total int) {
	for _, t := range tiles {
		total += t.Count
	}
	return total
}

// glance asks all nodes for something that a page can do without: the principal may not see it, or
// a node may have died, and the page must not wait for that node's lease to end.
func glance[T any](v *visit, ask func(context.Context) (T, error)) (answer T, known bool) {
	ctx, cancel := context.WithTimeout(v.ctx(), time.Second)
	defer cancel()
	if found, err := ask(ctx); err == nil {
		return found, true
	}
	return answer, false
}

func (v *visit) pausedQueues() []queue.Status {
	all, _ := glance(v, v.Node.Queues)
	return slices.DeleteFunc(all, func(q queue.Status) bool { return !q.Paused })
}

// Unready says why this server takes no work, if it does not.
func (v *visit) Unready() *diag.Error {
	if err := v.Node.Ready(); err != nil {
		return diag.From(err)
	}
	return nil
}

// goTo takes an effect, attempt or hold id, or the start of a lineage's name.
func goTo(v *visit) error {
	text := v.Query("q")
	if _, err := v.lineage(text); err == nil {
		return v.redirect(link("lineage", "lineage", text))
	}
	switch {
	case lineage.IsEffectID(text):
		e, err := v.Node.Effect(v.ctx(), "", text)
		if err != nil {
			return err
		}
		return v.redirect(link("effect", "lineage", e.Lineage, "id", e.ID))
	case lineage.IsHoldID(text):
		hold, err := v.Node.Hold(v.ctx(), "", text)
		if err != nil {
			return err
		}
		return v.redirect(link("hold", "lineage", hold.Lineage, "id", hold.ID))
	}
	return v.redirect(link("lineages", "prefix", text))
}
