package history_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/value"
)

const (
	labelKey = "snapshot/main/0"
	partKey  = "snapshot/main/1"
)

// lengthen makes "main" long enough for a snapshot, with a hundred orders that ask for nothing.
func (s *shop) lengthen(cents int) {
	batch := make([]lineage.Observation, history.ShortLog)
	for n := range batch {
		batch[n] = asked("order-"+strconv.Itoa(n%100), cents)
		batch[n].ID = ""
	}
	must(s.Append(s.ctx, "main", "till", batch))
}

func (s *shop) snapshotKeys() []string { return must(s.store.Keys(s.ctx, "snapshot/")) }

func (s *shop) tip() journal.Summary { return must(s.store.Lineage(s.ctx, "main")) }

// reading loads "main" as a node would, and returns the head of the snapshot that it used, with the facts.
func (s *shop) reading(edits ...string) (from uint64, facts string) {
	p := lineage.Prepare(must(app.Load(s.files(edits...))))
	l, from, err := history.New(s.store, p).Load(s.ctx, s.tip(), p)
	s.check(err)
	relation := must(p.Relation("asked"))
	return from, fmt.Sprint(l.Head(), slices.Collect(l.Facts(relation).Sorted(relation, nil)))
}

func TestASnapshotIsUsedOnlyIfAllIsWellWithIt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.ask("short", "a", 1)
	s.lengthen(0)
	s.deploy()
	head := s.tip().Tip.Head
	s.ask("main", "late", 5)
	s.deploy()
	if keys := s.snapshotKeys(); !slices.Equal(keys, []string{labelKey, partKey}) {
		t.Fatal(keys)
	}
	from, want := s.reading()
	if replayed := must(s.Replay(s.ctx, "main"))[0]; from != head || !replayed.OK || replayed.Snapshot != head {
		t.Fatalf("loaded from head %d, and not %d: %+v", from, head, replayed)
	}
	if from, got := s.reading("cents > 0", "cents > 1"); from != 0 || got != want {
		t.Errorf("another program started from head %d, or has other facts", from)
	}
	replace := func(old, with string) func([]byte) []byte {
		return func(b []byte) []byte { return bytes.Replace(b, []byte(old), []byte(with), 1) }
	}
	for name, damage := range map[string]struct {
		key    string
		change func([]byte) []byte
	}{
		"a changed byte":   {partKey, replace("order-7", "order-X")},
		"a truncated part": {partKey, func(b []byte) []byte { return b[:len(b)/2] }},
		"a broken label":   {labelKey, replace("{", "[")},
		"another format":   {labelKey, replace(`"Format":"`, `"Format":"9`)},
		"a wild size":      {labelKey, replace(`"Size":`, `"Size":99999999999`)},
	} {
		sound := must(s.store.Get(s.ctx, damage.key))
		s.check(s.store.Put(s.ctx, damage.key, damage.change(sound)))
		if from, got := s.reading(); from != 0 || got != want {
			t.Errorf("with %s it started from head %d, or has other facts", name, from)
		}
		s.check(s.store.Put(s.ctx, damage.key, sound))
	}

	// A log that was restored and went another way may reach the same head.
	other := newShop(t, "URL", s.url)
	other.lengthen(-1)
	_, want = other.reading("URL", s.url)
	for _, key := range s.snapshotKeys() {
		s.check(other.store.Put(s.ctx, key, must(s.store.Get(s.ctx, key))))
	}
	if from, got := other.reading("URL", s.url); other.tip().Tip.Head != head || from != 0 || got != want {
		t.Errorf("another log started from head %d, or has other facts", from)
	}
}

func TestOnlyAWriteLeavesASnapshotAndItTakesThePlaceOfTheLast(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.lengthen(0)
	s.deploy()
	if must(s.DropSnapshots(s.ctx, "mai")) != 0 || must(s.DropSnapshots(s.ctx, "")) != 1 {
		t.Error("the wrong snapshots were dropped")
	}
	must(s.Facts(s.ctx, node.FactsQuery{Lineage: "main", Relation: "asked"}, func([]value.Column, value.Row) {}))
	if s.deploy(); len(s.snapshotKeys()) > 0 {
		t.Fatal("a look left a snapshot")
	}
	s.check(s.store.Put(s.ctx, "snapshot/main/2", []byte("the end of a larger one")))
	s.ask("main", "late", 0)
	s.deploy()
	if from, _ := s.reading(); from != s.tip().Tip.Head || len(s.snapshotKeys()) != 2 {
		t.Errorf("from head %d, with %v", from, s.snapshotKeys())
	}
}

func TestReplayFindsASnapshotThatIsNotWhatTheLogGives(t *testing.T) {
	t.Parallel()
	s, other := newShop(t), newShop(t)
	s.lengthen(0)
	other.lengthen(-1)
	p := lineage.Prepare(must(app.Load(s.files())))
	wrong, _, err := history.New(other.store, p).Load(s.ctx, other.tip(), p)
	s.check(err)
	s.check(history.New(s.store, p).Keep(s.ctx, s.tip(), history.Capture(wrong)))
	if replayed := must(s.Replay(s.ctx, "main"))[0]; replayed.OK || replayed.Code != "replay.snapshot.diverged" || replayed.Head != wrong.Head() {
		t.Errorf("%+v", replayed)
	}
}

// counted is a store that counts the frames whose data is read.
type counted struct {
	journal.Store
	frames int
}

func (c *counted) Frames(ctx context.Context, s journal.Summary, after uint64) iter.Seq2[journal.Frame, error] {
	return func(yield func(journal.Frame, error) bool) {
		for f, err := range c.Store.Frames(ctx, s, after) {
			if c.frames += min(1, len(f.Data)); !yield(f, err) {
				return
			}
		}
	}
}

func TestSpansCostOnlyTheirOwnFrames(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for n := range 20 {
		s.ask("main", strconv.Itoa(n), 0)
	}
	store := &counted{Store: s.store}
	var heads []uint64
	for r, err := range history.New(store, lineage.Prepare(s.App())).Within(s.ctx, s.tip(), []lineage.Span{{First: 5, Last: 6}, {First: 17, Last: 17}}) {
		heads = append(heads, must(r, err).Head)
	}
	if !slices.Equal(heads, []uint64{5, 6, 17}) || store.frames != 3 {
		t.Errorf("heads %v from %d frames", heads, store.frames)
	}
}

func TestASensitiveLineagesSnapshotIsSealed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.check(s.Close())
	p := lineage.Prepare(must(app.Load(s.files(`key = ["order"]`, `sensitive = ["order"]`))))
	s.store = memory.New()
	key := seal.Source{File: filepath.Join(t.TempDir(), "key")}
	s.Node = must(node.Open(s.ctx, node.Config{App: p.App, Store: unclosed{s.store}, Key: key}))
	s.lengthen(0)
	s.check(s.Close())
	if part := must(s.store.Get(s.ctx, partKey)); len(part) == 0 || bytes.Contains(part, []byte("order-")) {
		t.Fatalf("the snapshot is missing or in the clear: %.80q", part)
	}
	h := history.New(s.store, p)
	_, _, err := h.Load(s.ctx, s.tip(), p)
	s.refused(err, "key.missing")
	h.Key = must(seal.Open(s.ctx, s.store, key))
	if l, from, err := h.Load(s.ctx, s.tip(), p); err != nil || from != s.tip().Tip.Head || l.Class() != classify.Sensitive {
		t.Errorf("from head %d: %v", from, err)
	}
}

type unclosed struct{ journal.Store }

func (unclosed) Close() error { return nil }

func TestARunningNodeTakesASnapshotWhileAppendsGoOn(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := &shop{T: t, ctx: t.Context(), store: memory.New(), url: "http://127.0.0.1:1"}
		s.Node = must(node.Open(s.ctx, node.Config{App: must(app.Load(s.files())), Store: s.store}))
		defer s.Close()
		s.lengthen(0)
		var callers sync.WaitGroup
		for caller := range 4 {
			callers.Go(func() {
				for n := range 60 {
					time.Sleep(time.Second)
					s.ask("main", fmt.Sprint(caller, "-", n), 0)
				}
			})
		}
		callers.Wait()
		from, got := s.reading()
		must(s.DropSnapshots(s.ctx, "main"))
		if _, want := s.reading(); from <= history.ShortLog || from >= s.tip().Tip.Head || got != want {
			t.Errorf("it started from head %d of %d, or has other facts", from, s.tip().Tip.Head)
		}
	})
}
