// Package chunk owns how large bytes are stored once: cut where their content says, compressed, and
// held as a tree of hashes in the journal's store. Blobs and large records are both such trees.
// It knows nothing of what the bytes mean.
package chunk

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/tarski/tarski/internal/journal"
)

// A chunk is one byte, its height, and a body. At height 0 the body is content, and above it the
// ids of other chunks. The id is the SHA-256 of all that, and the store holds it as a Zstandard frame.
// Stores in the field hold this form. Where content is cut is no part of it, and may change.

const idSize = len(journal.Hash{})

// Tree locates some content.
type Tree struct {
	Root journal.Hash
	Size int64
}

// Encode returns the tree as it is stored.
func (t Tree) Encode() []byte { return binary.BigEndian.AppendUint64(t.Root[:], uint64(t.Size)) }

// DecodeTree undoes Encode.
func DecodeTree(b []byte) (Tree, error) {
	if len(b) != idSize+8 || b[idSize] > 0x7f {
		return Tree{}, journal.Corrupt("a reference to chunks is malformed")
	}
	return Tree{Root: journal.Hash(b), Size: int64(binary.BigEndian.Uint64(b[idSize:]))}, nil
}

// These outlive any testing/synctest bubble, so they must hold no channel that was made in one. The
// decompressor, which is small until used, makes its channel at start-up, and a stream of one goroutine has none.
var (
	decompressor = must(zstd.NewReader(nil, zstd.WithDecoderMaxMemory(journal.MaxChunk)))
	compressors  = sync.Pool{New: func() any {
		// The id is a chunk's checksum, and no match reaches further back than its start.
		return &compressor{stream: must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderCRC(false), zstd.WithWindowSize(maxCoarse), zstd.WithAllLitEntropyCompression(true)))}
	}}
)

type compressor struct {
	stream *zstd.Encoder
	frame  bytes.Buffer
}

// pack returns a chunk as it is stored.
func pack(plain []byte) []byte {
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	c.frame.Reset()
	c.stream.ResetContentSize(&c.frame, int64(len(plain)))
	must(c.stream.Write(plain))
	return bytes.Clone(must(&c.frame, c.stream.Close()).Bytes())
}

// must is for calls that only a mistake in this package can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// load returns a verified chunk, in buffer if it has room.
func load(ctx context.Context, store journal.Store, id journal.Hash, buffer []byte) ([]byte, error) {
	stored, err := store.Chunk(ctx, id)
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, journal.Corrupt("the chunk %x is missing", id)
	}
	return unpack(id, stored, buffer)
}

func unpack(id journal.Hash, stored, buffer []byte) ([]byte, error) {
	plain, err := decompressor.DecodeAll(stored, buffer[:0])
	switch {
	case err != nil || sha256.Sum256(plain) != id:
		return nil, journal.Corrupt("the chunk %x does not match its hash", id)
	case len(plain) < 2 || plain[0] > 0 && len(plain)%idSize != 1:
		return nil, journal.Corrupt("the chunk %x is malformed", id)
	}
	return plain, nil
}
