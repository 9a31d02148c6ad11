package postgres

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// listings holds each filter's condition and order, in the terms of its partial index.
var listings = [...]string{
	journal.All:       "true ORDER BY name",
	journal.Active:    "flags & 3 <> 0 AND flags & 1 <> 0 ORDER BY name",
	journal.Open:      "flags & 3 <> 0 AND flags & 2 <> 0 ORDER BY name",
	journal.Attention: "flags & 4 <> 0 ORDER BY name",
	journal.Waking:    "wake <> 0 ORDER BY wake, name",
}

// Lineages implements journal.Store.
func (s *Store) Lineages(ctx context.Context, q journal.Query) ([]journal.Summary, error) {
	if err := s.knownDamage(ctx, q.Prefix); err != nil {
		return nil, err
	}
	return s.list(ctx, q, scanSummary, "")
}

// LineagesIn implements journal.Shared.
func (s *Store) LineagesIn(ctx context.Context, q journal.Query, shards []int) ([]journal.Summary, error) {
	return s.list(ctx, q, func(from pgx.CollectableRow) (journal.Summary, error) {
		r, err := scanRow(from)
		if r.fault != nil {
			return journal.Summary{Name: r.Name, Status: journal.Status{Active: true, Wake: 1}}, err
		}
		return r.Summary, err
	}, "shard = ANY ($5::smallint[]) AND ", shards)
}

func (s *Store) list(ctx context.Context, q journal.Query, scan pgx.RowToFunc[journal.Summary], condition string, more ...any) ([]journal.Summary, error) {
	if q.Only == journal.Waking {
		q.After = ""
	}
	sql := selectSummaries + "tarski.lineages WHERE name > $1 AND name >= $2 AND name < $3 AND " +
		condition + listings[q.Only] + " LIMIT nullif($4::bigint, 0)"
	return query(ctx, s, scan, sql, append([]any{[]byte(q.After), []byte(q.Prefix), beyond(q.Prefix), max(q.Limit, 0)}, more...)...)
}

// Names implements journal.Shared.
func (s *Store) Names(ctx context.Context, after string, limit int) ([]string, error) {
	const next = " WHERE name > $1 ORDER BY name LIMIT $2)"
	return query(ctx, s, scanName, "("+logNames+") UNION (SELECT name FROM tarski.lineages"+next+
		" UNION (SELECT name FROM tarski.tombstones"+next+" ORDER BY name LIMIT $2", []byte(after), limit)
}

// lookups gathers the calls of Lineage that arrive while one query is out, to make them the next.
// A call never joins a query that has been sent, which could miss a write that the caller has seen.
type lookups struct {
	mu      sync.Mutex
	next    *lookup
	running bool
}

type lookup struct {
	names [][]byte
	done  chan struct{}
	found map[string]journal.Summary
	err   error
}

// Lineage implements journal.Store.
func (s *Store) Lineage(ctx context.Context, name string) (journal.Summary, error) {
	if err := ctx.Err(); err != nil {
		return journal.Summary{}, err
	}
	l := s.ask(name)
	select {
	case <-ctx.Done():
		return journal.Summary{}, ctx.Err()
	case <-l.done:
	}
	if len(l.names) > 1 && diag.Code(l.err) == "store.corrupt" {
		// A damaged row cannot be trusted to say whose it is.
		l = &lookup{names: [][]byte{[]byte(name)}}
		s.lookUp(ctx, l)
	}
	if l.err != nil {
		return journal.Summary{}, l.err
	}
	summary, found := l.found[name]
	if found && summary.Tip.Head == 0 { // the form that tarski.look_up gives a tombstone
		return journal.Summary{Name: name}, &journal.DeletedError{Tombstone: journal.Tombstone{Lineage: name, Time: summary.Status.Time, Actor: summary.Status.Program}}
	}
	summary.Name = name
	return summary, nil
}

func (s *Store) ask(name string) *lookup {
	q := &s.lookups
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &lookup{done: make(chan struct{})}
	}
	q.next.names = append(q.next.names, []byte(name))
	if !q.running {
		q.running = true
		go s.answer()
	}
	return q.next
}

// answer runs lookups until none waits.
func (s *Store) answer() {
	for l := s.lookups.take(); l != nil; l = s.lookups.take() {
		s.lookUp(context.Background(), l)
		close(l.done)
	}
}

func (s *Store) lookUp(ctx context.Context, l *lookup) {
	found, err := query(ctx, s, scanSummary, selectSummaries+"tarski.look_up($1)", l.names)
	l.found, l.err = make(map[string]journal.Summary, len(found)), err
	for _, summary := range found {
		l.found[summary.Name] = summary
	}
}

func (q *lookups) take() *lookup {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.next
	q.next, q.running = nil, l != nil
	return l
}
