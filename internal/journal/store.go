// Package journal owns how lineages are kept: hash-chained frames, the Store that holds them, and the
// group commit. A frame's bytes are opaque here: the package knows nothing of records, rules or effects.
package journal

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
)

// Store keeps frames durably. Every method is safe for concurrent use, and sees every write
// that returned before it was called. Package storetest holds an implementation to all that is said here.
//
// Lineage names and keys are UTF-8 without NUL, and sort by their bytes. A store keeps no slice that
// it is given, and never touches one that it has returned.
type Store interface {
	// Append is one durable transaction, with at most one write per lineage. If any lineage is not at
	// its Prev, or has been deleted, nothing is written and the error is a *ConflictError. After any other
	// error the writes may have landed, all together, or not.
	Append(ctx context.Context, writes []Write) error

	// Lineage returns the summary of one lineage. Its Tip is zero if there is none of that name, and
	// the error a *DeletedError if there was.
	Lineage(ctx context.Context, name string) (Summary, error)

	// Lineages returns summaries in order of name; for Waking, of Wake and then name. No filter but All
	// costs more for idle lineages.
	Lineages(ctx context.Context, q Query) ([]Summary, error)

	// Frames yields a lineage's frames that end after a head, oldest first, up to s.Tip even while later
	// appends land. First comes the frame before those, if any, and without its Data. Memory is bounded;
	// the consumer may take long and may call the store. Use Read or ReadAfter to have them verified.
	Frames(ctx context.Context, s Summary, after uint64) iter.Seq2[Frame, error]

	// Resting returns lineages that are AtRest, oldest first as long as no clock went back. It costs
	// nothing for those that are too young, or behind the cursor. One may come again on a later page.
	Resting(ctx context.Context, q RestQuery) (RestPage, error)

	// Delete is one durable transaction, which conflicts as Append does. Chunks stay until Collect.
	Delete(ctx context.Context, deletions []Deletion) error

	// Get returns the value of key, or nil if it has none. An empty value is not nil.
	Get(ctx context.Context, key string) ([]byte, error)

	// Put durably sets the value of key.
	Put(ctx context.Context, key string, value []byte) error

	// Remove durably takes keys away, in one transaction. Those that are not there are no error.
	Remove(ctx context.Context, keys ...string) error

	// Keys returns the keys that start with prefix, in order.
	Keys(ctx context.Context, prefix string) ([]string, error)

	// FirstKey returns the first of those, or "", however many there are.
	FirstKey(ctx context.Context, prefix string) (string, error)

	// PutChunks durably stores chunks, and entries that refer to them, in one transaction. A chunk takes
	// the place of one with its ID, so storing it again mends damage and takes no more room.
	PutChunks(ctx context.Context, chunks []Chunk, entries ...Entry) error

	// Chunk returns the data stored under id, or nil if there is none. The caller verifies it.
	Chunk(ctx context.Context, id Hash) ([]byte, error)

	// Collect removes the chunks that mark leaves out, and counts them. It spares every chunk that is
	// stored, anew or again, by a write that had not landed when mark was called. Writes go on meanwhile.
	Collect(ctx context.Context, mark func() (map[Hash]bool, error)) (int, error)

	// Reclaim rids the store's files of what has been removed, in steps between which writes go on.
	Reclaim(ctx context.Context) error

	// Close waits for a write in progress and releases the store. Later calls to other methods fail.
	Close() error
}

// Status is what must be known of a lineage without reading its log, so that start-up can skip idle ones.
// The caller gives it with every write.
type Status struct {
	// Wake is when the lineage next needs loading, in Unix ms, or 0 for never.
	Wake int64
	// Open counts the effects that are not terminal.
	Open int
	// Active means that it has work to load at start-up: queued, in flight, blocked or parked.
	Active bool
	// Attention means that something is parked, blocked or held.
	Attention bool
	// Detached means that it is a fork or an import, which never dispatches.
	Detached bool
	// Program is the digest of the program last activated.
	Program string
	// Time is that of the last record, in Unix ms. An activation that finds and leaves it at rest does not count.
	Time int64
}

// Summary is a lineage as of one commit.
type Summary struct {
	Name   string
	Tip    Tip
	Status Status
}

// Write adds one frame to a lineage that ends at Prev, and replaces its status.
type Write struct {
	Lineage string
	Prev    Tip
	Frame   Frame
	Status  Status
	// Chunks are those that the frame refers to. They land with it, as by PutChunks.
	Chunks []Chunk
}

// Chunk is a piece of something large, named by a hash of what it means. Its data is opaque here.
type Chunk struct {
	ID   Hash
	Data []byte
}

// Summary returns the lineage as it is once w has landed.
func (w *Write) Summary() Summary {
	return Summary{Name: w.Lineage, Tip: w.Frame.Tip(), Status: w.Status}
}

// Query selects lineages. The zero value selects them all.
type Query struct {
	// After skips names up to and including this one: the last of the previous page. Waking ignores it.
	After  string
	Prefix string
	// Limit is the most to return, or 0 for no limit.
	Limit int
	Only  Filter
}

// Matches reports whether q selects s, whatever its limit.
func (q Query) Matches(s Summary) bool {
	return (q.Only == Waking || s.Name > q.After) && strings.HasPrefix(s.Name, q.Prefix) && q.Only.Matches(s.Status)
}

// Page sorts summaries that q matches, and returns as many as its limit allows.
func (q Query) Page(found []Summary) []Summary {
	slices.SortFunc(found, func(a, b Summary) int {
		if q.Only == Waking && a.Status.Wake != b.Status.Wake {
			return cmp.Compare(a.Status.Wake, b.Status.Wake)
		}
		return strings.Compare(a.Name, b.Name)
	})
	if q.Limit > 0 {
		return found[:min(len(found), q.Limit)]
	}
	return found
}

// Filter selects lineages by their status.
type Filter uint8

// The filters.
const (
	All       Filter = iota
	Active           // Status.Active
	Open             // Status.Open > 0
	Attention        // Status.Attention
	Waking           // Status.Wake != 0, earliest first
)

// Matches reports whether f selects a lineage with status s.
func (f Filter) Matches(s Status) bool {
	switch f {
	case Active:
		return s.Active
	case Open:
		return s.Open > 0
	case Attention:
		return s.Attention
	case Waking:
		return s.Wake != 0
	default:
		return true
	}
}
