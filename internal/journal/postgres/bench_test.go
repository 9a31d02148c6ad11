package postgres_test

import (
	"fmt"
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// BenchmarkFencedCommit times the store's and the server's work, without a sync. Each lineage gets
// two frames, as for one effect: the first makes it busy, and the second idle.
func BenchmarkFencedCommit(b *testing.B) {
	for _, size := range []int{1, 32, 256} {
		b.Run(fmt.Sprint(size, " lineages"), func(b *testing.B) {
			s, data, commits := open(b, pgtest.URL(b)), make([]byte, 600), 0
			writes, leases := make([]journal.Write, size), make([]journal.Lease, size)
			for ; b.Loop(); commits++ {
				for i := range writes {
					at, status := writes[i].Summary(), journal.Status{Time: int64(commits)}
					if commits%2 == 0 {
						at, status = journal.Summary{Name: fmt.Sprint("order-", commits*size+i)}, journal.Status{Active: true, Open: 1}
					}
					writes[i], leases[i].Shard = storetest.Next(at, data, status), journal.ShardOf(at.Name)
				}
				must(b, s.AppendUnder(b.Context(), writes, leases))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(commits*size), "µs/frame")
		})
	}
}

func BenchmarkLoadAShortLineage(b *testing.B) {
	s := open(b, pgtest.URL(b))
	must(b, s.Append(b.Context(), start("a")))
	for b.Loop() {
		at, err := s.Lineage(b.Context(), "a")
		must(b, err)
		_, err = storetest.ReadAll(b.Context(), s, at)
		must(b, err)
	}
}
