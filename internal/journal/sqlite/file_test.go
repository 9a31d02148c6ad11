package sqlite_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// sampleNames are the lineages of the sample, which testdata/v1.db also holds. It must not change.
var sampleNames = []string{"acme:order-1", "acme:order-2", "main"}

func fillSample(t *testing.T, s journal.Store) {
	for round := range 3 {
		var writes []journal.Write
		for i, name := range sampleNames {
			at, err := s.Lineage(t.Context(), name)
			must(t, err)
			writes = append(writes, storetest.Next(at, fmt.Appendf(nil, "record %d of %s", round, name), journal.Status{
				Wake: int64(i) * 1_800_000_000_000, Open: i, Active: i > 0, Attention: i == 1, Detached: i == 0,
				Program: "sha256:0123", Time: 1_700_000_000_000 + int64(round),
			}))
		}
		must(t, s.Append(t.Context(), writes))
	}
	must(t, s.Put(t.Context(), "program/0123", []byte("rule limit(5000).")))
	must(t, s.PutChunks(t.Context(), []journal.Chunk{{ID: journal.Hash{1}, Data: []byte("a piece")}}))
}

// sample returns the path of a closed store that holds the sample.
func sample(t *testing.T) string {
	path := newPath(t)
	s := open(t, path)
	fillSample(t, s)
	must(t, s.Close())
	return path
}

// answers asks a store of the sample everything. Each answer is its own text, or an error.
func answers(t *testing.T, s journal.Store) (all []any) {
	note := func(answer any, err error) {
		if err != nil {
			all = append(all, err)
		} else {
			all = append(all, fmt.Sprintf("%+v", answer))
		}
	}
	for _, name := range sampleNames {
		at, err := s.Lineage(t.Context(), name)
		if note(at, err); err != nil {
			note(nil, err)
		} else {
			note(storetest.ReadAll(t.Context(), s, at))
		}
	}
	for only := journal.All; only <= journal.Waking; only++ {
		note(s.Lineages(t.Context(), journal.Query{Only: only}))
	}
	note(s.Get(t.Context(), "program/0123"))
	note(s.Keys(t.Context(), ""))
	note(s.Chunk(t.Context(), journal.Hash{1}))
	return all
}

func readFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func writeFile(t *testing.T, content []byte) string {
	path := newPath(t)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// edit runs SQL on a file, as someone with a SQLite shell would.
func edit(t *testing.T, path, statements string) string {
	db, err := sql.Open("sqlite", path)
	must(t, err)
	_, err = db.Exec(statements)
	must(t, err)
	must(t, db.Close())
	return path
}

func holdsSample(t *testing.T, s journal.Store) {
	t.Helper()
	model := memory.New()
	fillSample(t, model)
	if got, want := answers(t, s), answers(t, model); !slices.Equal(got, want) {
		t.Fatalf("got %v\nwant %v", got, want)
	}
}

func TestAStoreOfTheFirstFormatOpens(t *testing.T) {
	s := open(t, writeFile(t, readFile(t, "testdata/v1.db")))
	holdsSample(t, s)
	fillSample(t, s)
}

func TestReadingLeavesTheFileUnchanged(t *testing.T) {
	path := sample(t)
	before := readFile(t, path)
	s := open(t, path)
	holdsSample(t, s)
	must(t, s.Close())
	if !bytes.Equal(readFile(t, path), before) {
		t.Error("the file changed")
	}
	if left, _ := filepath.Glob(path + "?*"); !slices.Equal(left, []string{path + ".lock"}) {
		t.Errorf("files left beside the store: %q", left)
	}
}

func TestAnyPathNamesItsOwnPrivateFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("these names and modes are not Windows's")
	}
	t.Chdir(t.TempDir())
	for _, path := range []string{"a b/c?mode=ro#d/100%.db", "a b/%41 é.db", "x/:memory:", "file:y/z?"} {
		s := open(t, path)
		fillSample(t, s)
		for file, want := range map[string]os.FileMode{
			filepath.Dir(path): 0o700, path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600, path + ".holder": 0o600,
		} {
			info, err := os.Stat(file)
			must(t, err)
			if info.Mode().Perm() != want {
				t.Errorf("%s has mode %v, want %v", file, info.Mode(), want)
			}
		}
		must(t, s.Close())
		holdsSample(t, open(t, writeFile(t, readFile(t, path))))
	}
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	good := readFile(t, sample(t))
	for name, test := range map[string]struct{ path, code, cause string }{
		"text":                     {writeFile(t, []byte("order,cents\n")), "store.foreign", "not a SQLite file"},
		"another database":         {edit(t, newPath(t), "CREATE TABLE people (name)"), "store.foreign", "not a tarski store"},
		"empty":                    {writeFile(t, nil), "store.corrupt", "empty"},
		"cut in its header":        {writeFile(t, good[:10]), "store.corrupt", "truncated"},
		"cut in half":              {writeFile(t, good[:len(good)/2]), "store.corrupt", "truncated"},
		"one byte short":           {writeFile(t, good[:len(good)-1]), "store.corrupt", "truncated"},
		"garbage after the header": {writeFile(t, append(good[:100:100], bytes.Repeat([]byte("junk"), len(good)/4)...)), "store.corrupt", "malformed"},
		"a dropped table":          {edit(t, sample(t), "DROP TABLE frames"), "store.corrupt", "no such table"},
		"a newer schema": {
			edit(t, sample(t), "INSERT INTO schema_versions (version_id, is_applied) VALUES (99, 1)"), "store.schema.newer", "version 99",
		},
	} {
		before := readFile(t, test.path)
		_, err := sqlite.Open(t.Context(), test.path, sqlite.Options{})
		if diag.Code(err) != test.code || !strings.HasPrefix(err.Error(), test.path) || !strings.Contains(diag.From(err).Message, test.cause) {
			t.Errorf("%s: got %v, want %s for %s", name, err, test.code, test.cause)
		}
		if !bytes.Equal(readFile(t, test.path), before) {
			t.Errorf("%s: the file changed", name)
		}
		if _, held := sqlite.Holder(test.path); held {
			t.Errorf("%s: still locked", name)
		}
	}
}

func TestPathsThatCannotBeAStore(t *testing.T) {
	orphan := newPath(t)
	must(t, os.WriteFile(orphan+"-wal", []byte("commits"), 0o600))
	for path, code := range map[string]string{
		t.TempDir(): "store.foreign",
		"":          "store.foreign",
		filepath.Join(writeFile(t, nil), "store.db"): "store.unavailable",
		orphan: "store.corrupt",
	} {
		if _, err := sqlite.Open(t.Context(), path, sqlite.Options{}); diag.Code(err) != code {
			t.Errorf("%q: got %v, want %s", path, err, code)
		}
	}
}
