package node

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// A listing goes through lineages in order of name, and only through those that its caller reaches.

// MaxSearched is the most lineages that one page reads when no index narrows them down. Finished
// lineages only ever grow in number, and a filter that matches nothing would read them all.
const MaxSearched = 500

// searched returns the most lineages that a page reads, or 0 for no bound. The caller's own comes first.
func searched(among journal.Filter, limit, within int) int {
	if within == 0 && among == journal.All && limit > 0 {
		return MaxSearched
	}
	return within
}

// scope is the lineages that a listing goes through.
type scope struct {
	// lineage is the only one, which the caller has authorised. If it is empty, they are all that among selects but forks.
	lineage string
	among   journal.Query
	// most, unless 0, ends the listing after so many.
	most int
}

// surveyed is what a listing left out.
type surveyed struct {
	unreadable []Unreadable
	// cutAfter is the last lineage that it went through, if the scope's most kept it from the next.
	cutAfter string
}

// Unreadable is a lineage that a listing had to leave out.
type Unreadable struct {
	Lineage string `json:"lineage"`
	Code    string `json:"code"`
	Detail  string `json:"detail"`
}

func unreadableOf(name string, err error) Unreadable {
	problem := diag.From(err)
	return Unreadable{Lineage: name, Code: problem.Code, Detail: problem.Message}
}

// survey calls each for the lineages of a scope, until it returns false. A damaged lineage must not
// hide the others, so it is only listed.
func (n *Node) survey(ctx context.Context, in scope, each func(name string) (more bool, err error)) (out surveyed, _ error) {
	if in.lineage != "" {
		if err := lineage.CheckName(in.lineage); err != nil {
			return out, err
		}
		_, err := each(in.lineage)
		return out, err
	}
	in.among.Prefix = Caller(ctx).Within(in.among.Prefix)
	count, last := 0, ""
	for s, err := range n.history.Lineages(ctx, in.among) {
		if err != nil {
			return surveyed{}, err
		}
		if s.Status.Detached || !Caller(ctx).Reaches(s.Name) {
			continue
		}
		if count > 0 && count == in.most {
			out.cutAfter = last
			break
		}
		count, last = count+1, s.Name
		more, err := each(s.Name)
		switch {
		case journal.IsDeleted(err):
		case err != nil && n.resident.failures()[s.Name] == nil:
			return surveyed{}, err
		case err != nil:
			out.unreadable = append(out.unreadable, unreadableOf(s.Name, err))
		case !more:
			return out, nil
		}
	}
	return out, nil
}

// readEach is a survey that shows each lineage to look, as read does.
func (n *Node) readEach(ctx context.Context, in scope, look func(h *handle) (more bool)) (surveyed, error) {
	return n.survey(ctx, in, func(name string) (more bool, err error) {
		err = n.read(name, func(h *handle) error {
			more = look(h)
			return nil
		})
		return more, err
	})
}

// unreadable returns those of the caller's lineages that are known not to load.
func (n *Node) unreadable(ctx context.Context) (all []Unreadable) {
	for name, err := range n.resident.failures() {
		if Caller(ctx).Reaches(name) {
			all = append(all, unreadableOf(name, err))
		}
	}
	slices.SortFunc(all, func(a, b Unreadable) int { return cmp.Compare(a.Lineage, b.Lineage) })
	return all
}

// checkLoads follows an error from a lineage's owner. If the owner cannot load it, survey and visit must find that out here too.
func (n *Node) checkLoads(name string, err error) {
	if err != nil && !passing(err) {
		_ = n.read(name, nil)
	}
}

// visit calls each, several at a time, for the listed lineages that a test selects. One that
// cannot be loaded is logged and passed over, as is one that has gone to another node or been deleted.
func (n *Node) visit(listed iter.Seq2[journal.Summary, error], test func(journal.Summary) bool, each func(name string) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(128)
	for s, err := range listed {
		if failed.Err() != nil {
			break
		}
		if err != nil {
			group.Go(func() error { return err })
			break
		}
		if test == nil || test(s) {
			group.Go(func() error {
				if err := each(s.Name); err != nil && !moved(err) && !journal.IsDeleted(err) && n.resident.failures()[s.Name] == nil {
					return err
				}
				return nil
			})
		}
	}
	return group.Wait()
}

func badCursor() error {
	return diag.New("cursor.invalid", "the cursor is not one that this listing gave")
}

// Lineages returns up to limit of the lineages whose names have a prefix, or all for 0.
func (n *Node) Lineages(ctx context.Context, prefix, cursor string, limit int) (history.Listing, error) {
	return consult(ctx, n, "", func(ctx context.Context) (history.Listing, error) {
		return n.history.List(ctx, journal.Query{Prefix: Caller(ctx).Within(prefix), After: cursor}, limit, Caller(ctx).Reaches)
	})
}
