package move

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
)

// verify reads the whole copy back, as a node would, and compares it with the source.
func (m *mover) verify(ctx context.Context) error {
	if err := m.verifyLineages(ctx); err != nil {
		return err
	}
	copied := func(yield func(journal.Entry, error) bool) {
		for e, err := range journal.AllEntries(ctx, m.to) {
			if (err != nil || e.Key != postgres.ArrivingKey) && !yield(e, err) {
				return
			}
		}
	}
	err := compare("entries", journal.AllEntries(ctx, m.from), copied, func(a, b journal.Entry) bool {
		m.report.Entries++
		return a.Key == b.Key && bytes.Equal(a.Value, b.Value)
	})
	if err != nil {
		return err
	}
	err = compare("tombstones", journal.AllTombstones(ctx, m.from), journal.AllTombstones(ctx, m.to), func(a, b journal.Tombstone) bool { return a == b })
	if err != nil {
		return err
	}
	return compare("chunks", journal.AllChunks(ctx, m.from), journal.AllChunks(ctx, m.to), func(a, b journal.Chunk) bool {
		m.report.Chunks++
		return a.ID == b.ID && bytes.Equal(a.Data, b.Data)
	})
}

// verifyLineages needs no frame of the source: a chain that ends in the same hash is the same log.
func (m *mover) verifyLineages(ctx context.Context) error {
	chains, ctx := errgroup.WithContext(ctx)
	chains.SetLimit(4)
	all := journal.Query{}
	err := compare("lineages", journal.AllLineages(ctx, m.from, all), journal.AllLineages(ctx, m.to, all), func(a, b journal.Summary) bool {
		m.report.Lineages++
		m.report.Records += a.Tip.Head
		m.report.OpenEffects += a.Status.Open
		chains.Go(func() error {
			for _, err := range journal.Read(ctx, m.to, a) {
				if err != nil {
					return err
				}
			}
			return nil
		})
		return a == b
	})
	if broken := chains.Wait(); broken != nil {
		return broken
	}
	return err
}

// compare requires that two sequences are as long as each other, and the same at each place.
func compare[T any](what string, source, copied iter.Seq2[T, error], same func(a, b T) bool) error {
	differ := diag.New("store.move.differs", "the copy's %s are not those of the source, which is still the store to use", what).
		WithClass(diag.Failed).WithHint("stop whatever else writes to the database, and run the move again")
	next, stop := iter.Pull2(copied)
	defer stop()
	for a, errA := range source {
		b, errB, more := next()
		if err := errors.Join(errA, errB); err != nil {
			return err
		}
		if !more || !same(a, b) {
			return differ
		}
	}
	if _, err, more := next(); err != nil || !more {
		return err
	}
	return differ
}
