package fuzz

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/value"
)

// What decodes as a row or as records encodes to something that decodes the same.
func FuzzRecords(f *testing.F) {
	f.Add(value.Row{value.Text("a"), value.Int(-1), value.Float(1.5), value.Bool(true)}.AppendKey(nil))
	s := busySite(f)
	for _, summary := range must(s.store.Lineages(f.Context(), journal.Query{})) {
		for frame, err := range journal.Read(f.Context(), s.store, summary) {
			f.Add(must(frame, err).Data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var row, again value.Row
		if row.UnmarshalBinary(data) == nil && (again.UnmarshalBinary(row.AppendKey(nil)) != nil || !slices.Equal(row, again)) {
			t.Fatalf("%v became %v", row, again)
		}
		for r, err := range record.Decode(data, 1) {
			if err != nil {
				coded(t, err)
				return
			}
			var once, twice bytes.Buffer
			r.Encode(&once)
			for r, err := range record.Decode(once.Bytes(), 1) {
				must(r, err).Encode(&twice)
			}
			if !bytes.Equal(once.Bytes(), twice.Bytes()) {
				t.Fatalf("%x became %x", once.Bytes(), twice.Bytes())
			}
			if r.Sealed == nil {
				must(json.Marshal(r.Entry()))
			}
		}
	})
}

// splice replaces some bytes at a place.
func splice(data []byte, at uint16, cut uint8, with []byte) []byte {
	from := int(at) % (len(data) + 1)
	return slices.Concat(data[:from], with, data[min(from+int(cut), len(data)):])
}

// An altered export is refused and stores nothing, or has the facts that were exported.
func FuzzImport(f *testing.F) {
	f.Add(false, uint16(0), uint8(0), []byte("\ufeff"))
	f.Add(true, uint16(3000), uint8(1), []byte("A"))
	source := busySite(f)
	f.Fuzz(func(t *testing.T, sealed bool, at uint16, cut uint8, with []byte) {
		source.t = t
		name, relation := "main", "asked"
		if sealed {
			name, relation = "ward", "patient"
		}
		export := []byte(source.ok("GET", "/v1/lineages/"+name+"/export", ""))
		s := newSite(t, network(nil))
		before, altered := s.stored(), splice(export, at, cut, with)
		w := s.do("POST", "/v1/imports", "", nil, string(altered), time.Minute)
		if s.refused(w, before) {
			if bytes.HasSuffix(altered, export) && string(with) == "\ufeff" {
				t.Fatal(w.Body)
			}
			return
		}
		rows := func(s *site) string {
			rows, _, _ := strings.Cut(s.ok("GET", "/v1/lineages/"+name+"/facts/"+relation, ""), `"head"`)
			return rows
		}
		if rows(s) != rows(source) {
			t.Fatalf("%s came back as %s", rows(source), rows(s))
		}
	})
}

// A backup with some bytes overwritten is refused, or verifies with all that it had.
func FuzzBackup(f *testing.F) {
	f.Add(uint32(16), []byte{2})
	f.Add(uint32(4096), []byte{0xff, 0xff})
	source := siteOn(f, must(sqlite.Open(f.Context(), filepath.Join(f.TempDir(), "store.db"), sqlite.Options{})), network(nil)).fill()
	backup := source.ok("GET", "/v1/backup", "")
	verify := func(t testing.TB, file []byte) (history.Contents, error) {
		path := filepath.Join(t.TempDir(), "backup.db")
		must(0, os.WriteFile(path, file, 0o600))
		store, err := sqlite.Open(context.Background(), path, sqlite.Options{})
		if err != nil {
			return history.Contents{}, err
		}
		defer store.Close()
		return node.VerifyBackup(context.Background(), store)
	}
	want := must(verify(f, []byte(backup)))
	var filled []int // most of each page is zeros
	for i := range len(backup) {
		if backup[i] != 0 {
			filled = append(filled, i)
		}
	}
	f.Fuzz(func(t *testing.T, at uint32, with []byte) {
		file := []byte(backup)
		copy(file[filled[int(at)%len(filled)]:], with)
		if got, err := verify(t, file); err != nil {
			coded(t, err)
		} else if !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v verified as %+v", want, got)
		}
	})
}

// damaged alters the nth chunk or entry that is read.
type damaged struct {
	journal.Store
	n     int
	alter func([]byte) []byte
}

func (d *damaged) read(b []byte, err error) ([]byte, error) {
	if d.n--; d.n == -1 {
		b = d.alter(b)
	}
	return b, err
}

func (d *damaged) Chunk(ctx context.Context, id journal.Hash) ([]byte, error) {
	return d.read(d.Store.Chunk(ctx, id))
}

func (d *damaged) Get(ctx context.Context, key string) ([]byte, error) {
	return d.read(d.Store.Get(ctx, key))
}

// A blob whose root or chunk is damaged reads as itself, or fails.
func FuzzChunks(f *testing.F) {
	for n := range uint8(4) {
		f.Add([]byte("some content, "), uint16(2000), n, uint16(39), uint8(1), []byte{1})
	}
	f.Fuzz(func(t *testing.T, piece []byte, times uint16, n uint8, at uint16, cut uint8, with []byte) {
		store, content := memory.New(), bytes.Repeat(piece, min(int(times), 1<<17/(len(piece)+1)))
		info := must(chunk.NewBlobs(store).Put(t.Context(), bytes.NewReader(content)))
		from := &damaged{store, int(n), func(b []byte) []byte { return splice(b, at, cut, with) }}
		var got []byte
		reader, _, err := chunk.NewBlobs(from).Open(t.Context(), info.Ref)
		if err == nil {
			got, err = io.ReadAll(reader)
		}
		if err != nil {
			coded(t, err)
		}
		if err == nil && !bytes.Equal(got, content) || err != nil && from.n >= 0 {
			t.Fatalf("%d bytes came back as %d (%v)", len(content), len(got), err)
		}
	})
}

// What is sealed opens only as it is, and in its own place.
func FuzzSealed(f *testing.F) {
	f.Add([]byte("plain"), "main 1", "main 2", uint16(24), uint8(1), []byte{})
	f.Add([]byte{}, "", "", uint16(0), uint8(0), []byte{})
	cipher := seal.Ephemeral()
	f.Fuzz(func(t *testing.T, plain []byte, place, other string, at uint16, cut uint8, with []byte) {
		sealed := cipher.Seal(plain, place)
		altered := splice(sealed, at, cut, with)
		if got, ok := cipher.Open(altered, other); ok != (place == other && bytes.Equal(sealed, altered)) || ok && !bytes.Equal(got, plain) {
			t.Fatalf("opened: %v, as %q", ok, got)
		}
	})
}
