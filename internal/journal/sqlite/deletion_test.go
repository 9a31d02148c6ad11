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

// Deleting some rows moves others between pages, which leaves stray copies that only a VACUUM reaches.
func TestDeletedBytesLeaveTheFilesWhichShrink(t *testing.T) {
	t.Parallel()
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	s, err := sqlite.Open(ctx, path, sqlite.Options{})
	must(t, err)
	defer s.Close()
	random, tips := rand.New(rand.NewPCG(1, 2)), make([]journal.Summary, 2000)
	for range 4 {
		var writes []journal.Write
		for i := range tips {
			tips[i].Name = fmt.Sprint(i)
			w := storetest.Next(tips[i], bytes.Repeat(fmt.Appendf(nil, "canary-%d.", i), 1+random.IntN(40)), journal.Status{})
			writes, tips[i] = append(writes, w), w.Summary()
		}
		must(t, s.Append(ctx, writes))
	}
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
	}
	if after := len(files()); after > before/5 {
		t.Errorf("the files went from %d to %d bytes", before, after)
	}
	strays := func() int {
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(`canary-(\d+)\.`).FindAllSubmatch(files(), -1) {
			found[string(match[1])] = true
		}
		return len(found) - len(tips)
	}
	t.Logf("of 1900 deleted lineages, %d have left bytes behind", strays())
	must(t, s.Exec("VACUUM"))
	if left := strays(); left != 0 {
		t.Errorf("%d deleted lineages have left bytes behind", left)
	}
	must(t, s.Close())
	s, err = sqlite.Open(ctx, path, sqlite.Options{})
	must(t, err)
	defer s.Close()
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
