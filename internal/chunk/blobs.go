package chunk

import (
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"sync"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

const (
	// blobPrefix, with a ref, is the key of a blob's Tree. Only what has a key can be opened, so
	// no ref leads to a record or to part of a blob.
	blobPrefix = "blob/"
	// batchBytes is how much of a blob goes into one transaction, which a lineage's commit may wait for.
	batchBytes = 1 << 20
)

// Blobs is the blob.Store in a journal's store.
type Blobs struct {
	store journal.Store
	// writing makes uploads queue here, so that only one of them is ever ahead of a commit.
	writing sync.Mutex
}

// NewBlobs returns the blobs in a store.
func NewBlobs(store journal.Store) *Blobs { return &Blobs{store: store} }

// Put implements blob.Store.
func (b *Blobs) Put(ctx context.Context, content io.Reader) (blob.Info, error) {
	return b.put(ctx, content, keyOf)
}

// PutFor stores a blob that lasts as long as a lineage does, or as anything else that has stored it.
func (b *Blobs) PutFor(ctx context.Context, lineage string, content io.Reader) (blob.Info, error) {
	return b.put(ctx, content, func(ref blob.Ref) string { return KeyFor(lineage, ref) })
}

// Share has a blob, if there is one, last as long as another lineage too. It is stored again, or a
// collection that is under way could take its chunks.
func (b *Blobs) Share(ctx context.Context, lineage string, ref blob.Ref) error {
	content, _, err := b.Open(ctx, ref)
	if diag.Code(err) == blob.CodeMissing {
		return nil
	}
	if err == nil {
		_, err = b.PutFor(ctx, lineage, content)
	}
	return err
}

func keyOf(ref blob.Ref) string { return blobPrefix + ref.String() }

// KeyFor returns the key by which a lineage keeps a blob. It is the prefix of no other.
func KeyFor(lineage string, ref blob.Ref) string { return keyOf(ref) + "/" + lineage + "/" }

// put writes the key last, so a blob is whole or absent.
func (b *Blobs) put(ctx context.Context, content io.Reader, key func(blob.Ref) string) (blob.Info, error) {
	var batch Batch
	pinned := pins{store: b.store}
	defer pinned.remove(ctx)
	sum, from := sha256.New(), &source{content: content}
	tree, err := batch.split(io.TeeReader(from, sum), func() error {
		if batch.size < batchBytes {
			return from.err
		}
		defer batch.reset()
		return b.write(func() error { return pinned.add(ctx, batch.Chunks) })
	})
	if err == nil {
		err = from.err
	}
	if err != nil {
		return blob.Info{}, err
	}
	info := blob.Info{Ref: blob.Ref(sum.Sum(nil)), Size: tree.Size}
	return info, b.write(func() error {
		if err := pinned.check(ctx); err != nil {
			return err
		}
		if err := b.store.PutChunks(ctx, batch.Chunks, journal.Entry{Key: key(info.Ref), Value: tree.Encode()}); err != nil {
			return err
		}
		return pinned.check(ctx) // only now is it certain that the key landed in time
	})
}

// Delete removes a blob, whatever keeps it, and leaves its chunks to Collect.
func (b *Blobs) Delete(ctx context.Context, ref blob.Ref) error {
	keys, err := b.store.Keys(ctx, keyOf(ref))
	if err != nil || len(keys) == 0 {
		return cmp.Or(err, missing(ref))
	}
	return b.store.Remove(ctx, keys...)
}

// root reads any of a blob's keys. The one that it finds may go before it is read.
func (b *Blobs) root(ctx context.Context, ref blob.Ref) ([]byte, error) {
	for key := keyOf(ref); ; {
		stored, err := b.store.Get(ctx, key)
		if stored != nil || err != nil {
			return stored, err
		}
		gone := key
		if key, err = b.store.FirstKey(ctx, keyOf(ref)); key == "" || key == gone || err != nil {
			return nil, cmp.Or(err, missing(ref))
		}
	}
}

func missing(ref blob.Ref) error {
	return diag.New(blob.CodeMissing, "the store has no blob %s", ref).WithClass(diag.NotFound)
}

func (b *Blobs) write(step func() error) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	return step()
}

// source ends at content's first error, and keeps it from the chunker, which would take an upload
// that was cut short for a whole one.
type source struct {
	content io.Reader
	size    int64
	err     error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, io.EOF
	}
	n, err := s.content.Read(p)
	if s.size += int64(n); s.size > blob.MaxSize {
		err = blob.TooLarge()
	}
	if err != nil && err != io.EOF { //nolint:errorlint // an error that only wraps io.EOF is a failure
		s.err, err = err, io.EOF
	}
	return n, err
}

// Open implements blob.Store.
func (b *Blobs) Open(ctx context.Context, ref blob.Ref) (io.Reader, int64, error) {
	stored, err := b.root(ctx, ref)
	if err != nil {
		return nil, 0, err
	}
	tree, err := DecodeTree(stored)
	if err != nil {
		return nil, 0, err
	}
	w, sum := newWalk(b.store, tree), sha256.New()
	return &pieces{next: func() ([]byte, error) {
		if w.left == 0 {
			return nil, io.EOF
		}
		piece, err := w.next(ctx)
		if err != nil {
			_, deleted := b.root(ctx, ref)
			return nil, cmp.Or(deleted, err)
		}
		// The last piece is kept back until the whole is known to be right: a reader who counts
		// bytes will not ask for more.
		if sum.Write(piece); w.left == 0 && blob.Ref(sum.Sum(nil)) != ref {
			return nil, journal.Corrupt("the blob %s does not match its ref", ref)
		}
		return piece, nil
	}}, tree.Size, nil
}
