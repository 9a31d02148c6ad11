package command

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// changeWords has, for each kind of change, the thing that is counted and what would happen to it.
var changeWords = map[history.ChangeKind][2]string{
	history.FactGained:      {"fact", "gained"},
	history.FactLost:        {"fact", "lost"},
	history.HoldBegun:       {"hold", "would begin"},
	history.HoldEnded:       {"hold", "would end"},
	history.IntentAdmitted:  {"intent", "would be admitted"},
	history.IntentHeld:      {"intent", "would be held, and blocked once the hold ends"},
	history.IntentDisplaced: {"intent", "would make way for those admitted, and be blocked if derived again"},
	history.EffectConflict:  {"effect", "would be in conflict with what is now derived"},
	history.EffectCancelled: {"effect", "would be stopped by control.cancel"},
	history.EffectResolved:  {"effect", "would be settled by control.resolve"},
	history.EffectOrphaned:  {"open effect", "would no longer be derived, and would run on unless cancelled"},
	history.EffectHeld:      {"effect", "would be held"},
	history.EffectReleased:  {"effect", "would be released from a hold, and sent"},
}

func planCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan", Short: "Show what the edited app would change on stored history", Args: takes(0, 0),
		Long: "Try the app in the folder on every lineage, or the one given with --lineage. Nothing is sent or written.",
	}
	samples := cmd.Flags().Uint("samples", 5, "show this `many` of each change")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *samples == 0 {
			return usage(cmd, "--samples is at least 1")
		}
		a, err := e.location().Load()
		if err != nil {
			return err
		}
		e.api.Met = nil // a server is expected to run another app
		plan := history.Plan{Program: a.Digest, Changes: []history.Change{}}
		query := client.Query{"lineage": e.lineage, "limit": strconv.FormatUint(uint64(*samples), 10)}
		err = e.during(cmd.Context(), "planning", func(ctx context.Context) error {
			return e.api.Post(ctx, client.Path("plan"), query, api.Draft{Files: history.Files(a.Files)}, &plan)
		})
		// With no server the store is opened under the edited app, so a refusal comes before any plan.
		if strings.HasPrefix(diag.Code(err), "program.") {
			plan.Refusals = []history.Problem{history.ProblemOf("", err)}
		} else if err != nil {
			return err
		}
		return e.printPlan(plan)
	}
	return cmd
}

func (e *env) printPlan(plan history.Plan) error {
	var problems []error
	for _, p := range plan.Refusals {
		problems = append(problems, diag.New(p.Code, "%s", p.Detail).At(p.Position).WithHint("%s", p.Hint))
	}
	for _, p := range plan.Unreadable {
		problems = append(problems, unreadable([]node.Unreadable{{Lineage: p.Lineage, Code: p.Code, Detail: p.Detail}}))
	}
	switch {
	case e.json:
		problems = append(problems, e.printJSON(plan))
	case len(plan.Refusals) > 0:
		e.printf("the store would refuse to open under this app")
	case plan.Behind == 0:
		e.printf("no changes: of %s, none is under another program", count(plan.Lineages, "lineage"))
	case len(plan.Changes) == 0:
		e.printf("no changes to facts, intents or holds in %s", count(plan.Behind-len(plan.Unreadable), "lineage"))
	default:
		e.printPlanned(plan)
	}
	return errors.Join(problems...)
}

func (e *env) printPlanned(plan history.Plan) {
	e.printf("activating program %.12s on %s:", plan.Program, count(plan.Behind, "lineage"))
	backfill := false
	for _, c := range plan.Changes {
		words := changeWords[c.Kind]
		title := count(c.Count, words[0]) + " " + words[1]
		if c.Relation != "" {
			title = c.Relation + ": " + title
		}
		if left := strings.TrimSpace(c.State + " " + c.Code); left != "" {
			title += " (" + left + ")"
		}
		e.printf("")
		e.printf("%s", title)
		for _, sample := range c.Samples {
			e.printf("  %s: %s", sample.Lineage, strings.TrimSpace(brief(sample.Text)+"  "+sample.ID))
		}
		if more := c.Count - len(c.Samples); more > 0 {
			e.printf("  and %d more", more)
		}
		backfill = backfill || c.Kind == history.IntentAdmitted && c.Code == lineage.CodeBackfill
	}
	if backfill {
		e.printf("")
		e.printf("what is blocked goes out only after: tarski effects unblock --code %s", lineage.CodeBackfill)
	}
}
