package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func replayCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "replay", Short: "Check each log's hash chain, and derive its admissions again", Args: takes(0, 0),
		Long: "Check every lineage, or the one given with --lineage, under the programs that it ran. Nothing is sent or written.",
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		e.api.Met = nil // the programs are the stored ones, whatever the server runs
		var answer api.Replay
		err := e.during(cmd.Context(), "replaying", func(ctx context.Context) error {
			return e.api.Get(ctx, client.Path("replay"), client.Query{"lineage": e.lineage}, &answer)
		})
		if err != nil {
			return err
		}
		var faults []error
		var records, admissions int
		for _, result := range answer.Lineages {
			if e.json {
				if err := e.printJSON(result); err != nil {
					return err
				}
			}
			if result.OK {
				records, admissions = records+int(result.Head), admissions+result.Admissions
			} else {
				faults = append(faults, diag.New(result.Code, "%s", result.Detail).WithClass(diag.Failed))
			}
		}
		if !e.json {
			e.printf("%d of %s replayed clean: %s, %s", len(answer.Lineages)-len(faults), count(len(answer.Lineages), "lineage"),
				count(records, "record"), count(admissions, "admission"))
		}
		return errors.Join(faults...)
	}
	return cmd
}
