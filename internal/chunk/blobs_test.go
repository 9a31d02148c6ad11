package chunk_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/sqlite"
	_ "github.com/tarski/tarski/internal/seededtest"
)

func noise(seed byte, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b
}

// watched notes what a store is given, and fails the write that it is told to.
type watched struct {
	journal.Store
	ids                    []journal.Hash
	stored, largest        int
	writes, failingAtWrite int
}

func (w *watched) fails() bool { w.writes++; return w.writes == w.failingAtWrite }

func (w *watched) PutChunks(ctx context.Context, chunks []journal.Chunk, entries ...journal.Entry) error {
	if w.fails() {
		return journal.Full("no room")
	}
	size := 0
	for _, c := range chunks {
		if size += len(c.Data); !slices.Contains(w.ids, c.ID) {
			w.ids, w.stored = append(w.ids, c.ID), w.stored+len(c.Data)
		}
	}
	w.largest = max(w.largest, size)
	return w.Store.PutChunks(ctx, chunks, entries...)
}

func (w *watched) Put(ctx context.Context, key string, value []byte) error {
	if w.fails() {
		return journal.Full("no room")
	}
	return w.Store.Put(ctx, key, value)
}

type reporter interface {
	diagtest.T
	Fatal(args ...any)
	Context() context.Context
}

var must = diagtest.Must

func put(t reporter, store journal.Store, content []byte) blob.Ref {
	info, err := chunk.NewBlobs(store).Put(t.Context(), bytes.NewReader(content))
	must(t, err)
	if info.Ref != sha256.Sum256(content) || info.Size != int64(len(content)) {
		t.Fatal("the wrong ref or size: ", info)
	}
	return info.Ref
}

func get(t reporter, store journal.Store, ref blob.Ref) ([]byte, error) {
	content, _, err := chunk.NewBlobs(store).Open(t.Context(), ref)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}

func holds(t reporter, store journal.Store, content []byte) {
	got, err := get(t, store, sha256.Sum256(content))
	if must(t, err); !bytes.Equal(got, content) {
		t.Fatal("the content differs")
	}
}

func TestAnyContentComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := noise(rapid.Byte().Draw(t, "seed"), rapid.IntRange(0, 40_000).Draw(t, "size"))
		content, store := bytes.Repeat(unit, rapid.IntRange(1, 20).Draw(t, "repeats")), memory.New()
		put(t, store, content)
		holds(t, store, content)
	})
}

func TestBlobsOutliveTheProcess(t *testing.T) {
	path, contents := filepath.Join(t.TempDir(), "store.db"), [][]byte{nil, {0}, noise(1, 10<<20), make([]byte, 12<<20)}
	for _, step := range []func(journal.Store, []byte){func(s journal.Store, c []byte) { put(t, s, c) }, func(s journal.Store, c []byte) { holds(t, s, c) }} {
		store, err := sqlite.Open(t.Context(), path, sqlite.Options{})
		must(t, err)
		for _, content := range contents {
			step(store, content)
		}
		must(t, store.Close())
	}
}

func TestAnEditCostsLittleAndNoTransactionIsLarge(t *testing.T) {
	store, content := &watched{Store: memory.New()}, noise(2, 12<<20)
	put(t, store, content)
	first := store.stored
	edited := slices.Concat([]byte("a new start"), content[:11<<20], []byte("a new middle"), content[11<<20:])
	put(t, store, edited)
	holds(t, store, edited)
	if added := store.stored - first; added > 512<<10 || store.largest > 3<<19 {
		t.Errorf("the edit added %d bytes, and the largest transaction had %d", added, store.largest)
	}
}

func TestAnUploadThatIsCutShortMakesNoBlob(t *testing.T) {
	for _, size := range []int{0, 100, 512 << 10, 3 << 19} {
		store := memory.New()
		_, err := chunk.NewBlobs(store).Put(t.Context(), io.MultiReader(bytes.NewReader(noise(3, size)), iotest.ErrReader(io.ErrUnexpectedEOF)))
		if keys, _ := store.Keys(t.Context(), ""); !errors.Is(err, io.ErrUnexpectedEOF) || len(keys) > 0 {
			t.Errorf("after %d bytes: got %v and the keys %q", size, err, keys)
		}
	}
}

func TestAFailedWriteMakesNoBlob(t *testing.T) {
	content := noise(4, 5<<19)
	for n := 1; n <= 3; n++ {
		store := &watched{Store: memory.New(), failingAtWrite: n}
		_, err := chunk.NewBlobs(store).Put(t.Context(), bytes.NewReader(content))
		if _, missing := get(t, store, sha256.Sum256(content)); diag.Code(err) != "store.full" || diag.Code(missing) != blob.CodeMissing {
			t.Errorf("write %d: got %v, then %v", n, err, missing)
		}
	}
}

func TestDamageIsNeverHandedOutAndAPutMendsIt(t *testing.T) {
	store, content := &watched{Store: memory.New()}, noise(5, 150_000)
	ref := put(t, store, content)
	for _, id := range store.ids {
		data, err := store.Chunk(t.Context(), id)
		must(t, err)
		data[len(data)/2] ^= 1
		must(t, store.Store.PutChunks(t.Context(), []journal.Chunk{{ID: id, Data: data}}))
		if got, err := get(t, store, ref); diag.Code(err) != "store.corrupt" || len(got) == len(content) || !bytes.HasPrefix(content, got) {
			t.Fatalf("chunk %x: got %d bytes and %v", id, len(got), err)
		}
		put(t, store, content)
		holds(t, store, content)
	}
}

func TestOnlyAWholeBlobHasARef(t *testing.T) {
	store := &watched{Store: memory.New()}
	put(t, store, noise(6, 50_000))
	for _, id := range store.ids {
		if _, err := get(t, store, blob.Ref(id)); diag.Code(err) != blob.CodeMissing {
			t.Fatalf("chunk %x: got %v", id, err)
		}
	}
}
