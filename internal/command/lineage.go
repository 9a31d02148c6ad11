package command

import (
	"cmp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func lineageCommand(e *env) *cobra.Command {
	return group("lineage", "List, fork, export, import and delete lineages", lineageListCommand(e), forkCommand(e), exportCommand(e), importCommand(e), lineageDeleteCommand(e))
}

func lineageListCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the lineages in the store", Args: takes(0, 0)}
	prefix := cmd.Flags().String("prefix", "", "list only names that start with this `text`")
	paging := addPaging(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		rows := newListing(e, "NAME HEAD TIME OPEN PROGRAM NOTE", func(l history.Listed) []string {
			note := ""
			if l.Detached {
				note = "never dispatches"
			} else if l.Attention {
				note = "needs attention"
			}
			return []string{l.Name, strconv.FormatUint(l.Head, 10), moment(l.Time), strconv.Itoa(l.Open), l.Program[:min(len(l.Program), 12)], note}
		})
		query := client.Query{"prefix": *prefix}
		rest, err := e.pages(paging, query, func() (int, string, error) {
			var page history.Listing
			err := e.api.Get(cmd.Context(), client.Path("lineages"), query, &page)
			return len(page.Lineages), page.Cursor, cmp.Or(err, rows.add(page.Lineages...))
		})
		if err != nil {
			rows.end("")
			return err
		}
		rows.endPage(rest, "no lineages")
		return nil
	}
	return cmd
}

func forkCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "fork SOURCE NEW", Short: "Copy a lineage to a new one that never dispatches", Args: takes(2, 2)}
	at := addHead(cmd, "copy through this `head` and what it caused (default all)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var fork history.Listed
		if err := e.api.Post(cmd.Context(), client.Path("lineages", args[0], "fork"), nil, api.Fork{Name: args[1], At: *at}, &fork); err != nil {
			return err
		}
		if *at > 0 && fork.Head > *at {
			e.remark("head %d comes with what it caused, through head %d", *at, fork.Head)
		}
		return e.printCopy("forked "+args[0]+" to", fork)
	}
	return cmd
}

func (e *env) printCopy(how string, l history.Listed) error {
	return e.printResult(l, "%s %s, which ends at head %d and never dispatches", how, l.Name, l.Head)
}
