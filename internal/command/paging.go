package command

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/client"
)

// pageRows is how many items one request asks for.
const pageRows = 1000

// paging is how much of a list to print. A table is for a person, who gets the first page at once
// however large the store. With --json a program gets it all, as does the zero value.
type paging struct {
	cmd    *cobra.Command
	limit  uint
	cursor string
}

func addPaging(cmd *cobra.Command) *paging {
	p := &paging{cmd: cmd}
	cmd.Flags().UintVar(&p.limit, "limit", 0, "list up to this `number`, or with 0 all (default the first page, or all with --json)")
	cmd.Flags().StringVar(&p.cursor, "cursor", "", "go on from the `place` where an earlier list stopped")
	return p
}

// pages has fetch get and print pages, each with the query as it then is. It returns the cursor of what is left.
func (e *env) pages(p *paging, query client.Query, fetch func() (items int, cursor string, err error)) (rest string, err error) {
	onePage := !e.json && p.cmd != nil && !p.cmd.Flags().Changed("limit")
	for left, cursor := p.limit, p.cursor; ; {
		size := uint(pageRows)
		if p.limit > 0 {
			size = min(size, left)
		}
		query["cursor"], query["limit"] = cursor, strconv.Itoa(int(size))
		var items int
		if items, cursor, err = fetch(); err != nil {
			return "", err
		}
		if left -= uint(items); cursor == "" || onePage || p.limit > 0 && left == 0 {
			return cursor, nil
		}
	}
}

// endPage is end for a list that may have stopped short of a cursor. It never lets part look like the whole.
func (l listing[T]) endPage(rest, none string) {
	if rest == "" {
		l.end(none)
		return
	}
	l.end("")
	l.e.warn(diag.New("list.partial", "this is only part of the list: the rest of the store has not been searched").
		WithHint("add --limit 0 for all of it, or go on with --cursor %s", shellWord(rest)))
}
