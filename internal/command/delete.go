package command

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/client"
)

// deleter gives a command --yes, and returns how it deletes. A person at a terminal is asked first, and a script is not.
func (e *env) deleter(cmd *cobra.Command) func(question, path string, query client.Query, answer any) error {
	confirm := e.addConfirm(cmd)
	return func(question, path string, query client.Query, answer any) error {
		if err := confirm(question); err != nil && diag.Code(err) != codeNobodyToAsk {
			return err
		}
		return e.during(cmd.Context(), "deleting", func(ctx context.Context) error {
			return e.api.Call(ctx, http.MethodDelete, path, query, nil, answer)
		})
	}
}

func lineageDeleteCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "delete NAME", Short: "Delete a lineage that has nothing open; its name is never used again", Args: takes(1, 1)}
	remove := e.deleter(cmd)
	damaged := cmd.Flags().Bool("damaged", false, "delete it even if its summary is damaged or lost, with whatever it has open")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var deleted node.Deleted
		query := client.Query{}
		if *damaged {
			query["damaged"] = "true"
		}
		if err := remove("Delete "+args[0]+" for good? Its name can never be used again.", client.Path("lineages", args[0]), query, &deleted); err != nil {
			return err
		}
		if left := deleted.Remains; left != nil {
			e.warn(diag.New(left.Code, "some of its bytes may still be in the store: %s", left.Detail).WithHint("%s", left.Hint))
		}
		if deleted.Head == 0 {
			return e.printResult(deleted, "deleted %s, which was damaged", deleted.Lineage)
		}
		return e.printResult(deleted, "deleted %s, which had %s", deleted.Lineage, count(int(deleted.Head), "record"))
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
			err = remove("Delete the blob? Lineages that have its ref can no longer get it.", client.Path("blobs", ref.String()), nil, &reclaimed)
		}
		if err != nil {
			return err
		}
		return e.printResult(reclaimed, "deleted %s, and collected %s", ref, count(reclaimed.Chunks, "chunk"))
	}
	return cmd
}
