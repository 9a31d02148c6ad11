package history

import (
	"context"
	"time"

	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/seal"
)

// Contents describes a backup.
type Contents struct {
	// Taken is when it was made. For a plain copy of a store it is the time of the last record.
	Taken       time.Time `json:"taken"`
	Lineages    int       `json:"lineages"`
	Records     uint64    `json:"records"`
	OpenEffects int       `json:"open_effects"`
	Blobs       int       `json:"blobs"`
	// Sealed is true if it has encrypted data, and so needs the key, which it does not hold.
	Sealed bool `json:"sealed"`
	// LeftOut names the lineages that this backup, or one that its store was restored from, found damaged.
	LeftOut []string `json:"left_out,omitempty"`
}

// Verify reads all that a store holds, and checks every hash and checksum. It needs no key.
func Verify(ctx context.Context, store journal.Whole) (c Contents, err error) {
	if err := journal.Sound(ctx, store); err != nil {
		return c, err
	}
	var latest int64
	for s, err := range journal.AllLineages(ctx, store, journal.Query{}) {
		if err == nil {
			err = verifyLog(ctx, store, s)
		}
		if err != nil {
			return c, err
		}
		if latest = max(latest, s.Status.Time); !lineage.IsSystem(s.Name) {
			c.Lineages, c.Records, c.OpenEffects = c.Lineages+1, c.Records+s.Tip.Head, c.OpenEffects+s.Status.Open
		}
	}
	for _, err := range journal.AllEntries(ctx, store) {
		if err != nil {
			return c, err
		}
	}
	for t, err := range journal.AllTombstones(ctx, store) {
		if err != nil {
			return c, err
		}
		if t.Actor == salvager {
			c.LeftOut = append(c.LeftOut, t.Lineage)
		}
	}
	if c.Blobs, err = chunk.NewBlobs(store).Verify(ctx); err != nil {
		return c, err
	}
	if c.Sealed, err = seal.Needed(ctx, store); err != nil {
		return c, err
	}
	mark, err := LastRestore(ctx, store)
	if c.Taken = record.Moment(latest); mark.Pending() {
		c.Taken = record.Moment(max(latest, mark.Through))
	}
	return c, err
}

func verifyLog(ctx context.Context, store journal.Store, s journal.Summary) error {
	h := History{store: store}
	for frame, err := range journal.Read(ctx, store, s) {
		if err != nil {
			return err
		}
		for r, err := range record.Decode(frame.Data, frame.First) {
			if err == nil && r.Large != nil {
				_, err = h.expand(ctx, r)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Classified reports whether any lineage has held a value that views mask.
func (h *History) Classified(ctx context.Context) (bool, error) {
	for s, err := range h.Lineages(ctx, journal.Query{}) {
		if err != nil {
			return false, err
		}
		// Every record after the first such value carries the class.
		for r, err := range h.Records(ctx, s, max(s.Tip.Head, 1)-1) {
			if err != nil || r.Class != classify.Public {
				return err == nil, err
			}
		}
	}
	return false, nil
}
