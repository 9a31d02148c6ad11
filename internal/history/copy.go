package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// Copy is a fork or an import that is not stored yet.
type Copy struct {
	// Source is the name of the lineage that was copied.
	Source string

	head   uint64
	data   bytes.Buffer
	chunks []journal.Chunk
	status journal.Status
	// programs are those that the store may lack.
	programs []*lineage.Program
}

// Fork copies a lineage through a head, or whole for 0. What that head caused comes with it: a log
// that stopped short of it is one that the runtime could never have left.
func (h *History) Fork(ctx context.Context, source string, head uint64) (*Copy, error) {
	s, err := h.Existing(ctx, source)
	if err == nil {
		err = reaches(s, head)
	}
	if err != nil {
		return nil, err
	}
	c := &Copy{Source: source, status: journal.Status{Detached: true}}
	chunked := 0
	for r, err := range h.Records(ctx, s, 0) {
		if err != nil {
			return nil, err
		}
		if head > 0 && r.Head > head && !lineage.IsReaction(r) {
			break
		}
		if r.Head == 1 {
			r.Origin = cmp.Or(r.Origin, source)
		}
		if activates(r) {
			c.status.Program = r.Note.Program
		}
		c.head, c.status.Time = r.Head, r.Time
		sealed, err := h.Seal(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, chunk := range Encode(&c.data, sealed...) {
			c.chunks, chunked = append(c.chunks, chunk), chunked+len(chunk.Data)
		}
		if c.data.Len()+chunked > journal.MaxData {
			return nil, tooLarge()
		}
	}
	return c, nil
}

func tooLarge() *diag.Error {
	return diag.New("lineage.too_large", "a fork or an import is one write, of at most %d MiB of records", journal.MaxData>>20).WithClass(diag.TooLarge)
}

// Create stores a copy, whole or not at all, under a name that has no records.
func (h *History) Create(ctx context.Context, name string, c *Copy) (Listed, error) {
	if s, err := h.store.Lineage(ctx, name); err != nil || s.Tip.Head > 0 {
		return Listed{}, cmp.Or(err, Exists(name))
	}
	for _, p := range c.programs {
		if err := h.save(ctx, importedPrefix, p); err != nil {
			return Listed{}, err
		}
	}
	if err := h.shareClaims(ctx, name, c); err != nil {
		return Listed{}, err
	}
	w := journal.Write{Lineage: name, Frame: journal.Seal(name, journal.Tip{}, c.head, c.data.Bytes()), Status: c.status, Chunks: c.chunks}
	err := h.store.Append(ctx, []journal.Write{w})
	if _, taken := errors.AsType[*journal.ConflictError](err); taken {
		err = Exists(name)
	}
	return listed(w.Summary()), err
}

// Exists returns the error for a name that a copy cannot have.
func Exists(name string) error {
	return diag.New("lineage.exists", "there is already a lineage %q", name).WithClass(diag.Conflict).WithHint("give the copy a new name")
}
