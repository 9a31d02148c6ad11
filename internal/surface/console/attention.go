package console

import (
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

type attentionPage struct {
	node.TroublePage
	Total int
}

func showAttention(v *visit) (any, error) {
	const keep = 20
	t, err := v.Node.Trouble(v.ctx(), node.TroubleQuery{Lineage: v.Query("lineage"), Cursor: v.Query("cursor"), Within: within, Keep: keep})
	return attentionPage{t, t.Parked.Count + t.Blocked.Count + t.Held.Count + t.Stalled.Count + t.Quarantined.Count + len(t.Unreadable)}, err
}

type holdPage struct {
	lineage.HoldView
	Proof *proofView
	// Releases is the start of what a waiver lets go, and More counts the rest.
	Releases []lineage.Held
	More     int
}

func showHold(v *visit) (any, error) {
	const most = 500
	hold, err := v.Node.Hold(v.ctx(), v.Query("lineage"), v.Query("id"))
	if err != nil {
		return nil, err
	}
	shown := min(len(hold.Releases), most)
	page := holdPage{HoldView: hold, Releases: hold.Releases[:shown], More: len(hold.Releases) - shown}
	if hold.Code == lineage.CodeViolated {
		var listed history.Listed
		if listed, err = v.lineage(hold.Lineage); err == nil {
			page.Proof = v.proofBeside(hold.Lineage, hold.ID, listed.Head)
		}
	}
	return page, err
}

func waive(v *visit) (string, error) {
	by, err := v.accountable()
	if err != nil {
		return "", err
	}
	hold, err := v.Node.Waive(v.ctx(), v.Query("lineage"), v.Query("id"), v.field("shown"), by)
	return "Waived. That released " + plural(len(hold.Releases), "intent") + ".", err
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
