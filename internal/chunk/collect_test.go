package chunk_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
)

// collect runs a collection with no large records, and calls during once the pins and blobs have been read.
func collect(t *testing.T, store journal.Store, now time.Time, during func()) int {
	t.Helper()
	removed, err := chunk.Collect(t.Context(), store, now, func(func(chunk.Tree, error) bool) { during() })
	if err != nil {
		t.Fatal(err)
	}
	return removed
}

// stalledUpload returns once some of content is stored. finish sends the rest.
func stalledUpload(t *testing.T, blobs *chunk.Blobs, content []byte) (finish func() (blob.Info, error)) {
	from, to := io.Pipe()
	var info blob.Info
	done := make(chan error)
	go func() {
		var err error
		info, err = blobs.Put(t.Context(), from)
		done <- err
	}()
	_, _ = to.Write(content[:len(content)-100])
	return func() (blob.Info, error) {
		_, _ = to.Write(content[len(content)-100:])
		_ = to.Close()
		err := <-done
		return info, err
	}
}

func requireBlob(t *testing.T, blobs *chunk.Blobs, ref blob.Ref, want []byte) {
	t.Helper()
	content, _, err := blobs.Open(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(content); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the blob is not whole: %v", err)
	}
}

func TestAnUploadUnderWayLosesNothingToCollection(t *testing.T) {
	store, content := memory.New(), noise(1, 3<<20)
	blobs := chunk.NewBlobs(store)
	finish := stalledUpload(t, blobs, content)
	var info blob.Info
	var err error
	removed := collect(t, store, time.Now(), func() {})
	removed += collect(t, store, time.Now(), func() { info, err = finish() })
	removed += collect(t, store, time.Now(), func() {})
	if keys, _ := store.Keys(t.Context(), ""); err != nil || removed != 0 || len(keys) != 1 {
		t.Fatalf("%d chunks were removed, and the keys are %q: %v", removed, keys, err)
	}
	requireBlob(t, blobs, info.Ref, content)
}

func TestAnAbandonedUploadIsCollectedAndCannotFinish(t *testing.T) {
	store := memory.New()
	finish := stalledUpload(t, chunk.NewBlobs(store), noise(1, 3<<20))
	removed := collect(t, store, time.Now().AddDate(0, 0, 8), func() {})
	_, err := finish()
	if keys, _ := store.Keys(t.Context(), ""); removed == 0 || diag.Code(err) != "store.unavailable" || len(keys) != 0 {
		t.Fatalf("%d chunks were removed, and the keys are %q: %v", removed, keys, err)
	}
}

func TestADeletedBlobTakesOnlyItsOwnChunks(t *testing.T) {
	ctx, store, shared := t.Context(), memory.New(), noise(1, 300<<10)
	blobs := chunk.NewBlobs(store)
	kept, _ := blobs.Put(ctx, bytes.NewReader(shared))
	gone, _ := blobs.Put(ctx, bytes.NewReader(append(noise(2, 100<<10), shared...)))
	reading, _, _ := blobs.Open(ctx, gone.Ref)
	if err := blobs.Delete(ctx, gone.Ref); err != nil || collect(t, store, time.Now(), func() {}) == 0 {
		t.Fatalf("nothing was collected: %v", err)
	}
	requireBlob(t, blobs, kept.Ref, shared)
	if _, err := io.ReadAll(reading); diag.Code(err) != blob.CodeMissing {
		t.Fatalf("a read under way ended with %v", err)
	}
}
