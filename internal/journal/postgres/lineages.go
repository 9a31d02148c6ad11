package postgres

import (
	"context"
	"math"
	"sync"

	"github.com/jackc/pgx/v5"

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

const selectSummaries = "SELECT name, head, hash, wake, time, open, flags, program FROM "

// Lineages implements journal.Store.
func (s *Store) Lineages(ctx context.Context, q journal.Query) ([]journal.Summary, error) {
	return s.list(ctx, q, "")
}

// LineagesIn implements journal.Shared.
func (s *Store) LineagesIn(ctx context.Context, q journal.Query, shards []int) ([]journal.Summary, error) {
	return s.list(ctx, q, "shard = ANY ($5::smallint[]) AND ", shards)
}

func (s *Store) list(ctx context.Context, q journal.Query, condition string, more ...any) ([]journal.Summary, error) {
	if q.Only == journal.Waking {
		q.After = ""
	}
	sql := selectSummaries + "tarski.lineages WHERE name > $1 AND name >= $2 AND name < $3 AND " +
		condition + listings[q.Only] + " LIMIT nullif($4::bigint, 0)"
	return query(ctx, s, scanSummary, sql, append([]any{[]byte(q.After), []byte(q.Prefix), beyond(q.Prefix), max(q.Limit, 0)}, more...)...)
}

func scanSummary(row pgx.CollectableRow) (s journal.Summary, err error) {
	var (
		name, hash, program []byte
		head, open, flags   int64
	)
	if err := row.Scan(&name, &head, &hash, &s.Status.Wake, &s.Status.Time, &open, &flags, &program); err != nil {
		return s, err
	}
	s.Name, s.Tip.Head = string(name), uint64(head)
	copy(s.Tip.Hash[:], hash)
	s.Status.Open, s.Status.Program = int(open), string(program)
	s.Status.SetFlags(flags)
	return s, nil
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

// outrun is the head -1, with which tarski.look_up says that a name has frames that no summary accounts for.
const outrun = math.MaxUint64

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
	if l.err != nil {
		return journal.Summary{}, l.err
	}
	summary, found := l.found[name]
	if summary.Tip.Head == outrun {
		return journal.Summary{}, s.explain(ctx, journal.Corrupt("lineage %q: its summary is missing, or ends before its log does", name))
	}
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
		found, err := query(context.Background(), s, scanSummary, selectSummaries+"tarski.look_up($1)", l.names)
		l.found, l.err = make(map[string]journal.Summary, len(found)), err
		for _, summary := range found {
			if l.found[summary.Name].Tip.Head != outrun {
				l.found[summary.Name] = summary
			}
		}
		close(l.done)
	}
}

func (q *lookups) take() *lookup {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.next
	q.next, q.running = nil, l != nil
	return l
}
