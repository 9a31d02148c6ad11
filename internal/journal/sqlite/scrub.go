package sqlite

import (
	"bytes"
	"database/sql"
	"encoding/binary"
)

// When SQLite moves rows between pages it leaves copies in their unused parts, which secure_delete does
// not reach. Short of a VACUUM, which stops commits, only zeroing those parts gets rid of them. The
// layouts here are those of https://www.sqlite.org/fileformat.html.

const (
	// scrubPages is how many pages one transaction looks at.
	scrubPages = 256
	// Page 2 is a pointer map, with an entry for each page up to the next one.
	firstMap, mapEntry = 2, 5
	mapStride          = pageSize/mapEntry + 1
	// The kinds of entry that are those of a b-tree's pages.
	rootPage, treePage = 1, 5
)

// scrubber goes through the file once.
type scrubber struct{ done int64 }

func (s *scrubber) step(w *writer) (more bool, err error) {
	var pages int64
	// Someone's own VACUUM may have changed the layout, and then nothing says which page is what.
	const count = "SELECT page_count FROM pragma_page_count, pragma_auto_vacuum, pragma_page_size WHERE auto_vacuum AND page_size = ?"
	if err := w.each(count, []any{pageSize}, func(rows *sql.Rows) (bool, error) { return false, scan(rows, &pages) }); err != nil {
		return false, err
	}
	s.done = max(s.done, firstMap)
	at := s.done - (s.done-firstMap)%mapStride
	last := min(s.done+scrubPages, at+mapStride-1, pages)
	var trees []int64
	err = w.eachPage([]int64{at}, func(_ int64, pointers []byte) {
		for n := s.done + 1; n <= last; n++ {
			if kind := pointers[(n-at-1)*mapEntry]; kind == rootPage || kind == treePage {
				trees = append(trees, n)
			}
		}
	})
	changed := map[int64][]byte{}
	if err == nil && trees != nil {
		err = w.eachPage(trees, func(n int64, page []byte) {
			if zeroUnused(page) {
				changed[n] = bytes.Clone(page)
			}
		})
	}
	for n, page := range changed {
		if err == nil {
			err = w.exec("UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?", page, n)
		}
	}
	if s.done = last; last == at+mapStride-1 {
		s.done++
	}
	return s.done < pages, err
}

func (w *writer) eachPage(numbers []int64, visit func(n int64, page []byte)) error {
	return w.each("SELECT pgno, data FROM json_each(?) CROSS JOIN sqlite_dbpage ON pgno = value", []any{array(numbers)}, func(rows *sql.Rows) (bool, error) {
		var n int64
		var page sql.RawBytes
		err := scan(rows, &n, &page)
		if err == nil && len(page) == pageSize {
			visit(n, page)
		}
		return true, err
	})
}

// zeroUnused clears the gap and the free blocks of a b-tree's page, and reports whether they held
// anything. A page that makes no sense is left as it is.
func zeroUnused(page []byte) (changed bool) {
	word := func(at int) int { return int(binary.BigEndian.Uint16(page[at:])) }
	var header int
	switch page[0] {
	case 2, 5:
		header = 12
	case 10, 13:
		header = 8
	default:
		return false
	}
	from, to := header+2*word(3), word(5)
	for block := word(1); from <= to && to <= len(page); {
		if unused := page[from:to]; bytes.Count(unused, []byte{0}) < len(unused) {
			clear(unused)
			changed = true
		}
		if block == 0 {
			return changed
		}
		if block < to || block+4 > len(page) {
			break
		}
		from, to, block = block+4, block+word(block+2), word(block)
	}
	return false
}
