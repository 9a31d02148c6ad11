package command

import (
	"cmp"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func workflowsCommand(e *env) *cobra.Command {
	return group("workflows", "Start, signal, cancel and look into workflow runs",
		listRunsCommand(e), startRunCommand(e), signalCommand(e), cancelRunCommand(e), inspectRunCommand(e))
}

func listRunsCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "list [WORKFLOW]", Short: "List runs, of one workflow or of all", Args: takes(0, 1)}
	state := cmd.Flags().String("state", "", "only runs in this `state`: "+strings.Join(lineage.RunStates, ", "))
	registered := cmd.Flags().Bool("registered", false, "list the workflows that can be started, in place of runs")
	paging := addPaging(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *registered {
			var answer api.Workflows
			if err := e.api.Get(cmd.Context(), client.Path("workflows"), nil, &answer); err != nil {
				return err
			}
			return newListing(e, "NAME DESCRIPTION", func(w api.Workflow) []string { return []string{w.Name, brief(w.Description)} }).
				all(answer.Workflows, "no workflows: they are written in Go, and come with the binary that has the store open")
		}
		runs := newListing(e, "RUN WORKFLOW STATE STEPS STARTED", func(r lineage.RunView) []string {
			return []string{r.Lineage, r.Workflow, r.State, strconv.Itoa(r.Steps), moment(r.Started)}
		})
		var left []node.Unreadable
		query := client.Query{"workflow": strings.Join(args, ""), "state": *state}
		rest, err := e.pages(paging, query, func() (int, string, error) {
			var page node.RunsPage
			err := e.api.Get(cmd.Context(), client.Path("runs"), query, &page)
			left = append(left, page.Unreadable...)
			return len(page.Runs), page.Cursor, cmp.Or(err, runs.add(page.Runs...))
		})
		if err != nil {
			return err
		}
		runs.endPage(rest, "no runs; --registered lists the workflows that can be started")
		return unreadable(left)
	}
	return cmd
}

func startRunCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "start WORKFLOW [JSON|-]", Short: "Start a run", Args: takes(1, 2),
		Long: "Start a run, named by --lineage or else given a fresh name. Starting the same run again changes nothing.",
	}
	wait := cmd.Flags().Bool("wait", false, "stay until the run ends or needs an operator, and exit with 1 unless it succeeds")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		start := api.Start{Lineage: e.lineage, Wait: *wait}
		if start.Lineage == "" {
			start.Lineage = node.DefaultLineage + ":" + strings.ToLower(rand.Text()[:16])
		}
		if start.Input, err = e.jsonArgument(cmd, args[1:]); err != nil {
			return err
		}
		var run lineage.RunView
		err = e.api.Post(cmd.Context(), client.Path("workflows", args[0], "start"), nil, start, &run)
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Pending || diag.Code(err) == "server.interrupted" {
			stopped := diag.From(err)
			stopped.Message = "the run " + start.Lineage + " has not ended: " + stopped.Message
			return stopped.WithClass(diag.Failed)
		}
		if err != nil {
			return err
		}
		if err := e.printRun(run, run); err != nil {
			return err
		}
		if run.Finished.IsZero() && e.held != nil {
			e.remark("no server is running; `%s` will execute its steps", e.commandLine("run"))
		}
		if *wait && run.State != "succeeded" {
			return exitFailed
		}
		return nil
	}
	return cmd
}

func signalCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "signal RUN SIGNAL [JSON|-]", Short: "Send a run a signal, which is kept until it waits for it", Args: takes(2, 3)}
	id := cmd.Flags().String("id", "", "an `id` that makes a repeat of this signal a duplicate")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		signal := api.Signal{Name: args[1], ID: api.Text(*id)}
		if signal.Payload, err = e.jsonArgument(cmd, args[2:]); err != nil {
			return err
		}
		var sent lineage.Appended
		switch err := e.api.Post(cmd.Context(), client.Path("runs", args[0], "signal"), nil, signal, &sent); {
		case err != nil:
			return err
		case e.json:
			return e.printJSON(sent)
		case sent.Duplicate:
			e.printf("%s already has this signal, at head %d", args[0], sent.Head)
		default:
			e.printf("sent %s to %s, at head %d", args[1], args[0], sent.Head)
		}
		return nil
	}
	return cmd
}

func cancelRunCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "cancel RUN", Short: "Ask a run to stop", Args: takes(1, 1)}
	why := addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var run lineage.RunView
		if err := e.api.Post(cmd.Context(), client.Path("runs", args[0], "cancel"), nil, why, &run); err != nil {
			return err
		}
		return e.printRun(run, run)
	}
	return cmd
}

func inspectRunCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "inspect RUN", Short: "Show a run and its steps", Args: takes(1, 1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var run node.RunInspection
		if err := e.api.Get(cmd.Context(), client.Path("runs", args[0]), nil, &run); err != nil {
			return err
		}
		if err := e.printRun(run.RunView, run); err != nil || e.json {
			return err
		}
		e.printf("input: %s", brief(string(run.Input)))
		return newListing(e, "EFFECT INTENT IDENTITY STATE ATTEMPTS CODE", func(v lineage.EffectView) []string {
			return []string{v.ID, v.Intent, brief(string(v.Identity)), v.State, strconv.Itoa(v.Attempts), v.Code}
		}).all(run.Effects, "no steps")
	}
	return cmd
}

// printRun prints where a run stands, or with --json all of the answer that it came in.
func (e *env) printRun(run lineage.RunView, answer any) error {
	if e.json {
		return e.printJSON(answer)
	}
	if run.Cancelling {
		run.State += ", and asked to stop"
	}
	e.printf("run %s of %s: %s", run.Lineage, run.Workflow, run.State)
	if len(run.Output) > 0 {
		e.printf("output: %s", run.Output)
	}
	if run.Error != nil {
		e.printf("error: %s", run.Error)
	}
	return nil
}
