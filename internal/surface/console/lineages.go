package console

import (
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/record"
)

func showLineages(v *visit) (any, error) {
	return v.Node.Lineages(v.ctx(), v.Query("prefix"), v.Query("cursor"), pageSize)
}

// lineage finds one by name without reading its log. A name sorts before all others that start with it.
func (v *visit) lineage(name string) (history.Listed, error) {
	missing := diag.New("lineage.not_found", "there is no lineage %.200q", name).WithClass(diag.NotFound)
	if name == "" || !v.Principal.Reaches(name) {
		return history.Listed{}, missing
	}
	found, err := v.Node.Lineages(v.ctx(), name, "", 1)
	if err != nil {
		return history.Listed{}, err
	}
	if len(found.Lineages) == 0 || found.Lineages[0].Name != name {
		return history.Listed{}, missing
	}
	return found.Lineages[0], nil
}

// checkChosen fails if the page is about a lineage that there is not, so that a slip is not told that all is well.
func (v *visit) checkChosen() (err error) {
	if name := v.Query("lineage"); name != "" {
		_, err = v.lineage(name)
	}
	return err
}

type timeline struct {
	history.Listed
	// Entries are the newest first.
	Entries []record.Entry
	// Chosen is the head that was asked for. Older and Newer start the pages on either side. Each may be 0.
	Chosen, Older, Newer uint64
}

func showTimeline(v *visit) (any, error) {
	listed, err := v.lineage(v.Query("lineage"))
	if err != nil {
		return nil, err
	}
	page := timeline{Listed: listed}
	if page.Chosen, err = v.number("head"); err != nil {
		return nil, err
	}
	top := listed.Head
	if page.Chosen != 0 && page.Chosen < top {
		top, page.Newer = page.Chosen, min(page.Chosen+pageSize, top)
	}
	page.Older = top - min(top, pageSize)
	for entry, err := range v.Node.Log(v.ctx(), listed.Name, page.Older) {
		if err != nil {
			return nil, err
		}
		// Only what is shown is kept, since fifty payloads may be large.
		entry.Payload, entry.Real = slices.Clone(entry.Payload[:min(len(entry.Payload), maxShown+1)]), nil
		if page.Entries = append(page.Entries, entry); entry.Head == top {
			break
		}
	}
	slices.Reverse(page.Entries)
	return page, nil
}
