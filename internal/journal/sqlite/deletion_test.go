package sqlite_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// Deleting some rows moves others between pages, which must leave no copies of them behind.
func TestDeletedBytesLeaveTheFilesWhichShrink(t *testing.T) {
	t.Parallel()
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	s, err := sqlite.Open(ctx, path, sqlite.Options{})
	must(t, err)
	defer s.Close()
	// As the first release wrote.
	must(t, s.Exec("PRAGMA secure_delete=OFF"))
	random, tips := rand.New(rand.NewPCG(1, 2)), make([]journal.Summary, 2000)
	// So that the rows lie on both sides of a pointer map.
	must(t, s.Put(ctx, "ballast", make([]byte, 12<<20)))
	for range 4 {
		var writes []journal.Write
		for i := range tips {
			tips[i].Name = fmt.Sprint(i)
			w := storetest.Next(tips[i], bytes.Repeat(fmt.Appendf(nil, "canary-%d.", i), 1+random.IntN(40)), journal.Status{})
			writes, tips[i] = append(writes, w), w.Summary()
		}
		must(t, s.Append(ctx, writes))
	}
	must(t, s.Exec("PRAGMA secure_delete=ON"))
	files := func() []byte {
		must(t, s.Reclaim(ctx))
		file, _ := os.ReadFile(path)
		wal, _ := os.ReadFile(path + "-wal")
		return append(file, wal...)
	}
	before := len(files())
	random.Shuffle(len(tips), func(i, j int) { tips[i], tips[j] = tips[j], tips[i] })
	for _, count := range []int{1300, 300, 300} {
		var deletions []journal.Deletion
		for _, at := range tips[:count] {
			deletions = append(deletions, storetest.Removal(at))
		}
		must(t, s.Delete(ctx, deletions))
		tips = tips[count:]
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(`canary-(\d+)\.`).FindAllSubmatch(files(), -1) {
			found[string(match[1])] = true
		}
		if len(found) != len(tips) {
			t.Errorf("%d lineages are left, and the files have bytes of %d", len(tips), len(found))
		}
	}
	if verdict, err := s.Pragma("integrity_check"); verdict != "ok" {
		t.Fatal(verdict, err)
	}
	must(t, s.Remove(ctx, "ballast"))
	if after := len(files()); after > before/20 {
		t.Errorf("the files went from %d to %d bytes", before, after)
	}
	for _, at := range tips {
		_, err := storetest.ReadAll(ctx, s, at)
		must(t, err)
	}
}

func TestALongLineageIsRemovedInStepsEvenAcrossARestart(t *testing.T) {
	t.Parallel()
	ctx, path, at := t.Context(), filepath.Join(t.TempDir(), "store.db"), journal.Summary{Name: "long"}
	s, err := sqlite.Open(ctx, path, sqlite.Options{})
	must(t, err)
	for range 10 {
		w := storetest.Next(at, bytes.Repeat([]byte("a canary"), 1<<17), journal.Status{})
		must(t, s.Append(ctx, []journal.Write{w}))
		at = w.Summary()
	}
	must(t, s.Delete(ctx, []journal.Deletion{storetest.Removal(at)}))
	for _, left := range []bool{true, false} {
		must(t, s.Close())
		if file, _ := os.ReadFile(path); bytes.Contains(file, []byte("a canary")) != left {
			t.Errorf("frames are left: %v, want %v", !left, left)
		}
		s, err = sqlite.Open(ctx, path, sqlite.Options{})
		must(t, err)
		must(t, s.Reclaim(ctx))
	}
	must(t, s.Close())
}
