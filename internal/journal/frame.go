package journal

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"iter"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/progress"
)

// Version is the frame format that Seal writes. Read accepts it and every earlier one.
const Version = 1

// Hash is a link in a lineage's chain.
type Hash [sha256.Size]byte

// Tip is where a lineage ends. It is zero for one that does not exist.
type Tip struct {
	Head uint64
	Hash Hash
}

// Frame holds the records First to Last of one lineage, as the caller encoded them.
type Frame struct {
	Version     uint8
	First, Last uint64
	Data        []byte
	Hash        Hash
}

// Tip returns where a lineage ends when f is its last frame.
func (f Frame) Tip() Tip { return Tip{Head: f.Last, Hash: f.Hash} }

// Seal returns the frame that follows prev in a lineage and ends at head last.
func Seal(lineage string, prev Tip, last uint64, data []byte) Frame {
	f := Frame{Version: Version, First: prev.Head + 1, Last: last, Data: data}
	f.Hash = f.link(lineage, prev.Hash)
	return f
}

// link computes f's hash. Stores in the field hold these hashes, so its input must never change,
// not even with the version: that is how a newer frame is told from a damaged one.
func (f Frame) link(lineage string, prev Hash) (sum Hash) {
	header := make([]byte, 0, 192)
	header = binary.BigEndian.AppendUint64(header, uint64(len(lineage)))
	header = append(header, lineage...)
	header = append(header, prev[:]...)
	header = append(header, f.Version)
	header = binary.BigEndian.AppendUint64(header, f.First)
	header = binary.BigEndian.AppendUint64(header, f.Last)

	h := sha256.New()
	h.Write(header)
	h.Write(f.Data)
	h.Sum(sum[:0])
	return sum
}

// Read yields a lineage's frames up to s.Tip, each verified before it is yielded. A log that stops
// short of the tip is only known at its end, so the frames count only if no error follows them.
func Read(ctx context.Context, store Store, s Summary) iter.Seq2[Frame, error] {
	return ReadAfter(ctx, store, s, 0)
}

// ReadAfter is Read for the frames that end after a head. Those before are not read, and the
// chain is verified from the hash of the last of them.
func ReadAfter(ctx context.Context, store Store, s Summary, after uint64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		if after > 0 && after >= s.Tip.Head {
			return
		}
		var at Tip
		read := progress.Of(ctx)
		for f, err := range store.Frames(ctx, s, after) {
			if err == nil && at.Head == 0 && 0 < f.Last && f.Last <= after {
				at = f.Tip()
				continue
			}
			if err == nil {
				err = verify(s, at, f)
			}
			if err != nil {
				yield(Frame{}, Overtaken(ctx, store, s.Name, err))
				return
			}
			if !yield(f, nil) {
				return
			}
			read.Add(int64(f.Last - f.First + 1))
			at = f.Tip()
		}
		if at != s.Tip {
			yield(Frame{}, Overtaken(ctx, store, s.Name, Corrupt("lineage %q, head %d: the log stops short of head %d", s.Name, at.Head+1, s.Tip.Head)))
		}
	}
}

// Passes reports whether the log that ends at s.Tip once ended at an earlier tip.
func Passes(ctx context.Context, store Store, s Summary, earlier Tip) (bool, error) {
	if earlier.Head >= s.Tip.Head {
		return earlier == s.Tip, nil
	}
	for f, err := range store.Frames(ctx, s, earlier.Head) {
		return err == nil && f.Tip() == earlier, err
	}
	return false, nil
}

// verify checks that f follows at, on the way to s.Tip.
func verify(s Summary, at Tip, f Frame) error {
	var fault string
	switch {
	case f.First != at.Head+1 || f.Last < f.First:
		fault = "the frame that should start here is missing"
	case f.Hash != f.link(s.Name, at.Hash):
		fault = "the frame does not match its hash"
	case f.Last >= s.Tip.Head && f.Tip() != s.Tip:
		fault = "the log does not end where the lineage's summary says"
	case f.Version == 0 || f.Version > Version:
		return diag.New("store.corrupt", "lineage %q, head %d: frame format %d is not known", s.Name, f.First, f.Version).
			WithClass(diag.Failed).WithHint("the frame is intact, so a newer tarski probably wrote it: upgrade")
	default:
		return nil
	}
	return Corrupt("lineage %q, head %d: %s", s.Name, at.Head+1, fault)
}
