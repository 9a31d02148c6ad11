package chunk

import (
	"bytes"
	"context"

	"github.com/tarski/tarski/internal/journal"
)

// ReadAll returns a tree's verified content, which has at most journal.MaxData bytes.
func ReadAll(ctx context.Context, store journal.Store, t Tree) ([]byte, error) {
	if t.Size > journal.MaxData {
		return nil, journal.Corrupt("the size on record, %d bytes, is over the limit", t.Size)
	}
	content := make([]byte, 0, t.Size)
	for w := newWalk(store, t); w.left > 0; {
		piece, err := w.next(ctx)
		if err != nil {
			return nil, err
		}
		content = append(content, piece...)
	}
	return content, nil
}

// maxHeight is more than any content needs, since each list at least halves the ids.
const maxHeight = 64

// walk visits a tree's content in order. It holds one list for each height, and nothing of the store.
type walk struct {
	store journal.Store
	// ahead has the ids still to visit in each list on the way down from the root.
	ahead  [][]byte
	left   int64
	buffer []byte
}

func newWalk(store journal.Store, t Tree) *walk {
	return &walk{store: store, ahead: [][]byte{t.Root[:]}, left: t.Size}
}

// next returns the next piece, which is valid until it is called again. Some content must be left.
func (w *walk) next(ctx context.Context) ([]byte, error) {
	for 0 < len(w.ahead) && len(w.ahead) <= maxHeight {
		last := len(w.ahead) - 1
		ids := w.ahead[last]
		if len(ids) == 0 {
			w.ahead = w.ahead[:last]
			continue
		}
		w.ahead[last] = ids[idSize:]
		var err error
		if w.buffer, err = load(ctx, w.store, journal.Hash(ids), w.buffer); err != nil {
			return nil, err
		}
		height, body := w.buffer[0], w.buffer[1:]
		if height > 0 {
			w.ahead = append(w.ahead, bytes.Clone(body))
			continue
		}
		if w.left -= int64(len(body)); w.left < 0 {
			break
		}
		return body, nil
	}
	return nil, journal.Corrupt("the chunks do not add up to the size on record")
}

// pieces is a reader of what next returns, up to its first error.
type pieces struct {
	next  func() ([]byte, error)
	piece []byte
	err   error
}

func (r *pieces) Read(p []byte) (int, error) {
	for len(r.piece) == 0 && r.err == nil {
		r.piece, r.err = r.next()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}
