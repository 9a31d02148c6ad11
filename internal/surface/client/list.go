package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"

	"github.com/tarski/tarski/internal/surface/api"
)

// List is an answer that has one item on each line.
type List struct {
	io.Closer
	lines *bufio.Scanner
}

// List opens such an answer, which the caller must close, and decodes what precedes its items into about.
func (c *Client) List(ctx context.Context, path string, query Query, about any) (*List, error) {
	answer, err := c.Open(ctx, http.MethodGet, path, query, nil)
	if err != nil {
		return nil, err
	}
	l := &List{Closer: answer, lines: bufio.NewScanner(answer)}
	l.lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	l.lines.Split(wholeLines)
	l.lines.Scan()
	if err := json.Unmarshal([]byte(l.lines.Text()+"]}"), about); err != nil {
		answer.Close()
		return nil, cutShort(cmp.Or(l.lines.Err(), err))
	}
	return l, nil
}

// wholeLines never gives the half of an item that a broken connection leaves.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end], nil
	}
	return 0, nil, nil
}

// Each gives every item's JSON to each, which must not keep it.
func (l *List) Each(each func(item []byte) error) error {
	for l.lines.Scan() {
		line := l.lines.Bytes()
		if len(line) == 0 || line[0] == ']' {
			return listEnd(line)
		}
		if line[len(line)-1] == ',' {
			line = line[:len(line)-1]
		}
		if err := each(line); err != nil {
			return err
		}
	}
	return cutShort(cmp.Or(l.lines.Err(), io.ErrUnexpectedEOF))
}

func listEnd(line []byte) error {
	var end api.ListEnd
	if err := json.Unmarshal(append([]byte(`{"items":[`), line...), &end); err != nil {
		return cutShort(err)
	}
	if end.Problem != nil {
		return end.Problem.Err()
	}
	return nil
}
