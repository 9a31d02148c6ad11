package command

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/api"
)

// factsFollower prints rows as added and removed. It keeps those that it has printed, so that a
// fresh snapshot shows as the difference that it makes.
type factsFollower struct {
	*env
	shown   map[string]bool
	columns []api.Column
	rows    rowTable
}

func (e *env) followFacts(ctx context.Context, relation string) error {
	p := &factsFollower{env: e, shown: map[string]bool{}}
	f := follower{env: e, relation: relation, each: p.take, table: func() *table { return p.rows.table }}
	return f.run(ctx)
}

func (p *factsFollower) take(name string, data []byte) (err error) {
	var c api.Change
	switch {
	case name == api.EventSnapshot:
		c, err = p.difference(data)
	case p.rows.table == nil:
		err = diag.New("server.unexpected", "the stream did not start with the relation's rows").WithClass(diag.Failed)
	default:
		err = json.Unmarshal(data, &c)
	}
	if err != nil {
		return err
	}
	for _, row := range c.Removed {
		delete(p.shown, string(row))
		p.print(c.Head, "removed", row)
	}
	for _, row := range c.Added {
		p.shown[string(row)] = true
		p.print(c.Head, "added", row)
	}
	return nil
}

func (p *factsFollower) difference(data []byte) (api.Change, error) {
	var s api.Snapshot
	if err := json.Unmarshal(data, &s); err != nil {
		return api.Change{}, err
	}
	if p.rows.table == nil || !slices.Equal(s.Columns, p.columns) {
		p.startTable(s.Columns)
	}
	c, gone := api.Change{Head: s.Head}, maps.Clone(p.shown)
	for _, row := range s.Rows {
		if delete(gone, string(row)); !p.shown[string(row)] {
			c.Added = append(c.Added, row)
		}
	}
	for _, row := range slices.Sorted(maps.Keys(gone)) {
		c.Removed = append(c.Removed, json.RawMessage(row))
	}
	return c, nil
}

func (p *factsFollower) startTable(columns []api.Column) {
	if p.rows.table != nil {
		p.rows.flush()
	}
	p.columns, p.rows = columns, *newRowTable(p.env, append([]api.Column{{Name: "HEAD"}, {Name: "CHANGE"}}, columns...))
}

func (p *factsFollower) print(head uint64, change string, row []byte) {
	at := strconv.FormatUint(head, 10)
	if p.json {
		_ = p.printRaw([]byte(`{"head":` + at + `,"change":"` + change + `","row":` + string(row) + `}`)) // the next flush has the same error
	} else {
		p.rows.addAfter(row, at, change)
	}
}
