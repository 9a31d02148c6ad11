package mcp_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestACursorAfterAWideRowIsShortAndNoQueryToolTakesIt(t *testing.T) {
	d := openApp(t, fstest.MapFS{
		"tarski.toml": {Data: []byte(`
mappers = [{ kind = "noted", relation = "note", columns = { n = "n", text = "text" } }]
tools.add.observe = "noted"
tools.notes = { query = "note", mode = "ambient" }`)},
		"ontology/notes.dh": {Data: []byte("relation note(n: int, text: text)")},
	})
	add := func(n int) { d.call("add", fmt.Sprintf(`{"n": %d, "text": %q}`, n, strings.Repeat("x", 5000))) }
	add(1)
	add(2)
	cursor := d.call("tarski_facts", `{"relation": "note", "limit": 1}`).Get("cursor").Raw
	if len(cursor) > 100 {
		t.Errorf("the cursor has %d bytes", len(cursor))
	}
	add(0)
	has(t, d.call("tarski_facts", `{"relation": "note", "cursor": `+cursor+`}`), "rows.#.n", "[2]")
	// It names a head, and a tool's caller may not read the past.
	has(t, d.call("notes", `{"cursor": `+cursor+`}`), "code", `"cursor.invalid"`)
}
