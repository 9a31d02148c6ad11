package command

import (
	"context"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// pruned is what `store prune` did, or with DryRun would do.
type pruned struct {
	DryRun   bool `json:"dry_run"`
	Lineages int  `json:"lineages"`
	Chunks   int  `json:"chunks"`
	// Names is only for a dry run.
	Names []string `json:"names,omitempty"`
}

func pruneCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "prune", Short: "Apply [retention] now, collect unused chunks and give the space back", Args: takes(0, 0)}
	dryRun := cmd.Flags().Bool("dry-run", false, "list the lineages that would be deleted, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if e.lineage != "" {
			return usage(cmd, "this is for the whole store").WithHint("to delete one lineage: tarski lineage delete NAME")
		}
		done, err := e.prune(cmd.Context(), *dryRun)
		switch {
		case err != nil:
			return err
		case e.json:
			return e.printJSON(done)
		case *dryRun:
			for _, name := range done.Names {
				e.printf("%s", name)
			}
			e.remark("%s would be deleted", count(done.Lineages, "lineage"))
		default:
			e.printf("deleted %s, and collected %s", count(done.Lineages, "lineage"), count(done.Chunks, "chunk"))
		}
		return nil
	}
	return cmd
}

func (e *env) prune(ctx context.Context, dryRun bool) (pruned, error) {
	var taken atomic.Int64
	ctx, m := e.begin(ctx, job{doing: "pruning", status: func(context.Context) string { return count(int(taken.Load()), "lineage") }})
	defer m.stop()
	done := pruned{DryRun: dryRun}
	for ask := (api.Prune{DryRun: dryRun}); ; {
		var page node.Pruned
		if err := e.api.Post(ctx, client.Path("prune"), nil, ask, &page); err != nil {
			return done, err
		}
		if done.Lineages = int(taken.Add(int64(len(page.Lineages)))); dryRun {
			done.Names = append(done.Names, page.Lineages...)
		}
		for _, kept := range page.Kept {
			e.warn(diag.New(kept.Code, "%s is kept: %s", kept.Lineage, kept.Detail))
		}
		if ask.Cursor = page.Cursor; page.Cursor == "" {
			break
		}
	}
	if dryRun {
		return done, nil
	}
	var reclaimed node.Reclaimed
	err := e.api.Post(ctx, client.Path("reclaim"), nil, struct{}{}, &reclaimed)
	done.Chunks = reclaimed.Chunks
	return done, err
}
