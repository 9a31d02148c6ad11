package command

import (
	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func snapshotsCommand(e *env) *cobra.Command {
	drop := &cobra.Command{
		Use: "drop", Short: "Remove every snapshot, or that of --lineage", Args: takes(0, 0),
		Long: "Remove every snapshot, or that of the lineage given with --lineage. Nothing is lost: the log is read instead.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			var answer api.DroppedSnapshots
			if err := e.api.Post(cmd.Context(), client.Path("snapshots", "drop"), nil, api.SnapshotSelection{Lineage: e.lineage}, &answer); err != nil {
				return err
			}
			return e.printResult(answer, "dropped %s", count(answer.Dropped, "snapshot"))
		},
	}
	return group("snapshots", "Manage the snapshots that long lineages reopen from", drop)
}
