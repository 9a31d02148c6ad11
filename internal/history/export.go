package history

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"io"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/journal"
)

// An export is JSON Lines: a header, then hash-chained frames, with each program before the first
// frame that activates it. The frames are cut afresh, so the file depends on the records alone and
// not on how a store keeps them. The last line is ExportEnd.
const (
	exportFormat  = "tarski.lineage"
	exportVersion = 1
	// exportFrameBytes is the size at which a frame is ended.
	exportFrameBytes = 256 << 10
)

// ExportEnd is the last line of a whole export.
const ExportEnd = `{"end":true}`

type exportHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Lineage string `json:"lineage"`
	Head    uint64 `json:"head"`
}

// exportLine has one of its members.
type exportLine struct {
	Program *exportProgram `json:"program,omitempty"`
	Frame   *exportFrame   `json:"frame,omitempty"`
	End     bool           `json:"end,omitempty"`
}

type exportProgram struct {
	Digest string `json:"digest"`
	Files  Files  `json:"files"`
}

type exportFrame struct {
	Version uint8  `json:"version"`
	First   uint64 `json:"first"`
	Last    uint64 `json:"last"`
	Hash    string `json:"hash"`
	Data    []byte `json:"data"`
}

// Export returns a function that writes a lineage as it is now, a frame at a time.
func (h *History) Export(ctx context.Context, name string) (func(io.Writer) error, error) {
	s, err := h.Existing(ctx, name)
	if err != nil {
		return nil, err
	}
	return func(w io.Writer) error { return h.export(ctx, s, json.NewEncoder(w)) }, nil
}

func (h *History) export(ctx context.Context, s journal.Summary, out *json.Encoder) error {
	if err := out.Encode(exportHeader{Format: exportFormat, Version: exportVersion, Lineage: s.Name, Head: s.Tip.Head}); err != nil {
		return err
	}
	var data bytes.Buffer
	var tip journal.Tip
	written := map[string]bool{}
	for r, err := range h.Records(ctx, s, 0) {
		if err == nil && activates(r) && !written[r.Note.Program] {
			written[r.Note.Program], err = true, h.exportProgram(ctx, r.Note.Program, out)
		}
		// A masked record could not be replayed, so it leaves encrypted.
		if err == nil && r.Class != classify.Public && !reveals(ctx) {
			r, err = h.seal(ctx, r)
		}
		if err != nil {
			return err
		}
		if r.Encode(&data); data.Len() < exportFrameBytes && r.Head < s.Tip.Head {
			continue
		}
		f := journal.Seal(s.Name, tip, r.Head, data.Bytes())
		line := exportLine{Frame: &exportFrame{Version: f.Version, First: f.First, Last: f.Last, Hash: hex.EncodeToString(f.Hash[:]), Data: f.Data}}
		if err := out.Encode(line); err != nil {
			return err
		}
		tip = f.Tip()
		data.Reset()
	}
	return out.Encode(exportLine{End: true})
}

func (h *History) exportProgram(ctx context.Context, digest string, out *json.Encoder) error {
	p, err := h.Program(ctx, digest)
	if err != nil {
		return err
	}
	return out.Encode(exportLine{Program: &exportProgram{Digest: digest, Files: Files(p.Files)}})
}
