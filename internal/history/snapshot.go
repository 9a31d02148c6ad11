package history

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/version"
)

// A lineage has at most one snapshot, under the keys snapshot/NAME/0 and on. The first is its label, and
// the others its parts, which are small enough for commits to get their turn. A new one is written
// over the old, label last. What a crash or a second writer leaves of that fails the label's checksum.
const (
	snapshotPrefix = "snapshot/"
	partSize       = 1 << 20
)

// ShortLog is the number of records below which reading them is as good as having a snapshot.
const ShortLog = 20_000

func partKey(name string, n int) string { return snapshotPrefix + name + "/" + strconv.Itoa(n) }

// label says what a snapshot is of.
type label struct {
	Format  string
	Program string
	Tip     journal.Tip
	Sealed  bool
	Size    int
	// Sum is the CRC-32C of the lineage's name, the fields above and the state.
	Sum uint32
}

func (l label) parts() int { return (l.Size + partSize - 1) / partSize }

// place ties a sealed part to the snapshot that it belongs to.
func (l label) place(n int) string { return fmt.Sprintf("snapshot %x %d", l.Tip.Hash, n) }

func (l label) sum(name string, state []byte) uint32 {
	l.Sum = 0
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(fmt.Append(nil, name, l), table), table, state)
}

// snapshotFormat names the build too, since a mapper or a library may change with any. It is worked
// out at once, before another build can take the place of this one's file.
var snapshotFormat = strconv.Itoa(lineage.SnapshotFormat) + " " + version.Current().Identity(os.Executable)

// Snapshot is a lineage's state at one head, not yet stored.
type Snapshot struct {
	label
	head  uint64
	state []byte
}

// Capture takes a snapshot of a lineage, which is free to go on afterwards.
func Capture(l *lineage.Lineage) Snapshot {
	state := l.Snapshot()
	return Snapshot{label{Format: snapshotFormat, Program: l.Program().Digest, Sealed: l.Class() >= classify.Sensitive, Size: len(state)}, l.Head(), state}
}

// Keep stores a snapshot in place of the lineage's last. s is what the store had of the lineage once
// the records of that state had landed, and before any other.
func (h *History) Keep(ctx context.Context, s journal.Summary, snapshot Snapshot) error {
	if s.Tip.Head != snapshot.head {
		return nil // another owner has written to it
	}
	err := h.write(ctx, s, snapshot)
	// A deletion meanwhile has removed only the parts that were there by then.
	if _, gone := h.store.Lineage(ctx, s.Name); journal.IsDeleted(gone) {
		_, err = h.DropSnapshots(ctx, s.Name)
	}
	return err
}

func (h *History) write(ctx context.Context, s journal.Summary, snapshot Snapshot) error {
	l := snapshot.label
	l.Tip = s.Tip
	l.Sum = l.sum(s.Name, snapshot.state)
	var kept []string
	put := func(n int, value []byte, err error) error {
		if kept = append(kept, partKey(s.Name, n)); err != nil {
			return err
		}
		return h.store.Put(ctx, partKey(s.Name, n), value)
	}
	for part := range slices.Chunk(snapshot.state, partSize) {
		var err error
		n := len(kept) + 1
		if l.Sealed {
			part, err = h.Key.Seal(ctx, part, l.place(n))
		}
		if err := put(n, part, err); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(l)
	if err := put(0, encoded, err); err != nil {
		return err
	}
	_, err = h.dropSnapshots(ctx, s.Name, kept)
	return err
}

// DropSnapshots removes the snapshot of one lineage, or every one for "", and returns how many there were.
func (h *History) DropSnapshots(ctx context.Context, name string) (int, error) {
	return h.dropSnapshots(ctx, name, nil)
}

func (h *History) dropSnapshots(ctx context.Context, name string, spared []string) (dropped int, err error) {
	prefix := snapshotPrefix
	if name != "" {
		prefix += name + "/"
	}
	keys, err := h.store.Keys(ctx, prefix)
	if err != nil {
		return 0, err
	}
	for _, key := range keys {
		if slices.Contains(spared, key) {
			continue
		}
		if err := h.store.Remove(ctx, key); err != nil {
			return dropped, err
		}
		if strings.HasSuffix(key, "/0") {
			dropped++
		}
	}
	return dropped, nil
}

// label returns that of the lineage's snapshot, if it is in this format and of this log.
func (h *History) label(ctx context.Context, s journal.Summary) (l label, usable bool) {
	if s.Tip.Head < ShortLog {
		return l, false
	}
	encoded, err := h.store.Get(ctx, partKey(s.Name, 0))
	if err != nil || json.Unmarshal(encoded, &l) != nil || l.Format != snapshotFormat || l.Size <= 0 {
		return l, false
	}
	usable, err = journal.Passes(ctx, h.store, s, l.Tip)
	return l, usable && err == nil
}

// restore returns the lineage of a snapshot, yet to be loaded, or nil if anything is amiss with it.
func (h *History) restore(ctx context.Context, name string, p *lineage.Program, l label) *lineage.Lineage {
	// Only a last part that exists vouches for the size.
	if last, err := h.store.Get(ctx, partKey(name, l.parts())); err != nil || len(last) == 0 {
		return nil
	}
	state := make([]byte, l.Size)
	var readers errgroup.Group
	readers.SetLimit(2)
	for i := range l.parts() {
		readers.Go(func() error {
			part, err := h.store.Get(ctx, partKey(name, i+1))
			if err == nil && l.Sealed {
				part, err = h.Key.Open(part, l.place(i+1))
			}
			copy(state[i*partSize:min(l.Size, (i+1)*partSize)], part)
			return err
		})
	}
	if readers.Wait() != nil || l.sum(name, state) != l.Sum {
		return nil
	}
	restored, err := lineage.FromSnapshot(p, name, state)
	if err != nil {
		return nil
	}
	return restored
}

// Load returns a lineage at s.Tip under a program, and the head of the snapshot that it started from, or 0.
func (h *History) Load(ctx context.Context, s journal.Summary, p *lineage.Program) (_ *lineage.Lineage, from uint64, _ error) {
	var state *lineage.Lineage
	if l, usable := h.label(ctx, s); usable && l.Program == p.Digest {
		state = h.restore(ctx, s.Name, p, l)
	}
	if state == nil {
		state = lineage.New(p, s.Name)
	}
	from = state.Head()
	return state, from, state.Load(h.recordsAhead(ctx, s, from))
}

// checkSnapshot fails if the lineage has a snapshot that would be used, and that is not what its log gives.
func (h *History) checkSnapshot(ctx context.Context, s journal.Summary) (head uint64, _ error) {
	l, usable := h.label(ctx, s)
	if !usable || l.Program != h.current.Digest {
		return 0, nil
	}
	restored := h.restore(ctx, s.Name, h.current, l)
	if restored == nil {
		return 0, nil
	}
	read := lineage.New(h.current, s.Name)
	if err := read.Load(Through(h.recordsAhead(ctx, s, 0), l.Tip.Head)); err != nil || read.SameState(restored) {
		return l.Tip.Head, err
	}
	return l.Tip.Head, diag.New("replay.snapshot.diverged", "lineage %q, head %d: the log is sound, and its snapshot differs from it: run tarski snapshots drop, and restart the server", s.Name, l.Tip.Head).
		WithClass(diag.Failed)
}
