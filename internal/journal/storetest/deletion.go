package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/journal"
)

// Removal returns the deletion of a lineage as it is.
func Removal(of journal.Summary, prefixes ...string) journal.Deletion {
	return journal.Deletion{Tombstone: journal.Tombstone{Lineage: of.Name, Time: 7, Actor: "someone"}, Tip: of.Tip, Prefixes: prefixes}
}

func conflicts(t *testing.T, err error, names ...string) {
	t.Helper()
	lost, ok := errors.AsType[*journal.ConflictError](err)
	if !ok {
		t.Fatalf("got %v, want a conflict", err)
	}
	same(t, "conflicts", lost.Lineages, names)
}

func testDelete(t *testing.T, s *subject) {
	ctx, stays := t.Context(), first("stays", "s")
	goes := Next(journal.Summary{Name: "goes"}, []byte("g"), journal.Status{Wake: 5, Active: true})
	must(t, s.Append(ctx, []journal.Write{stays, goes}))
	for _, key := range []string{"k/goes/1", "k/goes/é", "k/goes0", "other"} {
		must(t, s.Put(ctx, key, nil))
	}
	must(t, s.Remove(ctx, "other", "absent"))
	deletions := []journal.Deletion{Removal(goes.Summary(), "k/goes/"), Removal(journal.Summary{Name: "unused"})}
	must(t, s.Delete(ctx, deletions))
	more := Next(stays.Summary(), []byte("t"), journal.Status{})
	must(t, s.Append(ctx, []journal.Write{more}))

	for range 2 {
		for _, d := range deletions {
			_, err := s.Lineage(ctx, d.Lineage)
			gone, _ := errors.AsType[*journal.DeletedError](err)
			same(t, "tombstone", gone, &journal.DeletedError{Tombstone: d.Tombstone})
			conflicts(t, s.Append(ctx, []journal.Write{first(d.Lineage, "again")}), d.Lineage)
		}
		conflicts(t, s.Append(ctx, []journal.Write{Next(goes.Summary(), nil, journal.Status{})}), "goes")
		conflicts(t, s.Delete(ctx, deletions), "goes", "unused")
		for only, want := range map[journal.Filter][]journal.Summary{journal.All: {more.Summary()}, journal.Active: nil, journal.Waking: nil} {
			listed, err := s.Lineages(ctx, journal.Query{Only: only})
			must(t, err)
			same(t, "listed", listed, want)
		}
		keys, err := s.Keys(ctx, "")
		must(t, err)
		same(t, "keys", keys, []string{"k/goes0"})
		holds(ctx, t, s, stays, more)
		must(t, s.Reclaim(ctx))
		s.reopen(t)
	}
}

func testDeleteConflict(t *testing.T, s *subject) {
	ctx, a, b := t.Context(), first("a", "1"), first("b", "1")
	later := Next(b.Summary(), []byte("2"), journal.Status{})
	must(t, s.Append(ctx, []journal.Write{a, b, first("c", "1")}))
	must(t, s.Append(ctx, []journal.Write{later}))
	conflicts(t, s.Delete(ctx, []journal.Deletion{Removal(journal.Summary{Name: "c"}), Removal(a.Summary()), Removal(b.Summary())}), "c", "b")
	holds(ctx, t, s, a)
	holds(ctx, t, s, b, later)
}

func testDeleteRace(t *testing.T, s *subject) {
	ctx := t.Context()
	for i := range 12 {
		at := journal.Summary{Name: fmt.Sprint("raced-", i)}
		if w := first(at.Name, "1"); i%2 == 0 {
			must(t, s.Append(ctx, []journal.Write{w}))
			at = w.Summary()
		}
		var deleted, appended, restarted error
		var racers sync.WaitGroup
		racers.Go(func() { deleted = s.Delete(ctx, []journal.Deletion{Removal(at)}) })
		racers.Go(func() { appended = s.Append(ctx, []journal.Write{Next(at, nil, journal.Status{})}) })
		if at.Tip.Head > 0 {
			racers.Go(func() { restarted = s.Append(ctx, []journal.Write{first(at.Name, "again")}) })
		}
		racers.Wait()
		_, err := s.Lineage(ctx, at.Name)
		if (deleted == nil) == (appended == nil) || journal.IsDeleted(err) != (deleted == nil) || at.Tip.Head > 0 && restarted == nil {
			t.Fatalf("deleted: %v; appended: %v; started again: %v; then: %v", deleted, appended, restarted, err)
		}
	}
}

func testDeleteUnderRead(t *testing.T, s *subject) {
	ctx, at := t.Context(), journal.Summary{Name: "long"}
	for range 4 {
		w := Next(at, bytes.Repeat([]byte{1}, 1<<20), journal.Status{})
		must(t, s.Append(ctx, []journal.Write{w}))
		at = w.Summary()
	}
	for f, err := range journal.Read(ctx, s, at) {
		if err != nil && !journal.IsDeleted(err) {
			t.Fatalf("a read under way: %v", err)
		}
		if f.First == 1 {
			must(t, s.Delete(ctx, []journal.Deletion{Removal(at)}))
			must(t, s.Reclaim(ctx))
		}
	}
	if _, err := ReadAll(ctx, s, at); !journal.IsDeleted(err) {
		t.Fatalf("a read of an old summary: %v", err)
	}
}

func testResting(t *testing.T, s *subject) {
	ctx, tips := t.Context(), map[string]journal.Summary{}
	add := func(name string, status journal.Status) {
		w := Next(journal.Summary{Name: name, Tip: tips[name].Tip}, nil, status)
		must(t, s.Append(ctx, []journal.Write{w}))
		tips[name] = w.Summary()
	}
	add("from a wrong clock", journal.Status{Time: 9000})
	for i, status := range []journal.Status{{Open: 1}, {Attention: true}, {Wake: 1}, {Detached: true}} {
		status.Time = 1
		add(fmt.Sprint("busy", i), status)
	}
	for i, name := range []string{"c", "again", "b", "a", "again", "young"} {
		add(name, journal.Status{Time: 10 * int64(i+1)})
	}
	add("b", tips["b"].Status)
	cursor := ""
	take := func(before, next int64, want ...string) {
		t.Helper()
		var got []string
		page := journal.RestPage{More: true}
		for ; page.More; cursor = page.Cursor {
			var err error
			page, err = s.Resting(ctx, journal.RestQuery{Cursor: cursor, Before: before, Now: 100, Limit: 2})
			must(t, err)
			for _, l := range page.Lineages {
				same(t, "summary", l, tips[l.Name])
				got = append(got, l.Name)
			}
		}
		same(t, "resting", got, want)
		same(t, "next", page.Next, next)
	}
	take(50, 50, "c", "b", "a")
	s.reopen(t)
	take(50, 50)
	take(51, 60, "again")
}

func testCollect(t *testing.T, s *subject) {
	ctx := t.Context()
	chunks := make([]journal.Chunk, 700)
	for i := range chunks {
		chunks[i] = journal.Chunk{ID: journal.Hash{byte(i), byte(i >> 8)}, Data: []byte{1}}
	}
	must(t, s.PutChunks(ctx, chunks[1:]))
	failed := errors.New("the mark failed")
	if removed, err := s.Collect(ctx, func() (map[journal.Hash]bool, error) { return nil, failed }); removed != 0 || !errors.Is(err, failed) {
		t.Fatalf("a failed mark removed %d: %v", removed, err)
	}
	removed, err := s.Collect(ctx, func() (map[journal.Hash]bool, error) {
		w := first("a", "1")
		w.Chunks = chunks[2:3]
		return map[journal.Hash]bool{chunks[3].ID: true}, errors.Join(s.PutChunks(ctx, chunks[:2]), s.Append(ctx, []journal.Write{w}))
	})
	must(t, err)
	same(t, "removed", removed, len(chunks)-4)
	for i, c := range chunks[:8] {
		data, err := s.Chunk(ctx, c.ID)
		must(t, err)
		same(t, fmt.Sprint("chunk ", i, " is kept"), data != nil, i < 4)
	}
}
