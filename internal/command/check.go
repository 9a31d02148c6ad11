package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
)

// checkReport is the whole answer of `check --json`, whether or not the app loads.
type checkReport struct {
	OK       bool         `json:"ok"`
	AppID    string       `json:"app_id,omitempty"`
	Digest   string       `json:"digest,omitempty"`
	Errors   []api.Notice `json:"errors"`
	Warnings []api.Notice `json:"warnings"`
}

func checkCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Load the app and report every problem", Args: takes(0, 0),
		Long: "Load the app and report every problem. No store is opened.\nThe exit status is 2 if there are errors, and 0 if there are only warnings.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := e.linked(cmd.Context(), nil)
			if err != nil {
				return e.reportBroken(err)
			}
			return e.reportLoaded(loaded)
		},
	}
}

func (e *env) reportBroken(err error) error {
	problems, several := errors.AsType[diag.List](err)
	if !several {
		problems = diag.List{diag.From(err)}
	}
	var warnings diag.List
	if broken, ok := errors.AsType[*app.LoadError](err); ok {
		warnings = broken.Warnings
	}
	if e.json {
		return errors.Join(e.printJSON(checkReport{Errors: notices(problems), Warnings: notices(warnings)}), exitBadInput)
	}
	for _, warning := range warnings {
		e.warn(warning)
	}
	e.report(problems)
	e.remark("the app does not load: %s", count(len(problems), "error"))
	return exitBadInput
}

func (e *env) reportLoaded(a *app.App) error {
	if e.json {
		return e.printJSON(checkReport{OK: true, AppID: a.ID, Digest: a.Digest, Errors: notices(nil), Warnings: notices(a.Warnings)})
	}
	for _, warning := range a.Warnings {
		e.warn(warning)
	}
	e.printf("%s loads: %s, %s, %s, %s", a.ID, count(len(a.Kinds()), "mapped kind"),
		count(len(a.Intents), "intent"), count(len(a.Invariants), "invariant"), count(len(a.Warnings), "warning"))
	return nil
}

func notices(problems diag.List) []api.Notice {
	all := make([]api.Notice, len(problems))
	for i, problem := range problems {
		all[i] = api.NoticeOf(problem)
	}
	return all
}

// linked returns an app, or with nil the folder's, as a node of this binary would have it. It opens no store.
func (e *env) linked(ctx context.Context, a *app.App) (*app.App, error) {
	config := e.nodeConfig()
	config.App = a
	n, _, err := node.Location{App: e.app, Store: node.InMemory}.Open(ctx, config, 0)
	if err != nil {
		return nil, err
	}
	return n.App(), n.Close()
}
