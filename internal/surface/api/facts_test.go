package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/surface/api"
)

// readPages checks that the rows count up from 0, and returns how many there were on how many pages.
func readPages(t *testing.T, s server, path string) (rows, pages int) {
	t.Helper()
	for cursor := ""; ; {
		page := decoded[api.Facts](t, s.do("GET", path+"&cursor="+cursor, ""))
		for _, row := range page.Rows {
			if !strings.HasPrefix(string(row), fmt.Sprintf(`{"n":%d,`, rows)) {
				t.Fatalf("row %d is %.40s", rows, row)
			}
			rows++
		}
		if pages, cursor = pages+1, page.Cursor; cursor == "" {
			return rows, pages
		}
	}
}

func TestPagesGiveEveryRowOnce(t *testing.T) {
	s := serve(t, notesApp)
	if r := s.do("GET", "/v1/lineages/main/facts/note", ""); decoded[api.Facts](t, r).Head != 0 || !strings.Contains(r.Body, `"rows":[`) {
		t.Errorf("with no records: %s", r.Body)
	}
	var text strings.Builder
	for n := range 1200 {
		text.WriteString(note(n))
	}
	s.do("POST", observations, text.String())
	for query, want := range map[string][2]int{"": {1200, 2}, "limit=400": {1200, 3}, "limit=999999999": {1200, 1}, "limit=7&at=21": {20, 3}} {
		if rows, pages := readPages(t, s, "/v1/lineages/main/facts/note?"+query); [2]int{rows, pages} != want {
			t.Errorf("%q: %d rows on %d pages", query, rows, pages)
		}
	}
	if log := decoded[api.Log](t, s.do("GET", "/v1/lineages/main/log?after=1", "")); len(log.Records) != 1200 || log.Records[1199].Head != 1201 {
		t.Errorf("the log has %d records", len(log.Records))
	}
}

func TestAPageOfWideRowsEndsEarly(t *testing.T) {
	s := serve(t, notesApp)
	var text strings.Builder
	text.WriteString(`{"kind":"note.added","payload":{"n":0,"text":"` + strings.Repeat("x", 1_000_000) + `"}}`)
	for n := range 19 {
		text.WriteString(note(n + 1))
	}
	s.do("POST", observations, text.String())
	if rows, pages := readPages(t, s, "/v1/lineages/main/facts/crossed?"); rows != 20 || pages != 2 {
		t.Errorf("%d rows on %d pages", rows, pages)
	}
}

func TestACursorAfterAWideRowIsShortAndOutlivesAnAppend(t *testing.T) {
	s := serve(t, notesApp)
	s.do("POST", observations, `{"kind":"note.added","payload":{"n":0,"text":"`+strings.Repeat("x", 100_000)+`"}}`+note(1)+note(2))
	const path = "/v1/lineages/main/facts/crossed?limit=1&cursor="
	cursor := ""
	for n := range 3 {
		page := decoded[api.Facts](t, s.do("GET", path+cursor, ""))
		if cursor = page.Cursor; len(cursor) > 100 || (cursor == "") != (n == 2) || !strings.HasPrefix(string(page.Rows[0]), fmt.Sprintf(`{"n":%d,`, n)) {
			t.Fatalf("page %d has the row %.20s and the cursor %.100s", n, page.Rows[0], cursor)
		}
		s.do("POST", observations, note(-1-n))
	}
}
