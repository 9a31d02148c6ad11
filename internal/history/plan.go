package history

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// Plan is what activating a program would do to stored history.
type Plan struct {
	Program string `json:"program"`
	// Lineages counts those that were looked at, and Behind those that are under another program.
	Lineages int `json:"lineages"`
	Behind   int `json:"behind"`
	// Refusals are why the store would not open under the program at all.
	Refusals   []Problem `json:"refusals"`
	Changes    []Change  `json:"changes"`
	Unreadable []Problem `json:"unreadable,omitempty"`
}

// PlanQuery asks for a Plan.
type PlanQuery struct {
	// Lineage is empty for all but forks and imports.
	Lineage string
	// Samples is the most to give of each change.
	Samples int
	Now     time.Time
}

// Plan activates p on a scratch copy of each lineage, and compares that with the lineage under the
// program that it last activated.
func (h *History) Plan(ctx context.Context, p *lineage.Program, q PlanQuery) (*Plan, error) {
	pl := planner{History: h, PlanQuery: q, program: p, changes: map[changeKey]*Change{}}
	pl.plan = &Plan{Program: p.Digest, Refusals: []Problem{}}
	for s, err := range h.selected(ctx, q.Lineage) {
		if err != nil {
			return nil, err
		}
		if s.Status.Detached && q.Lineage == "" {
			continue
		}
		switch err := pl.add(ctx, s); {
		case err == nil, journal.IsDeleted(err) && q.Lineage == "":
		case interrupted(ctx, err):
			return nil, err
		default:
			pl.plan.Unreadable = append(pl.plan.Unreadable, ProblemOf(s.Name, err))
		}
	}
	// A store opens under a program for all its lineages or for none.
	if q.Lineage != "" && len(pl.plan.Refusals) == 0 {
		if err := h.Accepts(ctx, p); err != nil && interrupted(ctx, err) {
			return nil, err
		} else if err != nil {
			pl.refuse("", err)
		}
	}
	pl.plan.Changes = make([]Change, 0, len(pl.changes))
	for _, key := range slices.SortedFunc(maps.Keys(pl.changes), compareChanges) {
		pl.plan.Changes = append(pl.plan.Changes, *pl.changes[key])
	}
	return pl.plan, nil
}

type planner struct {
	*History
	PlanQuery
	program *lineage.Program
	plan    *Plan
	changes map[changeKey]*Change
}

// asRecorded leaves each attempt in flight as it is: how it ends is none of the new program's doing.
func asRecorded(string) bool { return true }

func (pl *planner) add(ctx context.Context, s journal.Summary) error {
	if pl.plan.Lineages++; s.Status.Program == pl.program.Digest {
		return nil
	}
	pl.plan.Behind++
	old, err := pl.Program(ctx, s.Status.Program)
	if err != nil {
		return err
	}
	before, after := lineage.New(old, s.Name), lineage.New(pl.program, s.Name)
	if err := before.Load(pl.Records(ctx, s, 0)); err != nil {
		return err
	}
	if err := after.Load(pl.Records(ctx, s, 0)); err != nil {
		if refused, _ := pl.refusals(ctx, s); refused {
			return nil
		}
		return err
	}
	open := slices.Collect(before.Effects(lineage.Filter{State: "open"}, asRecorded))
	before.Resume(asRecorded, pl.Now)
	after.Resume(asRecorded, pl.Now)
	comparison{planner: pl, name: s.Name, before: before, after: after, masked: masks(ctx, before) || masks(ctx, after)}.run(open)
	return nil
}

// refusals adds every reason that a lineage's admissions give for refusing the program.
func (pl *planner) refusals(ctx context.Context, s journal.Summary) (refused bool, _ error) {
	checked := map[string]bool{}
	for r, err := range pl.Records(ctx, s, 0) {
		if err != nil {
			return refused, err
		}
		if a := r.Admission; a != nil && !checked[a.Terms.Intent] {
			checked[a.Terms.Intent] = true
			if err := pl.program.Accepts(a); err != nil {
				refused = true
				pl.refuse(s.Name, err)
			}
		}
	}
	return refused, nil
}

func (pl *planner) refuse(name string, err error) {
	problem := ProblemOf(name, err)
	if !slices.ContainsFunc(pl.plan.Refusals, func(p Problem) bool { return p.Code == problem.Code && p.Position == problem.Position }) {
		pl.plan.Refusals = append(pl.plan.Refusals, problem)
	}
}
