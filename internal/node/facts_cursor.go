package node

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/value"
)

// maxCursor leaves room in a URL.
const maxCursor = 2048

// bookmark is where a page starts. A cursor holds a whole row, which may be too long to pass around.
// The place is then given as a number of rows past an earlier cursor, which holds at one head only.
type bookmark struct {
	cursor string
	skip   int
	head   uint64
}

func (b bookmark) String() string { return fmt.Sprintf("%d.%d.%s", b.head, b.skip, b.cursor) }

func (b bookmark) holdsAt(head uint64) bool { return b.head == 0 || b.head == head }

// readBookmark takes anything else for a plain cursor, which rowCursor checks.
func readBookmark(text string) bookmark {
	if parts := strings.SplitN(text, ".", 3); len(parts) == 3 {
		head, headErr := strconv.ParseUint(parts[0], 10, 63)
		skip, skipErr := strconv.ParseUint(parts[1], 10, 30)
		if headErr == nil && skipErr == nil {
			return bookmark{cursor: parts[2], skip: int(skip), head: head}
		}
	}
	return bookmark{cursor: text}
}

func (n *Node) rowCursor(cursor string, columns []value.Column, masked classify.Columns) (row value.Row, err error) {
	if cursor == "" {
		return nil, nil
	}
	key, err := base64.RawURLEncoding.DecodeString(cursor)
	sound := err == nil
	if masked != nil {
		key, sound = n.cursors.Open(key, "")
	}
	if !sound || row.UnmarshalBinary(key) != nil || !slices.EqualFunc(row, columns, func(v value.Value, c value.Column) bool { return v.Type() == c.Type }) {
		return nil, badCursor()
	}
	return row, nil
}
