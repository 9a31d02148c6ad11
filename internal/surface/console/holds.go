package console

import (
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
)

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
