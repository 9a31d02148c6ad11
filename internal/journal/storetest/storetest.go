// Package storetest is the conformance suite that every journal.Store passes. It knows a store only
// through that interface.
package storetest

import (
	"context"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tarski/tarski/internal/journal"
)

// Backend is a kind of store under test.
type Backend struct {
	// New returns a function that opens one store, empty at first. The suite closes what it opens.
	New func(t *testing.T) (open func() (journal.Store, error))
	// Durable means that opening the store again after Close finds all that was written.
	Durable bool
}

// Run runs the suite.
func Run(t *testing.T, b Backend) {
	for name, test := range map[string]func(*testing.T, *subject){
		"an empty store":                             testEmpty,
		"a conflict writes nothing":                  testConflict,
		"malformed writes are refused":               testMalformed,
		"any bytes survive":                          testBytes,
		"slices are not shared":                      testAliasing,
		"a long lineage reads in order":              testLongLineage,
		"reading stops at the given tip":             testReadWhileAppending,
		"reading starts at the given head":           testReadAfter,
		"many lineages page and filter":              testManyLineages,
		"one of many racing appends wins":            testRace,
		"readers see every finished append":          testReadersAndWriters,
		"chunks are kept by id":                      testChunks,
		"chunks land with their frame or not":        testChunksOfFrames,
		"a deleted name is never used again":         testDelete,
		"a deletion conflicts as a write does":       testDeleteConflict,
		"a deletion or a racing append wins":         testDeleteRace,
		"a read under way ends as deleted":           testDeleteUnderRead,
		"resting lineages come as they age":          testResting,
		"collection spares what is stored during it": testCollect,
		"a done context or closed store fails":       testClosed,
	} {
		t.Run(name, func(t *testing.T) { test(t, b.start(t)) })
	}
	t.Run("any history matches a model", func(t *testing.T) { testModel(t, b) })
}

// subject is one store under test.
type subject struct {
	journal.Store
	open    func() (journal.Store, error)
	durable bool
}

// reporter is what testing.T and rapid.T share.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

func (b Backend) start(t *testing.T) *subject {
	s := &subject{open: b.New(t), durable: b.Durable}
	var err error
	s.Store, err = s.open()
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// reopen closes the store and opens it again, if it is of a kind that keeps its contents.
func (s *subject) reopen(t reporter) {
	t.Helper()
	if s.durable {
		must(t, s.Close())
		store, err := s.open()
		must(t, err)
		s.Store = store
	}
}

// Next returns the write that adds one record to a lineage.
func Next(to journal.Summary, data []byte, status journal.Status) journal.Write {
	return journal.Write{Lineage: to.Name, Prev: to.Tip, Frame: journal.Seal(to.Name, to.Tip, to.Tip.Head+1, data), Status: status}
}

// first returns the write that starts a lineage.
func first(name, data string) journal.Write {
	return Next(journal.Summary{Name: name}, []byte(data), journal.Status{})
}

func must(t reporter, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func same[T any](t reporter, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) { // cmp is too slow for megabytes that match
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s (-want +got):\n%s", what, diff)
		}
	}
}

// ReadAll returns a lineage's verified frames up to of.Tip.
func ReadAll(ctx context.Context, s journal.Store, of journal.Summary) ([]journal.Frame, error) {
	var frames []journal.Frame
	for f, err := range journal.Read(ctx, s, of) {
		if err != nil {
			return nil, err
		}
		frames = append(frames, f)
	}
	return frames, nil
}

// holds requires that a lineage is exactly these writes.
func holds(ctx context.Context, t reporter, s journal.Store, writes ...journal.Write) {
	t.Helper()
	last := writes[len(writes)-1]
	got, err := s.Lineage(ctx, last.Lineage)
	must(t, err)
	same(t, "summary", got, last.Summary())

	frames, err := ReadAll(ctx, s, got)
	must(t, err)
	same(t, "number of frames", len(frames), len(writes))
	for i, w := range writes {
		same(t, "frame", frames[i], w.Frame)
	}
}
