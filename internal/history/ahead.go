package history

import (
	"context"
	"iter"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/record"
)

// recordsAhead is Records for a consumer that takes them all. A long log is read and decoded on
// another core while it works.
func (h *History) recordsAhead(ctx context.Context, s journal.Summary, after uint64) iter.Seq2[*record.Record, error] {
	if s.Tip.Head == 0 { // many lineages are new, and setting up to read nothing shows
		return func(func(*record.Record, error) bool) {}
	}
	records := h.Records(ctx, s, after)
	if s.Tip.Head-after < ShortLog/4 {
		return records
	}
	return func(yield func(*record.Record, error) bool) {
		var failure error
		batches, stopped := make(chan []*record.Record, 32), make(chan struct{})
		go func() {
			defer close(batches)
			failure = inBatches(records, batches, stopped)
		}()
		for batch := range batches {
			for _, r := range batch {
				if !yield(r, nil) {
					close(stopped)
					for range batches { // the reader must be done with the store
					}
					return
				}
			}
		}
		if failure != nil {
			yield(nil, failure)
		}
	}
}

func inBatches(records iter.Seq2[*record.Record, error], batches chan<- []*record.Record, stopped <-chan struct{}) error {
	const most, mostBytes = 256, 256 << 10
	var batch []*record.Record
	defer func() { batches <- batch }()
	size := 0
	for r, err := range records {
		if err != nil {
			return err
		}
		if batch, size = append(batch, r), size+r.Bulk(); len(batch) < most && size < mostBytes {
			continue
		}
		select {
		case batches <- batch:
			batch, size = make([]*record.Record, 0, most), 0
		case <-stopped:
			return nil
		}
	}
	return nil
}
