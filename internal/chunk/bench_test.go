package chunk_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

func BenchmarkACommitBesideUploads(b *testing.B) {
	for _, uploads := range []int{0, 1, 4} {
		b.Run(fmt.Sprint(uploads), func(b *testing.B) {
			store, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "store.db"), sqlite.Options{})
			must(b, err)
			ctx, stop := context.WithCancel(b.Context())
			var uploading sync.WaitGroup
			blobs := chunk.NewBlobs(store)
			for i := range uploads {
				uploading.Go(func() { _, _ = blobs.Put(ctx, rand.NewChaCha8([32]byte{byte(i)})) })
			}
			committer := journal.NewCommitter(store, true)
			log := committer.Log(journal.Summary{Name: "main"})
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				must(b, log.Append([]byte("a record"), uint64(len(took)+1), journal.Status{}).Wait())
				took = append(took, time.Since(began))
			}
			stop()
			uploading.Wait()
			must(b, store.Close())
			slices.Sort(took)
			b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "max-ms")
		})
	}
}
