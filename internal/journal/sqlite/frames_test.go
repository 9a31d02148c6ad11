package sqlite_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

func TestALongLineageIsReadFromAnyHeadHoweverItLiesAmongOthers(t *testing.T) {
	t.Parallel()
	store, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"), sqlite.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	const commits, heads = 120, 100
	tips := map[string]journal.Tip{}
	for commit := range commits {
		// There are bursts of others between some of its frames, and none between the rest.
		names := []string{"long"}
		for other := range []int{0, 40, 40, 700, 0, 40}[commit/4%6] {
			names = append(names, fmt.Sprint("other", other))
		}
		var writes []journal.Write
		for _, name := range names {
			frame := journal.Seal(name, tips[name], tips[name].Head+heads, []byte("data"))
			writes, tips[name] = append(writes, journal.Write{Lineage: name, Prev: tips[name], Frame: frame}), frame.Tip()
		}
		if err := store.Append(t.Context(), writes); err != nil {
			t.Fatal(err)
		}
	}
	s := journal.Summary{Name: "long", Tip: tips["long"]}
	for after := uint64(0); after < s.Tip.Head; after += 3 * heads / 2 {
		at := after / heads * heads
		for f, err := range journal.ReadAfter(t.Context(), store, s, after) {
			if err != nil || f.First != at+1 {
				t.Fatalf("after head %d, head %d came after %d: %v", after, f.First, at, err)
			}
			at = f.Last
		}
		if at != s.Tip.Head {
			t.Fatalf("after head %d, reading ended at %d", after, at)
		}
	}
}
