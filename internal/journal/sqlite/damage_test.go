package sqlite_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

// damageFound opens a damaged sample and returns the errors that it gives. Every answer that is not
// store.corrupt must be the right one.
func damageFound(t *testing.T, path, what string, want []any) (found string) {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path, sqlite.Options{})
	got := []any{err}
	if err == nil {
		got = answers(t, s)
		must(t, s.Close())
	}
	for i, answer := range got {
		if err, failed := answer.(error); failed && diag.Code(err) == "store.corrupt" {
			found += err.Error()
		} else if answer != want[i] {
			t.Errorf("%s: got %v\nwant %v", what, answer, want[i])
		}
	}
	return found
}

func TestEditedRowsAreReported(t *testing.T) {
	want := answers(t, open(t, sample(t)))
	for statement, cause := range map[string]string{
		"UPDATE frames SET data = x'00' WHERE id = 6":           `"main", head 2: the frame does not match its hash`,
		"UPDATE frames SET prev = 5 WHERE id = 9":               `"main", head 1: the frame does not match its hash`,
		"UPDATE frames SET prev = id":                           `"main", head 1: the frame that should start here is missing`,
		"UPDATE frames SET prev = 9 WHERE id = 3":               "",
		"DELETE FROM frames WHERE id = 6":                       `"main", head 1: the frame that should start here is missing`,
		"DELETE FROM frames WHERE id = 9":                       `"main": its last frame is missing`,
		"UPDATE frames SET status = x'00000000' WHERE id = 9":   `"main", head 3: its summary fails`,
		"UPDATE frames SET last_head = 2 WHERE id = 9":          `"main", head 2: its summary fails`,
		"UPDATE lineages SET frame = 6 WHERE name = 'main'":     `fails its checksum at "main"`,
		"UPDATE lineages SET name = 'mail' WHERE name = 'main'": `fails its checksum at "mail"`,
		"UPDATE indexed SET frame = 3":                          "fails its checksum",
		"DELETE FROM indexed":                                   "fails its checksum",
		"UPDATE entries SET value = CAST('rule x(1).' AS BLOB)": `the value of "program/0123" fails`,
		"UPDATE entries SET key = 'program/0124'":               `the key "program/0124" fails`,
	} {
		if found := damageFound(t, edit(t, sample(t), statement), statement, want); !strings.Contains(found, cause) {
			t.Errorf("%s: got %q, want %s", statement, found, cause)
		}
	}
}

// Bytes all through the rows of the log, the index and the entries are changed in turn.
func TestAFlippedBitInARowIsNeverMisread(t *testing.T) {
	const pageSize = 8192
	path := sample(t)
	good := readFile(t, path)
	want := answers(t, open(t, writeFile(t, good)))
	flips, reported := 0, 0
	for page := pageSize; page < len(good); page += pageSize {
		content := good[page : page+pageSize]
		if !bytes.Contains(content, []byte("acme:")) && !bytes.Contains(content, []byte("program/")) {
			continue
		}
		// Bytes 5 and 6 of a page say where its rows start.
		for at := page + int(content[5])<<8 + int(content[6]); at < page+pageSize; at += 5 {
			damaged := bytes.Clone(good)
			damaged[at] ^= 1 << (at % 8)
			must(t, os.WriteFile(path, damaged, 0o600))
			if flips++; damageFound(t, path, fmt.Sprint("byte ", at), want) != "" {
				reported++
			}
		}
	}
	if reported < 50 {
		t.Errorf("only %d of %d flips were reported: the test misses the rows", reported, flips)
	}
}

func TestAFullDiskLosesNothingAndWorkResumes(t *testing.T) {
	s := open(t, newPath(t))
	fillSample(t, s)
	must(t, s.Exec("PRAGMA max_page_count = 1")) // SQLite takes that as the present size
	large := make([]byte, 1<<20)
	writes := []journal.Write{
		storetest.Next(journal.Summary{Name: "small"}, nil, journal.Status{}),
		storetest.Next(journal.Summary{Name: "large"}, large, journal.Status{}),
	}
	for _, err := range []error{s.Append(t.Context(), writes), s.Put(t.Context(), "large", large)} {
		if diag.Code(err) != "store.full" || diag.From(err).Class != diag.Unavailable {
			t.Fatalf("got %v, want store.full", err)
		}
	}
	holdsSample(t, s)

	must(t, s.Exec("PRAGMA max_page_count = 100000"))
	must(t, s.Append(t.Context(), writes))
	_, err := storetest.ReadAll(t.Context(), s, writes[1].Summary())
	must(t, err)
}

func TestACommitThatFailsAfterLandingIsSeen(t *testing.T) {
	s := open(t, newPath(t))
	w := storetest.Next(journal.Summary{Name: "main"}, []byte("once"), journal.Status{})
	must(t, s.Replace("COMMIT", "COMMIT; SELECT abs(-9223372036854775808)"))
	if err := s.Append(t.Context(), []journal.Write{w}); err == nil {
		t.Fatal("the commit did not fail")
	}
	must(t, s.Replace("COMMIT", "COMMIT"))

	got, err := s.Lineage(t.Context(), "main")
	must(t, err)
	if got != w.Summary() {
		t.Errorf("got %+v, want the write that landed", got)
	}
	if err := s.Append(t.Context(), []journal.Write{w}); diag.Code(err) != "store.conflict" {
		t.Errorf("writing it again: got %v, want a conflict", err)
	}
	fillSample(t, s)
}

func TestAWriteIsNotAcknowledgedInsideATransactionThatWasLeftOpen(t *testing.T) {
	s := open(t, newPath(t))
	fillSample(t, s)
	must(t, s.Replace("COMMIT", "SELECT abs(-9223372036854775808)"))
	must(t, s.Replace("ROLLBACK", "SELECT 1"))
	if err := s.Put(t.Context(), "lost", nil); err == nil {
		t.Fatal("the commit did not fail")
	}
	must(t, s.Replace("COMMIT", "COMMIT"))
	must(t, s.Replace("ROLLBACK", "ROLLBACK"))

	lone := []journal.Write{storetest.Next(journal.Summary{Name: "lone"}, []byte("once"), journal.Status{})}
	if err := s.Append(t.Context(), lone); err == nil {
		t.Fatal("the write was acknowledged with no commit")
	}
	must(t, s.Append(t.Context(), lone))
}
