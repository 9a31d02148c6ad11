package sqlite_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

func TestCommitsLostFromTheWALAreReportedAndATornOneIsNot(t *testing.T) {
	const header, frame = 32, 24 + 8192
	path := newPath(t)
	s := open(t, path)
	fillSample(t, s)
	file, wal, shm := readFile(t, path), readFile(t, path+"-wal"), readFile(t, path+"-shm")
	must(t, s.Put(t.Context(), "last", make([]byte, 30_000)))
	longer, laterSHM := readFile(t, path+"-wal"), readFile(t, path+"-shm")
	flip := func(b []byte, at int) []byte {
		b = bytes.Clone(b)
		b[at] ^= 4
		return b
	}
	for name, c := range map[string]struct {
		wal, shm []byte
		corrupt  bool
	}{
		"whole":                               {wal, shm, false},
		"whole, and moved without its index":  {wal, nil, false},
		"whole, with a damaged index":         {wal, flip(shm, 19), false},
		"an unfinished commit":                {longer[:len(longer)-100], shm, false},
		"an unfinished commit with a hole":    {flip(longer, len(wal)+frame+100), shm, false},
		"damage in the first commit":          {flip(wal, header+100), nil, true},
		"damage in the commit before last":    {flip(longer, len(wal)-100), nil, true},
		"damage in a page's salt":             {flip(wal, header+9), nil, true},
		"damage in the header":                {flip(wal, 17), nil, true},
		"damage in the last, finished commit": {flip(longer, len(wal)+frame+100), laterSHM, true},
		"cut at the end of a commit":          {wal, laterSHM, true},
		"deleted":                             {nil, shm, true},
	} {
		t.Run(name, func(t *testing.T) {
			crashed := writeFile(t, file)
			for suffix, content := range map[string][]byte{"-wal": c.wal, "-shm": c.shm} {
				if content != nil {
					must(t, os.WriteFile(crashed+suffix, content, 0o600))
				}
			}
			if !c.corrupt {
				holdsSample(t, open(t, crashed))
				return
			}
			for range 2 { // the first refusal must leave the evidence
				if _, err := sqlite.Open(t.Context(), crashed, sqlite.Options{}); diag.Code(err) != "store.corrupt" {
					t.Fatalf("got %v, want store.corrupt", err)
				}
			}
		})
	}
}

func TestAPageThatHasLostARowIsNeverMisread(t *testing.T) {
	const pageSize = 8192
	good := readFile(t, sample(t))
	want := answers(t, open(t, writeFile(t, good)))
	for page := 2 * pageSize; page < len(good); page += pageSize {
		// Bytes 3 and 4 of a page count its rows. A chunk is only ever sought by one who knows that it exists.
		rows := binary.BigEndian.Uint16(good[page+3:])
		if rows == 0 || bytes.Contains(good[page+pageSize-64:page+pageSize], (&journal.Hash{1})[:]) {
			continue
		}
		damaged := bytes.Clone(good)
		binary.BigEndian.PutUint16(damaged[page+3:], rows-1)
		damageFound(t, writeFile(t, damaged), "a row less", want)
	}
}
