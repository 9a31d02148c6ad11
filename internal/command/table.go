package command

import (
	"bufio"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	// sampleRows are held back to find the columns' widths. The rest go straight out.
	sampleRows = 1000
	// maxColumn keeps one long value from pushing every row's later columns off the screen.
	maxColumn = 60
)

// table aligns any number of rows in bounded memory. Its cells are safe for users' text.
type table struct {
	out    *bufio.Writer
	widths []int
	sample [][]string
	// rows counts those added, without the header.
	rows int
	line []byte
}

// table starts a table, which prints nothing if it gets no rows. The caller must flush it.
func (e *env) table(header ...string) *table {
	t := &table{out: e.out, widths: make([]int, len(header))}
	if len(header) > 0 {
		t.hold(header)
	}
	return t
}

func (t *table) add(cells ...string) {
	if t.rows++; t.rows <= sampleRows {
		t.hold(cells)
		return
	}
	t.flush()
	t.print(cells)
}

func (t *table) hold(cells []string) {
	for len(t.widths) < len(cells) {
		t.widths = append(t.widths, 0)
	}
	for i, cell := range cells {
		t.fit(i, cell)
	}
	t.sample = append(t.sample, slices.Clone(cells))
}

// fit widens a column for a cell, and returns the cell as it is shown, with its width.
func (t *table) fit(column int, cell string) (string, int) {
	width := len(cell)
	if !isPlain(cell) {
		cell = printable(cell)
		width = uniseg.StringWidth(cell)
	}
	if width <= maxColumn {
		t.widths[column] = max(t.widths[column], width)
	}
	return cell, width
}

func (t *table) flush() {
	if t.rows > 0 {
		for _, cells := range t.sample {
			t.print(cells)
		}
	}
	t.sample = nil
}

func (t *table) print(cells []string) {
	line, gap := t.line[:0], 0
	for i, cell := range cells {
		cell, width := t.fit(i, cell)
		for ; cell != "" && gap > 0; gap-- {
			line = append(line, ' ')
		}
		line = append(line, cell...)
		gap += max(t.widths[i]-width, 0) + 2
	}
	line = append(line, '\n')
	t.line = line
	_, _ = t.out.Write(t.line) // the command's last flush has the same error
}

// listing prints items as JSON or as a table, as the user asked.
type listing[T any] struct {
	e     *env
	table *table
	cells func(T) []string
}

// newListing takes the names of the columns, separated by spaces.
func newListing[T any](e *env, header string, cells func(T) []string) listing[T] {
	return listing[T]{e: e, table: e.table(strings.Fields(header)...), cells: cells}
}

func (l listing[T]) add(items ...T) error {
	for _, item := range items {
		if !l.e.json {
			l.table.add(l.cells(item)...)
		} else if err := l.e.printJSON(item); err != nil {
			return err
		}
	}
	return nil
}

// end prints what is held back, or the remark if there was nothing.
func (l listing[T]) end(none string) {
	if l.table.flush(); l.table.rows == 0 && none != "" {
		l.e.remark("%s", none)
	}
}

// all prints a whole listing.
func (l listing[T]) all(items []T, none string) error {
	err := l.add(items...)
	l.end(none)
	return err
}
