package lineage_test

import (
	"testing"

	"github.com/tarski/tarski/internal/lineage"
)

// A snapshot is refused, or holds a state that survives being saved and read again.
func FuzzSnapshot(f *testing.F) {
	r := storedHistory(f)
	f.Add(r.Snapshot())
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		l, err := lineage.FromSnapshot(r.Program(), r.name, snapshot)
		if err == nil && !must(lineage.FromSnapshot(r.Program(), r.name, l.Snapshot())).SameState(l) {
			t.Fatal("the state changed")
		}
	})
}
