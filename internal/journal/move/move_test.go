package move_test

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/move"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var must = diagtest.Must

// contents is what a store shows of the things that fill puts in it.
type contents struct {
	Summaries []journal.Summary
	Frames    [][]journal.Frame
	Values    [][]byte
}

const chunks = 130

// fill adds two records to each of some lineages, with entries and chunks, and returns all that the store then has.
func fill(t *testing.T, path string, lineages int) contents {
	s, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	must(t, err)
	defer func() { must(t, s.Close()) }()
	for _, data := range []string{"", "\x00\xff"} {
		var writes []journal.Write
		for i := range lineages {
			at, err := s.Lineage(t.Context(), fmt.Sprint("é:", i))
			must(t, err)
			status := journal.Status{Open: 1, Active: i%2 == 0, Attention: i%3 == 0, Detached: i%5 == 0, Wake: int64(i), Time: 7, Program: "p"}
			writes = append(writes, storetest.Next(at, []byte(data), status))
		}
		for i := range chunks {
			writes[0].Chunks = append(writes[0].Chunks, journal.Chunk{ID: journal.Hash{byte(i)}, Data: []byte{byte(i)}})
		}
		must(t, s.Append(t.Context(), writes))
		must(t, s.Put(t.Context(), fmt.Sprint("key", len(data)), []byte(data)))
	}
	return read(t, s)
}

func read(t *testing.T, s journal.Store) (c contents) {
	var err error
	c.Summaries, err = s.Lineages(t.Context(), journal.Query{})
	must(t, err)
	for _, summary := range c.Summaries {
		frames, err := storetest.ReadAll(t.Context(), s, summary)
		must(t, err)
		for i := range frames {
			frames[i].Data = append([]byte{}, frames[i].Data...)
		}
		c.Frames = append(c.Frames, frames)
	}
	add := func(value []byte, err error) {
		must(t, err)
		c.Values = append(c.Values, value)
	}
	add(s.Get(t.Context(), "key0"))
	add(s.Get(t.Context(), "key2"))
	for i := range chunks {
		add(s.Chunk(t.Context(), journal.Hash{byte(i)}))
	}
	return c
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "store.db") }

// opens requires the codes with which the source and the target fail to open, or "" for one that opens.
func opens(t *testing.T, path, url, source, target string) {
	t.Helper()
	from, errFrom := sqlite.Open(t.Context(), path, sqlite.Options{})
	if errFrom == nil {
		must(t, from.Close())
	}
	to, errTo := postgres.Open(t.Context(), url, postgres.Options{})
	if errTo == nil {
		must(t, to.Close())
	}
	if diag.Code(errFrom) != source || diag.Code(errTo) != target {
		t.Fatalf("opening the source gave %v, and the target %v; want %q and %q", errFrom, errTo, source, target)
	}
}

func arrived(t *testing.T, path, url string, want contents) {
	t.Helper()
	opens(t, path, url, "store.moved", "")
	s, err := postgres.Open(t.Context(), url, postgres.Options{})
	must(t, err)
	defer func() { must(t, s.Close()) }()
	if !reflect.DeepEqual(read(t, s), want) {
		t.Fatal("the target does not hold what the source did")
	}
}

// stepwise gives fn the steps of a move.
func stepwise(t *testing.T, path, url string, fn func(steps []func(context.Context) error)) {
	from, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	must(t, err)
	to, err := postgres.Open(t.Context(), url, postgres.Options{EvenArriving: true})
	must(t, err)
	fn(move.Steps(from, to))
	must(t, from.Close())
	must(t, to.Close())
}

func interrupt(t *testing.T, path, url string, after int) {
	stepwise(t, path, url, func(steps []func(context.Context) error) {
		for _, step := range steps[:after] {
			must(t, step(t.Context()))
		}
	})
}

func refused(t *testing.T, path, url, code string) {
	t.Helper()
	_, err := move.Run(t.Context(), path, url)
	diagtest.Fails(t, err, code)
}

func TestAStoreArrivesWhole(t *testing.T) {
	const lineages = 1030 // more than a page
	url, path := pgtest.URL(t), newPath(t)
	want := fill(t, path, lineages)
	report, err := move.Run(t.Context(), path, url)
	must(t, err)
	if report != (move.Report{Lineages: lineages, Records: 2 * lineages, OpenEffects: lineages, Entries: 3, Chunks: chunks}) {
		t.Errorf("the report is %+v", report)
	}
	arrived(t, path, url, want)
}

func TestAnInterruptedMoveLeavesAtMostOneUsableStoreAndCanBeRunAgain(t *testing.T) {
	const unfinished = "store.move.unfinished"
	for i, codes := range [][2]string{{"", unfinished}, {"", unfinished}, {"store.moved", unfinished}, {"store.moved", ""}} {
		url, path := pgtest.URL(t), newPath(t)
		want := fill(t, path, 2)
		interrupt(t, path, url, i+1)
		opens(t, path, url, codes[0], codes[1])
		if codes[0] == "" {
			want = fill(t, path, 3) // the source went back to work
		}
		report, err := move.Run(t.Context(), path, url)
		must(t, err)
		if report.Resumed != (codes[0] != "") {
			t.Errorf("after step %d, the report is %+v", i+1, report)
		}
		arrived(t, path, url, want)
	}
}

func TestNoMoveReplacesAnotherStoreOrMakesASecondLiveCopy(t *testing.T) {
	abandoned, url, path, other := pgtest.URL(t), pgtest.URL(t), newPath(t), newPath(t)
	want := fill(t, path, 2)
	fill(t, other, 1)
	interrupt(t, path, abandoned, 2)
	interrupt(t, path, url, 3)
	refused(t, other, url, "store.move.not_empty")
	refused(t, path, abandoned, "store.moved")

	_, err := move.Run(t.Context(), path, url)
	must(t, err)
	refused(t, other, url, "store.move.not_empty")
	refused(t, newPath(t), url, "store.missing")
	opens(t, other, abandoned, "", "store.move.unfinished")
	arrived(t, path, url, want)
}

func TestACopyThatDiffersIsNoticed(t *testing.T) {
	url, path := pgtest.URL(t), newPath(t)
	fill(t, path, 2)
	stepwise(t, path, url, func(steps []func(context.Context) error) {
		for damage, code := range map[string]string{
			"UPDATE tarski.frames SET data = 'x' WHERE first_head = 1": "store.corrupt",
			"UPDATE tarski.lineages SET open = 0":                      "store.corrupt",
			"UPDATE tarski.entries SET value = 'x' WHERE key = 'key0'": "store.move.differs",
			`DELETE FROM tarski.chunks WHERE id > '\x80'`:              "store.move.differs",
			`INSERT INTO tarski.entries VALUES ('z', '')`:              "store.move.differs",
		} {
			must(t, steps[0](t.Context()))
			pgtest.Exec(t, url, damage)
			if err := steps[1](t.Context()); diag.Code(err) != code {
				t.Errorf("after %s: got %v, want %s", damage, err, code)
			}
		}
	})
}

func TestASourceThatIsInUseOrDamagedStaysWhereItIs(t *testing.T) {
	url, path := pgtest.URL(t), newPath(t)
	fill(t, path, 2)
	stepwise(t, path, url, func([]func(context.Context) error) { refused(t, path, url, "store.locked") })

	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec("UPDATE frames SET data = x'00' WHERE id = 1")
	must(t, err)
	must(t, db.Close())
	refused(t, path, url, "store.corrupt")
	opens(t, path, url, "", "")
}
