package node

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// locate calls try for the named lineage or, if name is empty, for each that an id may belong to,
// likeliest first, until one has it. Forks share their origin's ids, so they must be named.
// Like survey, it goes through only the caller's lineages, and leaves a given name for its caller to authorise.
func (n *Node) locate(ctx context.Context, name, id string, missing error, try func(name string) error) error {
	if name != "" {
		if err := lineage.CheckName(name); err != nil {
			return err
		}
		return try(name)
	}
	tried := map[string]bool{}
	found := func(name string) bool {
		if !lineage.Locates(id, name) || tried[name] || !Caller(ctx).Reaches(name) {
			return false
		}
		tried[name] = true
		err := try(name)
		if err != nil && diag.Code(err) == diag.Code(missing) {
			return false
		}
		missing = err
		return true
	}
	if slices.ContainsFunc(n.resident.names(), found) {
		return missing
	}
	for _, only := range []journal.Filter{journal.Attention, journal.All} {
		for s, err := range n.history.Lineages(ctx, journal.Query{Only: only}) {
			if err != nil {
				return err
			}
			if found(s.Name) {
				return missing
			}
		}
	}
	return missing
}
