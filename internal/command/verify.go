package command

import (
	"cmp"
	"errors"
	"math"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/fixture"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/surface/api"
)

// shownDifferences bounds the lines of one relation's diff. --json has them all.
const shownDifferences = 50

func verifyCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify [NAME...]", Short: "Run the app's fixtures, with no store and no live effect", Args: takes(0, math.MaxInt),
		Long: "Play fixtures/NAME.jsonl on a fake clock, and compare what it leaves with fixtures/NAME.expected.json.",
	}
	update := cmd.Flags().Bool("update", false, "write each expectation that is missing or differs")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		a, err := e.linked(cmd.Context(), nil)
		if err != nil {
			return err
		}
		fixtures, err := fixture.Find(e.app, names)
		if err != nil {
			return err
		}
		program, passed := lineage.Prepare(a), 0
		var worst exitStatus
		for _, f := range fixtures {
			result, fault := f.Verify(program, *update)
			if err := e.printVerdict(result, fault); err != nil {
				return err
			}
			if result.Passed {
				passed++
			} else {
				worst = max(worst, exitFailed, exitStatus(e.report(fault)))
			}
		}
		if !e.json {
			e.printf("%d of %s passed", passed, count(len(fixtures), "fixture"))
		}
		if worst != 0 {
			return worst
		}
		return nil
	}
	return cmd
}

func (e *env) printVerdict(result fixture.Result, fault error) error {
	if e.json {
		verdict := struct {
			fixture.Result
			Error api.Notice `json:"error,omitzero"`
		}{Result: result}
		if problem, ok := errors.AsType[*diag.Error](fault); ok {
			verdict.Error = api.NoticeOf(problem)
		}
		return e.printJSON(verdict)
	}
	switch {
	case result.Updated:
		e.printf("updated %s", result.Name)
	case result.Passed:
		e.printf("ok   %s", result.Name)
	default:
		e.printf("FAIL %s", result.Name)
	}
	e.printDifferences(result.Differences)
	for _, note := range result.Notes {
		e.printf("  note: %s", note)
	}
	return nil
}

func (e *env) printDifferences(differences []fixture.Difference) {
	for len(differences) > 0 {
		relation, n := differences[0].Relation, 0
		e.printf("  %s", cmp.Or(relation, "effects"))
		for ; n < len(differences) && differences[n].Relation == relation; n++ {
			if d := differences[n]; n < shownDifferences {
				e.printf("    %-12s %s", map[string]string{fixture.Missing: "- ", fixture.Unexpected: "+ "}[d.Kind]+d.Kind, d.Value)
			}
		}
		if n > shownDifferences {
			e.printf("    and %d more", n-shownDifferences)
		}
		differences = differences[n:]
	}
}
