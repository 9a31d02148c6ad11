package history_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

func TestASmallRecordIsEncodedAsItIsAndAllocatesNothing(t *testing.T) {
	r := &record.Record{Kind: "note", Payload: []byte(`{}`)}
	var plain, data bytes.Buffer
	before := testing.AllocsPerRun(100, func() { plain.Reset(); r.Encode(&plain) })
	after := testing.AllocsPerRun(100, func() { data.Reset(); history.Encode(&data, r) })
	if after > before || !bytes.Equal(data.Bytes(), plain.Bytes()) {
		t.Errorf("%v allocations against %v, and %x against %x", after, before, &data, &plain)
	}
}

func TestALargeRecordThatLacksAChunkNamesItsHead(t *testing.T) {
	var data bytes.Buffer
	chunks := history.Encode(&data, &record.Record{Kind: "note"}, &record.Record{Kind: "note", Reason: strings.Repeat("long ", 10_000)})
	w := journal.Write{Lineage: "main", Frame: journal.Seal("main", journal.Tip{}, 2, data.Bytes()), Chunks: chunks[1:]}
	store := memory.New()
	empty, err := app.Load(nil)
	if err == nil {
		err = store.Append(t.Context(), []journal.Write{w})
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, err = range history.New(store, lineage.Prepare(empty)).Records(t.Context(), w.Summary(), 0) {
		if err != nil {
			break
		}
	}
	if diag.Code(err) != "store.corrupt" || !strings.Contains(err.Error(), "lineage main: the record at head 2") {
		t.Errorf("got %v", err)
	}
}
