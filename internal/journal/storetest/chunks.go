package storetest

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

func piece(id byte, data string) journal.Chunk {
	return journal.Chunk{ID: journal.Hash{31: id}, Data: []byte(data)}
}

func (s *subject) chunk(t *testing.T, id byte) []byte {
	t.Helper()
	data, err := s.Chunk(t.Context(), piece(id, "").ID)
	must(t, err)
	return data
}

func testChunks(t *testing.T, s *subject) {
	largest := strings.Repeat("\x00\xff", journal.MaxChunk/2)
	given := []journal.Chunk{piece(0, "zero"), piece(1, largest), piece(2, "damaged"), piece(0, "zero")}
	must(t, s.PutChunks(t.Context(), given))
	must(t, s.PutChunks(t.Context(), []journal.Chunk{piece(2, "mended")}))
	must(t, s.PutChunks(t.Context(), nil))
	clear(given[0].Data)
	clear(given[3].Data)
	clear(s.chunk(t, 0))
	for _, data := range []string{"", largest + "x"} {
		err := s.PutChunks(t.Context(), []journal.Chunk{piece(3, "fine"), piece(4, data)})
		same(t, "a chunk of the wrong size", diag.Code(err), "store.write.invalid")
	}
	s.reopen(t)
	for id, want := range []string{"zero", largest, "mended"} {
		same(t, "chunk", string(s.chunk(t, byte(id))), want)
	}
	same(t, "a chunk of a refused batch is absent", s.chunk(t, 3) == nil, true)
}

func testChunksOfFrames(t *testing.T, s *subject) {
	with := func(name string, chunks ...journal.Chunk) journal.Write {
		w := first(name, "refers")
		w.Chunks = chunks
		return w
	}
	must(t, s.Append(t.Context(), []journal.Write{with("a", piece(1, "shared")), with("b", piece(1, "shared"), piece(2, "own"))}))
	err := s.Append(t.Context(), []journal.Write{with("c", piece(3, "lost")), with("a")})
	same(t, "a conflict", diag.Code(err), "store.conflict")
	err = s.Append(t.Context(), []journal.Write{with("c", piece(3, "lost"), piece(4, ""))})
	same(t, "an empty chunk", diag.Code(err), "store.write.invalid")
	s.reopen(t)
	for id, want := range []string{"", "shared", "own", ""} {
		same(t, "chunk", string(s.chunk(t, byte(id))), want)
	}
}
