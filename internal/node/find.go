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

// Unreadable is a lineage that a listing had to leave out.
type Unreadable struct {
	Lineage string `json:"lineage"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
}

// survey calls each for the named lineage or, if name is empty, for all that a query selects but
// forks, until it returns false. A damaged lineage must not hide the others, so it is only listed.
func (n *Node) survey(ctx context.Context, name string, q journal.Query, each func(name string) (more bool, err error)) ([]Unreadable, error) {
	if name != "" {
		if err := lineage.CheckName(name); err != nil {
			return nil, err
		}
		_, err := each(name)
		return nil, err
	}
	q.Prefix = Caller(ctx).Within(q.Prefix)
	var unreadable []Unreadable
	for s, err := range n.history.Lineages(ctx, q) {
		if err != nil {
			return nil, err
		}
		if s.Status.Detached || !Caller(ctx).Reaches(s.Name) {
			continue
		}
		more, err := each(s.Name)
		switch {
		case journal.IsDeleted(err):
		case err != nil && n.resident.failures()[s.Name] == nil:
			return nil, err
		case err != nil:
			unreadable = append(unreadable, unreadableOf(s.Name, err))
		case !more:
			return unreadable, nil
		}
	}
	return unreadable, nil
}

func unreadableOf(name string, err error) Unreadable {
	problem := diag.From(err)
	return Unreadable{Lineage: name, Code: problem.Code, Detail: problem.Message}
}
