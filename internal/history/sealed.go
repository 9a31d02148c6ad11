package history

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/record"
)

// Seal returns records as they are stored: each sensitive one as a stand-in that holds it encrypted.
func (h *History) Seal(ctx context.Context, records ...*record.Record) ([]*record.Record, error) {
	if !slices.ContainsFunc(records, isSensitive) {
		return records, nil
	}
	records = slices.Clone(records)
	for i, r := range records {
		if isSensitive(r) {
			var err error
			if records[i], err = h.seal(ctx, r); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

func isSensitive(r *record.Record) bool { return r.Class >= classify.Sensitive }

func (h *History) seal(ctx context.Context, r *record.Record) (*record.Record, error) {
	var plain bytes.Buffer
	r.Encode(&plain)
	sealed, err := h.Key.Seal(ctx, plain.Bytes(), placeOf(r))
	return &record.Record{Head: r.Head, Time: r.Time, Kind: r.Kind, Sealed: sealed}, err
}

// placeOf leaves out the lineage's name, which an import changes. The hash chain covers that.
func placeOf(r *record.Record) string { return "record " + strconv.FormatUint(r.Head, 10) }

func (h *History) unseal(standIn *record.Record) (*record.Record, error) {
	plain, err := h.Key.Open(standIn.Sealed, placeOf(standIn))
	if err != nil {
		return nil, err
	}
	return decodeOne(plain, standIn.Head)
}
