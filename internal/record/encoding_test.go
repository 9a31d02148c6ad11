package record_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// samples sets every stored field, with text that is not UTF-8.
func samples() []*record.Record {
	status := record.Status{
		State: record.Parked, Conflict: true, Granted: true, Placed: true, Gated: true, Stamp: "stamp", Code: "code", Detail: "\xff",
		Attempts: 2, Session: 3, Unsettled: 4, Awaited: []int{5}, Resolved: 6, FirstTried: 7, FirstSent: 8, NotBefore: 9,
	}
	terms := record.Share(record.Terms{
		App: "app", Intent: "intent.pay", Columns: []string{"order", "n"}, Keys: []int{0}, ReceiptKind: "effect.result",
		Retry: effect.RetryPolicy{Fixed: true, InitialDelay: 1, MaxDelay: 2, Jitter: true, MaxAttempts: 3, MaxElapsed: 4, Reconcile: true},
		Queue: &effect.QueuePolicy{
			Name: "q", Concurrency: 1, PartitionBy: []string{"order"}, PartitionConcurrency: 2, FIFO: true, PriorityBy: "n",
			Lease: 3, Rate: effect.Rate{Count: 4, Per: 5}, Burst: 6, MaxQueued: 7, Backpressure: true,
		},
	})
	row := value.Row{value.Text("\x00\xe9"), value.Int(9007199254740993)}
	request := &effect.Request{Tool: "t", Resource: "r", Input: []byte("{}"), Safety: effect.Safety{Read: true, Repeatable: true, Window: 1}, Due: 2}
	return []*record.Record{
		{Head: 1, Time: 1, Kind: "k", ID: "i\xff", Source: "s", Actor: "a", Payload: []byte("\"\xe9\""), Unmapped: "u", Reason: "r", Origin: "o"},
		{Head: 2, Time: 2, Kind: record.KindActivated, Note: &record.Note{Program: "p", Hold: "h", Detail: "d", Effects: []string{"e"}}},
		{Head: 3, Time: 3, Kind: record.KindAdmitted, Admission: &record.Admission{
			Effect: "e", Terms: terms, Row: row, Request: request, CausedBy: 1, Depth: 2, Order: 3, Status: status, Rivals: []value.Row{row}, Generation: 4,
		}},
		{Head: 4, Time: 4, Kind: record.KindEnded, Transition: &record.Transition{Effect: "e", Status: status, Attempt: 1, Outcome: effect.Done, Receipt: []byte("{}")}},
		{Head: 5, Time: 5, Kind: record.KindAdmitted, Admission: &record.Admission{Effect: "f", Terms: record.Share(record.Terms{Intent: "intent.once"}), Request: request}},
	}
}

func encoded(r *record.Record) []byte {
	var data bytes.Buffer
	r.Encode(&data)
	return data.Bytes()
}

// The file is never rewritten: stores must open for ever.
func TestTheStoredFormNeverChanges(t *testing.T) {
	file, err := os.ReadFile("testdata/records.hex")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Fields(string(file))
	for i, want := range samples() {
		if got := hex.EncodeToString(encoded(want)); got != lines[i] {
			t.Fatalf("head %d is stored as %s", want.Head, got)
		}
		for got, err := range record.Decode(encoded(want), want.Head) {
			if !reflect.DeepEqual(got, want) {
				t.Errorf("head %d reads as %+v: %v", want.Head, got, err)
			}
		}
		if shown, err := json.Marshal(want.Entry()); err != nil || !utf8.Valid(shown) {
			t.Errorf("head %d is shown as %q: %v", want.Head, shown, err)
		}
	}
}

func TestMalformedRecordsAreCorrupt(t *testing.T) {
	altered := func(n int, alter func(*record.Record)) []byte {
		r := samples()[n]
		alter(r)
		return encoded(r)
	}
	for name, data := range map[string][]byte{
		"cut short":     encoded(samples()[2])[:40],
		"unknown field": []byte("\xa1\x18\x63\x01"),
		"payload":       altered(0, func(r *record.Record) { r.Payload = []byte(`"\u`) }),
		"no program":    altered(1, func(r *record.Record) { r.Note = nil }),
		"short row":     altered(2, func(r *record.Record) { r.Admission.Row = nil }),
		"long rival":    altered(2, func(r *record.Record) { r.Admission.Rivals[0] = make(value.Row, 3) }),
		"no request":    altered(2, func(r *record.Record) { r.Admission.Request = nil }),
		"unknown state": altered(3, func(r *record.Record) { r.Transition.Status.State = 99 }),
	} {
		var last error
		for _, err := range record.Decode(data, 1) {
			last = err
		}
		if diag.Code(last) != "store.corrupt" {
			t.Errorf("%s: %v", name, last)
		}
	}
}
