package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"hash/maphash"
	"sync"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

const (
	// missesBeforeLoading keeps a short command from reading every name to look for one or two.
	missesBeforeLoading = 64
	// With 16 bits for each name, a layer mistakes about one new name in 200 for a known one.
	namesPerWord = 4
	firstLayer   = 1 << 14
)

// names is a Bloom filter of the lineages in the store, so that a new one is known to be new without
// a query. It can be, because no other process writes. It grows by adding ever larger layers.
type names struct {
	seed maphash.Seed
	// wanted is closed once enough queries have found nothing to make loading worth while.
	wanted chan struct{}

	mu     sync.RWMutex
	layers [][]uint64
	room   int
	misses int
	// loaded means that every name has been added. Until then the filter rules nothing out.
	loaded bool
	// lost has the fault for each name that a check has found the index to lack, and under "" for any that it may.
	lost map[string]error
}

func (n *names) init() { n.seed, n.wanted = maphash.MakeSeed(), make(chan struct{}) }

// spot returns the bits that stand for name, and a number that picks their word in each layer.
func (n *names) spot(name string) (bits, word uint64) {
	h := maphash.String(n.seed, name)
	for range 5 {
		bits |= 1 << (h % 64)
		h /= 64
	}
	return bits, h
}

func (n *names) add(names ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range names {
		if n.room == 0 {
			words := firstLayer << (2 * len(n.layers))
			n.layers, n.room = append(n.layers, make([]uint64, words)), words*namesPerWord
		}
		layer := n.layers[len(n.layers)-1]
		bits, word := n.spot(name)
		layer[word%uint64(len(layer))] |= bits
		n.room--
	}
}

// absent reports whether it is certain that no lineage has this name.
func (n *names) absent(name string) bool {
	bits, word := n.spot(name)
	n.mu.RLock()
	defer n.mu.RUnlock()
	for _, layer := range n.layers {
		if layer[word%uint64(len(layer))]&bits == bits {
			return false
		}
	}
	return n.loaded && n.lost == nil
}

// lose keeps a name from being taken for new.
func (n *names) lose(d journal.Damage) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.lost == nil {
		n.lost = map[string]error{}
	}
	n.lost[d.Lineage] = d.Err
}

// doubt fails if a name that is not in the index may have been.
func (n *names) doubt(name string) error {
	n.mu.RLock()
	defer n.mu.RUnlock()
	if fault := cmp.Or(n.lost[name], n.lost[""]); fault != nil {
		return journal.Corrupt("%s", diag.From(fault).Message) // a copy, as callers add to it
	}
	return nil
}

// missed counts a query that a loaded filter would probably have saved.
func (n *names) missed() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.misses++; n.misses == missesBeforeLoading {
		close(n.wanted)
	}
}

// loadNames adds the indexed and the deleted lineages to the filter once it is wanted. All others were added as they came.
// If it fails, the filter stays unused, and the queries that it would have saved report the fault.
func (s *Store) loadNames(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-s.names.wanted:
	}
	var sums summer
	indexed := func(rows *sql.Rows) (string, error) {
		var r indexRow
		err := r.scan(rows, &sums)
		return r.name, err
	}
	deleted := func(rows *sql.Rows) (string, error) {
		t, err := scanTombstone(rows, &sums)
		return t.Lineage, err
	}
	// In this order, so that a lineage that is deleted meanwhile is not missed.
	if s.names.load(ctx, s.readers.names, indexed) && s.names.load(ctx, s.readers.tombstones, deleted) {
		s.names.mu.Lock()
		defer s.names.mu.Unlock()
		s.names.loaded = true
	}
}

// load adds what a query for the names after a given one selects, and reports whether it got through them.
func (n *names) load(ctx context.Context, query *sql.Stmt, read func(*sql.Rows) (string, error)) bool {
	const pageLength = 2048
	last := ""
	for page := make([]string, 0, pageLength); ; page = page[:0] {
		err := each(query, []any{last}, func(rows *sql.Rows) (_ bool, err error) {
			last, err = read(rows)
			page = append(page, last)
			return len(page) < pageLength, err
		})
		if err != nil || ctx.Err() != nil {
			return false
		}
		if n.add(page...); len(page) < pageLength {
			return true
		}
	}
}
