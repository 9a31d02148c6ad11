package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
)

// rowsAtOnce is how many rows one statement inserts at most.
const rowsAtOnce = 16

// inserter adds rows to one table. It speaks to the driver itself, because database/sql copies and
// converts every value, and commits wait for each other.
type inserter struct {
	start string
	// statements is by the number of rows.
	statements [rowsAtOnce + 1]driver.Stmt
	values     []any
	args       []driver.NamedValue
}

// insert adds n rows. For each, row appends its values, which are int64, string or []byte.
func (w *writer) insert(into *inserter, n int, row func(values []any, i int) []any) error {
	return w.conn.Raw(func(conn any) (err error) {
		for from := 0; from < n && err == nil; from += rowsAtOnce {
			to := min(from+rowsAtOnce, n)
			into.values = into.values[:0]
			for i := from; i < to; i++ {
				into.values = row(into.values, i)
			}
			err = into.exec(conn.(driver.Conn), to-from)
		}
		return err
	})
}

func (in *inserter) exec(conn driver.Conn, rows int) (err error) {
	if in.statements[rows] == nil {
		row := "(?" + strings.Repeat(",?", len(in.values)/rows-1) + ")"
		if in.statements[rows], err = conn.Prepare(in.start + " VALUES " + row + strings.Repeat(","+row, rows-1)); err != nil {
			in.statements[rows] = nil
			return err
		}
	}
	in.args = in.args[:0]
	for i, v := range in.values {
		in.args = append(in.args, driver.NamedValue{Ordinal: i + 1, Value: v})
	}
	_, err = in.statements[rows].(driver.StmtExecContext).ExecContext(context.Background(), in.args)
	// Or they would keep large frames alive.
	clear(in.values)
	clear(in.args)
	return err
}

func (in *inserter) close() (err error) {
	for _, statement := range in.statements {
		if statement != nil {
			err = errors.Join(err, statement.Close())
		}
	}
	return err
}
