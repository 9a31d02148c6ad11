package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

var _ journal.Checker = (*Store)(nil)

// checkStep is how many lineages one step of a check covers.
const checkStep = 1024

// logNames selects the next names that have frames, with one descent of the index for each.
const logNames = `
	WITH RECURSIVE logs (name) AS (
		(SELECT lineage FROM tarski.frames WHERE lineage > $1 ORDER BY lineage LIMIT 1) UNION ALL
		SELECT (SELECT lineage FROM tarski.frames WHERE lineage > name ORDER BY lineage LIMIT 1) FROM logs WHERE name IS NOT NULL
	) SELECT name FROM logs WHERE name IS NOT NULL LIMIT $2`

// partialIndexes has, for each, a condition that only the table can answer, and the same as its listing puts it.
var partialIndexes = [...]struct{ inTable, inIndex string }{
	{"(flags & 3) + 0 <> 0", "flags & 3 <> 0 ORDER BY name"},
	{"(flags & 4) + 0 <> 0", listings[journal.Attention]},
	{"wake + 0 <> 0", listings[journal.Waking]},
}

// Check implements journal.Checker.
func (s *Store) Check(ctx context.Context, rest func(), found func(journal.Damage)) error {
	for after, more := []byte{}, true; more; rest() {
		var err error
		if after, more, err = s.checkSummaries(ctx, after, found); err != nil {
			return err
		}
	}
	for _, index := range partialIndexes {
		const names = "SELECT name FROM tarski.lineages WHERE "
		unlisted, err := query(ctx, s, scanName, names+index.inTable+" EXCEPT ("+names+index.inIndex+")")
		if err != nil {
			return err
		}
		for _, name := range unlisted {
			found(journal.Damage{Lineage: name, Err: journal.Corrupt("lineage %q: an index of work lacks it", name).WithHint("run REINDEX TABLE tarski.lineages")})
		}
		rest()
	}
	for _, err := range journal.AllTombstones(ctx, s) {
		if diag.Code(err) == "store.corrupt" {
			found(journal.Damage{Err: err})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkSummaries looks up the next lineages that have logs, and returns the last of them.
func (s *Store) checkSummaries(ctx context.Context, after []byte, found func(journal.Damage)) (last []byte, more bool, err error) {
	names, err := query(ctx, s, pgx.RowTo[[]byte], logNames, after, checkStep)
	if err != nil || len(names) == 0 {
		return nil, false, err
	}
	rows, err := query(ctx, s, scanRow, selectSummaries+"tarski.look_up($1)", names)
	told := map[string]bool{}
	for _, r := range rows {
		if r.fault != nil && !told[r.Name] {
			told[r.Name] = true
			s.suspects.add(r.Name)
			found(journal.Damage{Lineage: r.Name, Err: r.fault})
		}
	}
	return names[len(names)-1], len(names) == checkStep, err
}

// suspects are the lineages whose summaries a check has found damaged. A listing might pass them over.
type suspects struct {
	mu    sync.Mutex
	names map[string]bool
	// begun is whether the first step of a check has been made.
	begun bool
}

func (u *suspects) add(name string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.names == nil {
		u.names = map[string]bool{}
	}
	u.names[name] = true
}

func (u *suspects) known() (names []string, begun bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Sorted(maps.Keys(u.names)), u.begun
}

// knownDamage fails if a suspect with a prefix is still damaged. Its first call makes one step of a
// check, which for a small store is all of it.
func (s *Store) knownDamage(ctx context.Context, prefix string) error {
	if _, begun := s.suspects.known(); !begun {
		if _, _, err := s.checkSummaries(ctx, []byte{}, func(journal.Damage) {}); err != nil {
			return err
		}
		s.suspects.mu.Lock()
		s.suspects.begun = true
		s.suspects.mu.Unlock()
	}
	names, _ := s.suspects.known()
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if _, err := s.Lineage(ctx, name); err != nil && !journal.IsDeleted(err) {
			return err
		}
	}
	return nil
}
