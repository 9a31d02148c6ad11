package cli

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// deleter gives a command --yes, and returns how it deletes. A person at a terminal is asked first, and a script is not.
func (e *env) deleter(cmd *cobra.Command) func(question, path string, answer any) error {
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return func(question, path string, answer any) error {
		if !*yes {
			if err := e.confirm(printable(question)); err != nil && diag.Code(err) != "confirmation.needed" {
				return err
			}
		}
		return e.during(cmd.Context(), "deleting", func(ctx context.Context) error {
			return e.api.Call(ctx, http.MethodDelete, path, nil, nil, answer)
		})
	}
}

func lineageDeleteCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "delete NAME", Short: "Delete a lineage that has nothing open; its name is never used again", Args: takes(1, 1)}
	remove := e.deleter(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var deleted node.Deleted
		if err := remove("Delete "+args[0]+" for good? Its name can never be used again.", client.Path("lineages", args[0]), &deleted); err != nil {
			return err
		}
		if left := deleted.Remains; left != nil {
			e.warn(diag.New(left.Code, "some of its bytes may still be in the store: %s", left.Detail).WithHint("%s", left.Hint))
		}
		if e.json {
			return e.printJSON(deleted)
		}
		e.printf("deleted %s, which had %s", deleted.Lineage, count(int(deleted.Head), "record"))
		return nil
	}
	return cmd
}

func blobDeleteCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "delete REF", Short: "Delete a blob, whatever still has its ref", Args: takes(1, 1)}
	remove := e.deleter(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ref, err := blob.ParseRef(args[0])
		var reclaimed node.Reclaimed
		if err == nil {
			err = remove("Delete the blob? Lineages that have its ref can no longer get it.", client.Path("blobs", ref.String()), &reclaimed)
		}
		switch {
		case err != nil:
			return err
		case e.json:
			return e.printJSON(reclaimed)
		}
		e.printf("deleted %s, and collected %s", ref, count(reclaimed.Chunks, "chunk"))
		return nil
	}
	return cmd
}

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
