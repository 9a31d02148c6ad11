package command

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func reconcileCommand(e *env) *cobra.Command {
	return group("reconcile", "Settle writes that may or may not have happened", inspectParkedCommand(e), resolveCommand(e))
}

func inspectParkedCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "inspect", Short: "List parked attempts, each with the request that was sent", Args: takes(0, 0)}
	filter := addFilter(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query, err := filter.query(e)
		if err != nil {
			return err
		}
		shown := 0
		var left []node.Unreadable
		for more := true; more; more = query["cursor"] != "" {
			var page api.ParkedPage
			if err := e.api.Get(cmd.Context(), client.Path("reconcile"), query, &page); err != nil {
				return err
			}
			for _, attempt := range page.Attempts {
				if err := e.printParked(attempt); err != nil {
					return err
				}
				shown++
			}
			left, query["cursor"] = append(left, page.Unreadable...), page.Cursor
			if page.Unheard > 0 {
				e.warn(diag.New("cluster.node.silent", "%s in flight on a node that has gone silent, or cannot be reached from here", count(page.Unheard, "attempt")).
					WithHint("look again when its lease is over: each that is unsafe to repeat parks then"))
			}
		}
		if shown == 0 {
			e.remark("no parked attempts")
		} else {
			e.remark("find out from the provider what happened, then:\n  %s", e.commandLine("reconcile resolve ATTEMPT --outcome succeeded|failed|retry"))
		}
		return unreadable(left)
	}
	return cmd
}

func (e *env) printParked(p api.Parked) error {
	if e.json {
		return e.printJSON(p)
	}
	e.printf("%s  %s %s", p.AttemptID, p.Intent, brief(string(p.Identity)))
	e.printf("  parked  %s in lineage %s, session %d", moment(p.Since), p.Lineage, p.Session)
	e.printf("  cause   %s", causeOf(p.EffectView))
	label := "sent   "
	if p.Attempts == 0 { // a restore has lost whether it was
		label = "request"
	}
	e.printf("  %s %s", label, brief(requestLine(p.Request)))
	e.printf("")
	return nil
}

// requestLine spells an HTTP request as a person would, and any other as its JSON.
func requestLine(request json.RawMessage) string {
	var r struct{ Method, URL, Body api.Text }
	if json.Unmarshal(request, &r) != nil || r.Method == "" || r.URL == "" {
		return string(request)
	}
	return strings.TrimSpace(string(r.Method + " " + r.URL + " " + r.Body))
}

func resolveCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "resolve [ATTEMPT-ID...]", Short: "Record what became of parked attempts, by id or by filter"}
	var resolution api.Resolution
	cmd.Flags().StringVar((*string)(&resolution.Outcome), "outcome", "", "the `verdict`: succeeded, failed, or retry to send it once more")
	result := cmd.Flags().String("result", "", "with succeeded, the `JSON` to map as the response body")
	filter, why := addFilter(cmd).withAll(), addReason(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		selection, err := filter.selection(e, ids)
		if err != nil {
			return err
		}
		if resolution.Why = *why; resolution.Outcome == "" {
			return usage(cmd, "--outcome is needed: succeeded, failed or retry")
		}
		if cmd.Flags().Changed("result") {
			if len(ids) != 1 {
				return usage(cmd, "--result belongs to one attempt")
			}
			if err := json.Unmarshal([]byte(*result), &resolution.Result); err != nil {
				return usage(cmd, "--result is not JSON: %w", err)
			}
		}
		if len(ids) > 0 {
			return e.changeEach(cmd.Context(), "reconcile", ids, "resolve", resolution)
		}
		return e.changeSelected(cmd.Context(), "reconcile", "resolve", api.BulkResolution{Selection: selection, Resolution: resolution})
	}
	return cmd
}
