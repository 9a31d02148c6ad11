package node

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// RunInspection is a run with its steps.
type RunInspection struct {
	lineage.RunView
	Effects []lineage.EffectView `json:"effects"`
}

// Run shows one run.
func (n *Node) Run(ctx context.Context, name string) (inspection RunInspection, err error) {
	if err := n.enterToRead(ctx, name); err != nil {
		return inspection, err
	}
	defer n.leave()
	err = n.read(name, func(h *handle) (err error) {
		inspection.RunView, err = h.state.RunView()
		inspection.Effects = slices.AppendSeq([]lineage.EffectView{}, h.state.Effects(lineage.Filter{}, h.isRunning))
		return err
	})
	return inspection, err
}

// RunsQuery selects runs. An empty field selects all.
type RunsQuery struct {
	Workflow string
	// State is one of lineage.RunStates.
	State  string
	Cursor string
	Limit  int
	// Within, unless 0, ends the page after so many lineages, however few of them were selected.
	Within int
}

// RunsPage is runs in order of name.
type RunsPage struct {
	Runs []lineage.RunView `json:"runs"`
	// Cursor asks for the next page, and is empty after the last.
	Cursor     string       `json:"cursor"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Runs lists runs. A page may be short, and still have a cursor.
func (n *Node) Runs(ctx context.Context, q RunsQuery) (page RunsPage, err error) {
	if err := authorise(ctx, access.Read, ""); err != nil {
		return page, err
	}
	among := journal.Query{After: q.Cursor}
	switch i := slices.Index(lineage.RunStates, q.State); {
	case i < 0 && q.State != "":
		return page, diag.New("workflow.state.unknown", "%.40q is not one of the states %s", q.State, strings.Join(lineage.RunStates, ", "))
	case i == 0 || i == 1:
		among.Only = journal.Open
	}
	if err := n.enter(ctx); err != nil {
		return page, err
	}
	defer n.leave()
	page.Runs = []lineage.RunView{}
	rest, err := n.readEach(ctx, scope{among: among, most: searched(among.Only, q.Limit, q.Within)}, func(h *handle) bool {
		if v, err := h.state.RunView(); err == nil && (q.Workflow == "" || q.Workflow == v.Workflow) && (q.State == "" || q.State == v.State) {
			if page.Runs = append(page.Runs, v); len(page.Runs) == q.Limit {
				page.Cursor = h.name
			}
		}
		return page.Cursor == ""
	})
	page.Unreadable, page.Cursor = rest.unreadable, cmp.Or(page.Cursor, rest.cutAfter)
	return page, err
}
