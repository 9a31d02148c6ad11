package command

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// filter is the flags that select effects.
type filter struct {
	cmd *cobra.Command
	api.Selection
	session string
}

func addFilter(cmd *cobra.Command) *filter {
	f := &filter{cmd: cmd}
	cmd.Flags().StringVar(&f.Code, "code", "", "only those with this `code`")
	cmd.Flags().StringVar(&f.Intent, "intent", "", "only those of this `intent`")
	cmd.Flags().StringVar(&f.session, "session", "latest", "only those last attempted in the session of this `number`; latest includes all that are carried over")
	return f
}

func (f *filter) withState() *filter {
	f.cmd.Flags().StringVar(&f.State, "state", "", "only those in this `state`: "+strings.Join(record.StateNames[:], ", ")+", open or terminal")
	return f
}

func (f *filter) withAll() *filter {
	f.cmd.Flags().BoolVar(&f.All, "all", false, "all that it applies to, with no filter")
	return f
}

func (f *filter) read(e *env) (err error) {
	if f.Lineage = e.lineage; f.session == "latest" {
		return nil
	}
	if f.Session, err = strconv.Atoi(f.session); err != nil || f.Session < 1 {
		return usage(f.cmd, "--session is latest or a session's number, not %.40q", f.session)
	}
	return nil
}

// query asks for the first page of a listing.
func (f *filter) query(e *env) (client.Query, error) {
	err := f.read(e)
	return client.Query{"lineage": f.Lineage, "state": f.State, "code": f.Code, "intent": f.Intent, "session": strconv.Itoa(f.Session)}, err
}

// selection checks that a change names its effects in exactly one way.
func (f *filter) selection(e *env, ids []string) (api.Selection, error) {
	err := f.read(e)
	switch bulk := f.All || f.Filtered(); {
	case err != nil:
	case bulk && len(ids) > 0:
		err = usage(f.cmd, "give ids or a filter, not both")
	case !bulk && len(ids) == 0:
		err = usage(f.cmd, "say which: an id, a filter such as --code or --intent, or --all")
	}
	return f.Selection, err
}

// changeEach posts a change to each id, and goes on past those that refuse it.
func (e *env) changeEach(ctx context.Context, collection string, ids []string, verb string, body any) error {
	var changes node.Changes
	var refusals []error
	for _, id := range ids {
		var view lineage.EffectView
		err := e.api.Post(ctx, client.Path(collection, id, verb), client.Query{"lineage": e.lineage}, body, &view)
		if err == nil {
			changes.Effects = append(changes.Effects, view)
		} else if refusals = append(refusals, err); statusOf(diag.From(err)) != exitBadInput {
			break
		}
	}
	return errors.Join(append(refusals, e.printChanges(changes, ""))...)
}

func (e *env) changeSelected(ctx context.Context, collection, verb string, body any) error {
	var changes node.Changes
	if err := e.api.Post(ctx, client.Path(collection, verb), nil, body, &changes); err != nil {
		return err
	}
	return e.printChanges(changes, "nothing changed")
}

func (e *env) printChanges(changes node.Changes, none string) error {
	if err := effectListing(e).all(changes.Effects, none); err != nil {
		return err
	}
	queued := false
	for _, view := range changes.Effects {
		if queued = queued || view.State == record.Queued.String(); view.Notice != "" {
			e.remark("note: %s: %s", view.ID, printable(view.Notice))
		}
	}
	for _, skipped := range changes.Skipped {
		e.warn(diag.New(skipped.Code, "skipped %s: %s", skipped.Effect, skipped.Detail))
	}
	if queued && e.held != nil {
		e.remark("to execute what is queued: %s", e.commandLine("run"))
	}
	return unreadable(changes.Unreadable)
}
