package history

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/seal"
)

// MaxExport bounds the file that Import reads. It leaves room for the largest copy, in base64.
const MaxExport = 2 * journal.MaxData

// importer reads an export into a store of its own, where it is checked as any stored lineage is.
type importer struct {
	scratch *History
	lines   *bufio.Scanner
	line    int

	header   exportHeader
	tip      journal.Tip
	programs []*lineage.Program
	// frames has the last head of each frame, and frameLines its line.
	frames     []uint64
	frameLines []int
}

// Import reads an export, and returns its copy only if all of it is there, unaltered, and replays
// clean. It writes no records to the store whose key it is given.
func Import(ctx context.Context, file io.Reader, key *seal.Key) (*Copy, error) {
	limited := &io.LimitedReader{R: diag.Text(file), N: MaxExport + 1}
	in := importer{scratch: &History{store: memory.New(), Key: key}, lines: bufio.NewScanner(limited)}
	in.lines.Buffer(nil, MaxExport)
	err := in.read(ctx)
	switch {
	case limited.N == 0:
		return nil, tooLarge()
	case in.lines.Err() != nil:
		return nil, in.invalid("the file cannot be read to its end: %v", in.lines.Err())
	case err == nil:
		err = in.verify(ctx)
	}
	if err != nil {
		return nil, err
	}
	c, err := in.scratch.Fork(ctx, in.header.Lineage, 0)
	if err == nil {
		c.programs = in.programs
	}
	return c, err
}

func (in *importer) invalid(format string, args ...any) *diag.Error {
	return diag.New("lineage.import.invalid", format, args...).At(diag.Pos{Line: max(in.line, 1)}).
		WithHint("nothing was imported; export the lineage again")
}

// next returns the next line that is not blank, or nil.
func (in *importer) next() []byte {
	for in.lines.Scan() {
		in.line++
		if line := bytes.TrimSpace(in.lines.Bytes()); len(line) > 0 {
			return line
		}
	}
	return nil
}

func (in *importer) read(ctx context.Context) error {
	first := in.next()
	if json.Unmarshal(first, &in.header) != nil || in.header.Format != exportFormat || lineage.CheckName(in.header.Lineage) != nil {
		return in.invalid("this is not the start of a lineage's export").WithHint("tarski lineage export writes one")
	}
	if in.header.Version != exportVersion {
		return in.invalid("the export has version %d, and this release reads version %d", in.header.Version, exportVersion).WithHint("upgrade tarski")
	}
	for {
		text := in.next()
		if text == nil {
			return in.invalid("the file is cut short: it ends at head %d of %d", in.tip.Head, in.header.Head)
		}
		var line exportLine
		err := json.Unmarshal(text, &line)
		switch {
		case err != nil:
			return in.invalid("the line is cut short or altered: %v", err)
		case line.End:
			return in.end()
		case line.Program != nil && line.Frame == nil:
			err = in.addProgram(line.Program)
		case line.Frame != nil && line.Program == nil:
			err = in.addFrame(ctx, line.Frame)
		default:
			err = errors.New("the line is neither a program nor a frame")
		}
		if err != nil {
			return in.invalid("%s", diag.From(err).Message)
		}
	}
}

func (in *importer) end() error {
	if in.tip.Head != max(in.header.Head, 1) {
		return in.invalid("the frames end at head %d, and the first line says %d", in.tip.Head, in.header.Head)
	}
	if in.next() != nil {
		return in.invalid("the file goes on after its end")
	}
	return nil
}

func (in *importer) addProgram(stored *exportProgram) error {
	a, err := app.Load(app.Files(stored.Files))
	if err != nil {
		return diag.New("program.unloadable", "the program does not load: %v", err)
	}
	if a.Digest != stored.Digest {
		return errors.New("the program does not match its digest")
	}
	p := lineage.Prepare(a)
	in.scratch.programs.Store(p.Digest, p)
	in.programs = append(in.programs, p)
	return nil
}

func (in *importer) addFrame(ctx context.Context, stored *exportFrame) error {
	hash, err := hex.DecodeString(stored.Hash)
	if err != nil || len(hash) != len(journal.Hash{}) {
		return errors.New("the frame's hash is malformed")
	}
	f := journal.Frame{Version: stored.Version, First: stored.First, Last: stored.Last, Data: stored.Data, Hash: journal.Hash(hash)}
	if err := in.scratch.store.Append(ctx, []journal.Write{{Lineage: in.header.Lineage, Prev: in.tip, Frame: f}}); err != nil {
		return err
	}
	in.tip, in.frames, in.frameLines = f.Tip(), append(in.frames, f.Last), append(in.frameLines, in.line)
	return nil
}

func (in *importer) verify(ctx context.Context) error {
	s, err := in.scratch.Existing(ctx, in.header.Lineage)
	result, err := in.scratch.replay(ctx, s, err)
	if err != nil {
		return err
	}
	if !result.OK {
		frame, _ := slices.BinarySearch(in.frames, result.Head)
		in.line = in.frameLines[min(frame, len(in.frames)-1)]
		return in.invalid("%s", result.Detail)
	}
	return nil
}
