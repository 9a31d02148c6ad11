package history

import (
	"bytes"
	"context"

	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/record"
)

// largeRecord is the longest encoding that a frame holds itself.
const largeRecord = 32 << 10

// manyRecords is where a buffer that doubles would leave too much garbage.
const manyRecords = 1000

// admissionSize is about what an admission has beside its row and request.
const admissionSize = 256

// encodedSize is a guess, which is close for observations.
func encodedSize(records []*record.Record) (size int) {
	for _, r := range records {
		bulk := r.Bulk() + len(r.Sealed)
		if r.Admission != nil {
			bulk = 2*bulk + admissionSize // the row is about as long as the request
		}
		size += 32 + len(r.Kind) + len(r.ID) + len(r.Source) + len(r.Actor) + min(bulk, largeRecord)
	}
	return size
}

// Encode adds records, which have been through Seal, to the data of a frame. A large one leaves only a stand-in there, and its
// bytes in the chunks that are returned, which must be stored with the frame.
func Encode(data *bytes.Buffer, records ...*record.Record) []journal.Chunk {
	if len(records) > manyRecords {
		data.Grow(min(encodedSize(records), journal.MaxData+2*largeRecord))
	}
	var batch *chunk.Batch
	for _, r := range records {
		if isSensitive(r) {
			panic("a sensitive record was not sealed")
		}
		start := data.Len()
		if start > journal.MaxData {
			break // the frame will be refused
		}
		r.Encode(data)
		// One that is too large to be read back stays, and so has its frame refused.
		if size := data.Len() - start; largeRecord < size && size <= journal.MaxData {
			if batch == nil {
				batch = new(chunk.Batch)
			}
			standIn := record.Record{Time: r.Time, Kind: r.Kind, Large: batch.Add(data.Bytes()[start:]).Encode()}
			data.Truncate(start)
			standIn.Encode(data)
		}
	}
	if batch == nil {
		return nil
	}
	return batch.Chunks
}

// expand returns the record that standIn stands for. The frame's hash covers the root of its
// chunks, so the chain vouches for them too.
func (h *History) expand(ctx context.Context, standIn *record.Record) (*record.Record, error) {
	tree, err := chunk.DecodeTree(standIn.Large)
	if err != nil {
		return nil, err
	}
	encoded, err := chunk.ReadAll(ctx, h.store, tree)
	if err != nil {
		problem := diag.From(err)
		return nil, diag.New(problem.Code, "the record at head %d cannot be read: %s", standIn.Head, problem.Message).
			WithClass(problem.Class).WithHint("%s", problem.Hint)
	}
	return decodeOne(encoded, standIn.Head)
}

// decodeOne returns the record that a stand-in at a head held.
func decodeOne(encoded []byte, head uint64) (*record.Record, error) {
	for r, err := range record.Decode(encoded, head) {
		return r, err
	}
	return nil, journal.Corrupt("the record at head %d is empty", head)
}
