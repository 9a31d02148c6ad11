package command

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/value"
)

func factsCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "facts RELATION", Short: "Print a relation's rows, sorted", Args: takes(1, 1)}
	at := addHead(cmd, "read as of this `head`, under the rules of that time")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on to print rows as they are added and removed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *follow && *at != 0 {
			return usage(cmd, "--follow starts at the latest head, so it does not go with --at")
		} else if *follow {
			return e.followFacts(cmd.Context(), args[0])
		}
		return e.printFacts(cmd.Context(), args[0], *at)
	}
	return cmd
}

func (e *env) printFacts(ctx context.Context, relation string, at uint64) error {
	path := client.Path("lineages", e.oneLineage(), "facts", relation)
	query := client.Query{"limit": strconv.Itoa(api.MaxRows), "at": strconv.FormatUint(at, 10)}
	var first api.Facts
	list, err := e.api.List(ctx, path, query, &first)
	if err != nil {
		return err
	}
	rows := newRowTable(e, first.Columns)
	defer rows.flush()
	each := rows.addJSON
	if e.json {
		each = e.printRaw
	}
	for page := first; ; {
		if page.Head == first.Head {
			err, query["cursor"] = list.Each(each), page.Cursor
		} else {
			// The lineage has moved on since the first page. All that is printed must be of one head.
			query["at"] = strconv.FormatUint(first.Head, 10)
		}
		if list.Close(); err != nil {
			return err
		}
		if query["cursor"] == "" {
			break
		}
		if list, err = e.api.List(ctx, path, query, &page); err != nil {
			return err
		}
	}
	if first.Head == 0 {
		e.warnEmpty()
	} else if rows.rows == 0 {
		e.remark("%s has no rows at head %d", relation, first.Head)
	}
	return nil
}

func (e *env) warnEmpty() {
	e.warn(diag.New("lineage.empty", "the lineage %q has no records", e.oneLineage()))
}

// rowTable is a table of a relation's rows.
type rowTable struct {
	*table
	cells []string
}

func newRowTable(e *env, columns []api.Column) *rowTable {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return &rowTable{table: e.table(names...)}
}

// addJSON splits a row by hand, which a long table needs: it is flat and compact, its members
// are in column order, and no column's name has a colon.
func (t *rowTable) addJSON(row []byte) error {
	t.addAfter(row)
	return nil
}

// addAfter adds a row that has some other cells before it.
func (t *rowTable) addAfter(row []byte, first ...string) {
	t.cells = append(t.cells[:0], first...)
	for _, rest, more := strings.Cut(string(row), ":"); more && len(t.cells) < len(t.widths); _, rest, more = strings.Cut(rest, ":") {
		var cell string
		cell, rest = cutValue(rest)
		t.cells = append(t.cells, cell)
	}
	if len(t.cells) == 0 {
		t.cells = append(t.cells, "true") // a relation with no columns holds or does not
	}
	t.add(t.cells...)
}

// cutValue returns the text of the JSON scalar that s starts with, and what follows it.
func cutValue(s string) (text, rest string) {
	quoted := strings.HasPrefix(s, `"`)
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case quoted && c == '"':
			return value.Unquote(s[:i+1]), s[i+1:]
		case !quoted && (c == ',' || c == '}'):
			return s[:i], s[i:]
		}
	}
	return s, ""
}
