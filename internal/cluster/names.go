package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/tarski/tarski/internal/journal"
)

const (
	// A page of names costs about as much as the look-ups that pay for it.
	missesPerPage = 8
	namesPerPage  = 256

	firstLayer = 1 << 15
	// mistaken is how often a layer takes a new name for a known one, which costs a look-up.
	mistaken = 0.005
)

// names spares a new lineage its look-up. Nobody else starts one in a member's shard, so once
// the store has been read during a tenure, the member knows every name that the shard has.
type names struct {
	mu sync.Mutex
	// layers are Bloom filters, each four times the last, and room is what the last can still take.
	layers []*bloom.BloomFilter
	room   int

	// reading is held while a page is read, and guards the rest.
	reading sync.Mutex
	misses  int
	// The names up to after have been read, all within these tenures.
	after  string
	during []*Tenure
}

func (n *names) has(name string) bool {
	return slices.ContainsFunc(n.layers, func(layer *bloom.BloomFilter) bool { return layer.TestString(name) })
}

// Know tells the member of a name that may come to be used.
func (m *Member) Know(name string) {
	n := &m.names
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.has(name) {
		return
	}
	if n.room == 0 {
		n.room = firstLayer << (2 * len(n.layers))
		n.layers = append(n.layers, bloom.NewWithEstimates(uint(n.room), mistaken))
	}
	n.layers[len(n.layers)-1].AddString(name)
	n.room--
}

func (m *Member) mayKnow(name string) bool {
	m.names.mu.Lock()
	defer m.names.mu.Unlock()
	return m.names.has(name)
}

// Lineage is for a lineage that is about to be written. If it is wrongly taken for new, as a copy
// that the member was not told of is, that write is a conflict.
func (f fenced) Lineage(ctx context.Context, name string) (journal.Summary, error) {
	t := f.member.Tenure(name)
	if t.named.Load() && !f.member.mayKnow(name) {
		return journal.Summary{Name: name}, nil
	}
	s, err := f.Shared.Lineage(ctx, name)
	if err == nil && s.Tip.Head == 0 && !t.named.Load() {
		f.member.readNames(ctx)
	}
	return s, err
}

// readNames follows a look-up that found nothing, and now and then reads on.
func (m *Member) readNames(ctx context.Context) {
	n := &m.names
	if !n.reading.TryLock() {
		return
	}
	defer n.reading.Unlock()
	if n.misses++; n.misses%missesPerPage != 0 {
		return
	}
	if n.after == "" {
		n.during = m.Tenures()
	}
	page, err := m.Store.Names(ctx, n.after, namesPerPage)
	if err != nil {
		return // the look-ups go on, and so this is tried again
	}
	for _, name := range page {
		m.Know(name)
		n.after = name
	}
	if len(page) < namesPerPage {
		for _, t := range n.during {
			t.named.Store(true)
		}
		n.after, n.during = "", nil
	}
}
