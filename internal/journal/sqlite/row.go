package sqlite

import (
	"database/sql"
	"encoding/binary"
	"hash/crc32"

	"github.com/tarski/tarski/internal/journal"
)

// Stores in the field hold the encodings in this file. Changing one takes a migration.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// summer computes the checksums of rows, reusing one buffer.
type summer struct{ buf []byte }

// sum is the CRC-32C of a name with its length, some numbers, and any further bytes.
func (s *summer) sum(name string, numbers []int64, rest ...[]byte) int64 {
	s.buf = binary.BigEndian.AppendUint64(s.buf[:0], uint64(len(name)))
	s.buf = append(s.buf, name...)
	for _, n := range numbers {
		s.buf = binary.BigEndian.AppendUint64(s.buf, uint64(n))
	}
	crc := crc32.Update(0, castagnoli, s.buf)
	for _, part := range rest {
		crc = crc32.Update(crc, castagnoli, part)
	}
	return int64(crc)
}

// appendStatus encodes s: four signed varints (flags, wake, open, time), then the program's digest.
func appendStatus(b []byte, s journal.Status) []byte {
	for _, n := range [...]int64{s.Flags(), s.Wake, int64(s.Open), s.Time} {
		b = binary.AppendVarint(b, n)
	}
	return append(b, s.Program...)
}

func decodeStatus(b []byte) (s journal.Status, ok bool) {
	var n [4]int64
	for i := range n {
		var size int
		if n[i], size = binary.Varint(b); size <= 0 {
			return s, false
		}
		b = b[size:]
	}
	s = journal.Status{Wake: n[1], Open: int(n[2]), Time: n[3], Program: string(b)}
	s.SetFlags(n[0])
	return s, true
}

// located is a lineage's summary with the id of its last frame, which is 0 if it does not exist.
type located struct {
	journal.Summary
	frame int64
}

// summaryRow is the part of a row of frames that holds a summary.
type summaryRow struct {
	name             string
	frame, head, sum int64
	hash, status     sql.RawBytes
}

func (r *summaryRow) decode(s *summer) (located, error) {
	status, ok := decodeStatus(r.status)
	if !ok || len(r.hash) != len(journal.Hash{}) || r.sum != s.sum(r.name, []int64{r.frame, r.head}, r.hash, r.status) {
		return located{}, journal.Corrupt("lineage %q, head %d: its summary fails its checksum", r.name, r.head)
	}
	tip := journal.Tip{Head: uint64(r.head), Hash: journal.Hash(r.hash)}
	return located{Summary: journal.Summary{Name: r.name, Tip: tip, Status: status}, frame: r.frame}, nil
}

// indexRow is a row of lineages.
type indexRow struct {
	name                    string
	frame, flags, wake, sum int64
}

// indexColumns are the columns that indexRow.scan reads, with l as the table's alias.
const indexColumns = "name, frame, flags, wake, l.sum"

func (r *indexRow) checksum(s *summer) int64 { return s.sum(r.name, []int64{r.frame, r.flags, r.wake}) }

// scan reads and checks the first columns of a row, and reads the others into rest.
func (r *indexRow) scan(rows *sql.Rows, s *summer, rest ...any) error {
	if err := scan(rows, append([]any{&r.name, &r.frame, &r.flags, &r.wake, &r.sum}, rest...)...); err != nil {
		return err
	}
	return r.check(s)
}

func (r *indexRow) check(s *summer) error {
	if r.sum != r.checksum(s) {
		return journal.Corrupt("the index of lineages fails its checksum at %q", r.name)
	}
	return nil
}

// scan is rows.Scan. Each column was written with one type, so any other is damage.
func scan(rows *sql.Rows, into ...any) error {
	if err := rows.Scan(into...); err != nil {
		return journal.Corrupt("a row is missing or malformed: %w", err)
	}
	return nil
}
