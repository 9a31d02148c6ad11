package chunk

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"sync"

	"github.com/restic/chunker"

	"github.com/tarski/tarski/internal/journal"
)

const (
	// polynomial is irreducible, of degree 53. Content cut under another would share nothing with what is stored.
	polynomial chunker.Pol = 0x3DA3358B4DC173

	// Content starts in small chunks, so that a conversation that grows costs little more than what
	// is new. Past fineBytes, large ones keep the rows few. The mean is about min + 2^bits.
	fineBytes                        = 8 << 20
	minFine, fineBits, maxFine       = 2 << 10, 11, 16 << 10
	minCoarse, coarseBits, maxCoarse = 48 << 10, 14, 256 << 10

	// A list of ids also ends where its content says: after one id in fanout, or at maxFanout.
	fanout, maxFanout = 16, 128
)

// A chunker has a large buffer.
var chunkers = sync.Pool{New: func() any { return chunker.New(nil, polynomial) }}

// Batch is the chunks that are to be stored together. The zero value is empty.
type Batch struct {
	Chunks []journal.Chunk

	has     map[journal.Hash]bool
	scratch []byte
	// size counts what was added, before repeats were dropped and the rest compressed.
	size int
}

// Add cuts content into the batch. The tree can be read once the batch is stored.
func (b *Batch) Add(content []byte) Tree {
	return must(b.split(bytes.NewReader(content), func() error { return nil }))
}

func (b *Batch) reset() {
	clear(b.has)
	b.Chunks, b.size = b.Chunks[:0], 0
}

func (b *Batch) add(height int, body []byte) journal.Hash {
	b.scratch = append(append(b.scratch[:0], byte(height)), body...)
	id := journal.Hash(sha256.Sum256(b.scratch))
	if b.size += len(b.scratch); b.has[id] {
		return id
	}
	if b.has == nil {
		b.has = map[journal.Hash]bool{}
	}
	b.has[id] = true
	b.Chunks = append(b.Chunks, journal.Chunk{ID: id, Data: pack(b.scratch)})
	return id
}

// split adds content's chunks, each before any that lists it, and calls added as it goes.
// The chunker takes io.ErrUnexpectedEOF for the end, so content must not fail with that.
func (b *Batch) split(content io.Reader, added func() error) (Tree, error) {
	cutter := chunkers.Get().(*chunker.Chunker)
	defer func() {
		cutter.Reset(nil, polynomial) // or the pool would keep content alive
		chunkers.Put(cutter)
	}()
	cutter.ResetWithBoundaries(content, polynomial, minFine, maxFine)
	cutter.SetAverageBits(fineBits)

	var size int64
	var piece chunker.Chunk
	for lists := (lists{batch: b}); ; {
		var err error
		if piece, err = cutter.Next(piece.Data); errors.Is(err, io.EOF) {
			return Tree{Root: lists.root(), Size: size}, nil
		} else if err != nil {
			return Tree{}, err
		}
		lists.push(0, b.add(0, piece.Data))
		if err := added(); err != nil {
			return Tree{}, err
		}
		if size += int64(piece.Length); size >= fineBytes {
			cutter.MinSize, cutter.MaxSize = minCoarse, maxCoarse
			cutter.SetAverageBits(coarseBits)
		}
	}
}

// lists builds a tree from the bottom up.
type lists struct {
	batch *Batch
	// open has, for each height, the ids of the chunks that no list holds yet.
	open [][]byte
}

func (l *lists) push(height int, id journal.Hash) {
	if height == len(l.open) {
		l.open = append(l.open, nil)
	}
	l.open[height] = append(l.open[height], id[:]...)
	// A list of one would let the tree grow taller without getting narrower.
	if n := len(l.open[height]) / idSize; n == maxFanout || n > 1 && id[0]%fanout == 0 {
		l.end(height)
	}
}

func (l *lists) end(height int) {
	id := l.batch.add(height+1, l.open[height])
	l.open[height] = l.open[height][:0]
	l.push(height+1, id)
}

func (l *lists) root() journal.Hash {
	if len(l.open) == 0 {
		return journal.Hash{} // nothing reads the root of no content
	}
	for height := 0; ; height++ {
		switch ids := l.open[height]; {
		case height == len(l.open)-1 && len(ids) == idSize:
			return journal.Hash(ids)
		case len(ids) > 0:
			l.end(height)
		}
	}
}
