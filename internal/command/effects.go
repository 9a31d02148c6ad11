package command

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func effectsCommand(e *env) *cobra.Command {
	return group("effects", "List, inspect, cancel, unblock and retry effects",
		listEffectsCommand(e),
		inspectEffectsCommand(e),
		actionCommand(e, lineage.Cancel, "Stop effects that are not in flight"),
		actionCommand(e, lineage.Unblock, "Queue effects that are blocked"),
		actionCommand(e, lineage.Retry, "Grant failed effects one more attempt"),
	)
}

func listEffectsCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List effects, of all lineages unless one is named", Args: takes(0, 0)}
	filter, paging := addFilter(cmd).withState(), addPaging(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		effects := effectListing(e)
		left, rest, err := e.eachEffect(cmd.Context(), filter, paging, effects.add)
		if err != nil {
			return err
		}
		effects.endPage(rest, "no effects")
		return unreadable(left)
	}
	return cmd
}

// eachEffect gives the selected effects to use, a page at a time. It returns the lineages left out, and the cursor of the rest.
func (e *env) eachEffect(ctx context.Context, f *filter, p *paging, use func(...lineage.EffectView) error) (left []node.Unreadable, rest string, err error) {
	query, err := f.query(e)
	if err != nil {
		return nil, "", err
	}
	rest, err = e.pages(p, query, func() (int, string, error) {
		var page node.EffectsPage
		err := e.api.Get(ctx, client.Path("effects"), query, &page)
		left = append(left, page.Unreadable...)
		return len(page.Effects), page.Cursor, cmp.Or(err, use(page.Effects...))
	})
	return left, rest, err
}

func inspectEffectsCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "inspect [ID...]", Short: "Show effects with their frozen requests and records, by id or by filter"}
	filter := addFilter(cmd).withState().withAll()
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		var left []node.Unreadable
		_, err := filter.selection(e, ids)
		if err == nil && len(ids) == 0 {
			left, _, err = e.eachEffect(cmd.Context(), filter, new(paging), func(page ...lineage.EffectView) error {
				for _, v := range page {
					ids = append(ids, v.ID)
				}
				return nil
			})
		}
		for i := 0; i < len(ids) && err == nil; i++ {
			if i > 0 && !e.json {
				e.printf("")
			}
			err = e.inspectEffect(cmd.Context(), ids[i])
		}
		return cmp.Or(err, unreadable(left))
	}
	return cmd
}

func effectListing(e *env) listing[lineage.EffectView] {
	return newListing(e, "ID LINEAGE INTENT IDENTITY STATE ATTEMPTS CAUSE", func(v lineage.EffectView) []string {
		return []string{v.ID, v.Lineage, v.Intent, brief(string(v.Identity)), stateOf(v), strconv.Itoa(v.Attempts), causeOf(v)}
	})
}

// causeOf says why an effect is in its state, or "" if nothing went wrong.
func causeOf(v lineage.EffectView) string {
	if v.Code == "" || v.Detail == "" {
		return v.Code
	}
	return v.Code + ": " + brief(v.Detail)
}

func stateOf(v lineage.EffectView) string {
	state := v.State
	if v.WaitsFor != "" {
		state += " (" + v.WaitsFor + ")"
	}
	if v.Conflict {
		state += " (conflict)"
	}
	return state
}

func (e *env) inspectEffect(ctx context.Context, id string) error {
	var v api.Inspection
	if err := e.api.Get(ctx, client.Path("effects", id), client.Query{"lineage": e.lineage}, &v); err != nil {
		return err
	}
	if e.json {
		return e.printJSON(v)
	}
	fields := e.table()
	for _, field := range [][2]string{
		{"effect", v.ID}, {"lineage", v.Lineage}, {"intent", v.Intent}, {"identity", string(v.Identity)}, {"values", string(v.Values)},
		{"state", stateOf(v.EffectView)}, {"code", v.Code}, {"detail", v.Detail}, {"since", moment(v.Since)}, {"not before", moment(v.NotBefore)},
		{"attempts", strconv.Itoa(v.Attempts)}, {"last attempt", v.AttemptID},
		{"admitted", fmt.Sprintf("at head %d, caused by head %d", v.Head, v.CausedBy)},
		{"queue", v.Queue}, {"policy digest", v.PolicyDigest}, {"queue digest", v.QueueDigest}, {"request", string(v.Request)},
	} {
		if field[1] != "" {
			fields.add(field[:]...)
		}
	}
	fields.flush()
	e.printf("")
	return recordListing(e).all(v.Records, "")
}

func actionCommand(e *env, action lineage.Action, short string) *cobra.Command {
	verb := string(action)
	cmd := &cobra.Command{Use: verb + " [ID...]", Short: short + ", by id or by filter"}
	filter, why := addFilter(cmd).withState().withAll(), addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		selection, err := filter.selection(e, ids)
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			return e.changeEach(cmd.Context(), "effects", ids, verb, why)
		}
		return e.changeSelected(cmd.Context(), "effects", verb, api.BulkAction{Selection: selection, Why: *why})
	}
	return cmd
}
