package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/value"
)

var notesApp = map[string][]byte{
	"ontology/a.dh": []byte("relation note(text: text)\nrelation intent.keep(content: text)\nrule intent.keep(t) :- note(t)."),
	"tarski.toml": []byte(`
mappers = [{ kind = "note", relation = "note", columns = { text = "text" } }, { kind = "noted", relation = "note", columns = { text = "text" } }]
capabilities.intents."intent.keep" = { capability = "blob.put" }
tools.notes = { mode = "ambient", query = "note" }
tools.note = { observe = "noted" }`),
}

var aNote = lineage.Observation{Kind: "note", ID: "1", Payload: []byte(`{"text":"a"}`)}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// owner returns a node that executes nothing, and the id of the effect that waits in its lineage main.
func owner(t testing.TB, a *app.App) (*Node, string) {
	ctx := As(context.Background(), access.Admin)
	n, err := Open(ctx, Config{App: a, Store: memory.New(), Logger: slog.New(slog.DiscardHandler), Now: func() time.Time { return time.Unix(1_900_000_000, 0) }})
	noError(t, err)
	t.Cleanup(func() { n.Close() })
	_, err = n.Append(ctx, "main", "", []lineage.Observation{aNote})
	noError(t, err)
	page, err := n.Effects(ctx, Selection{Lineage: "main"}, "", 1)
	noError(t, err)
	return n, page.Effects[0].ID
}

func onWire(t testing.TB, v any) []byte {
	var body bytes.Buffer
	noError(t, cluster.NewIncoming("", &body, &body, nil).Send(v))
	return body.Bytes()
}

func offWire(body []byte) func(any) error {
	return cluster.NewIncoming("", bytes.NewReader(body), io.Discard, nil).Decode
}

// A call is not decoded, or gets an answer that can be. Either way every log can still be loaded.
func FuzzClusterCall(f *testing.F) {
	a, err := app.Load(notesApp)
	noError(f, err)
	_, id := owner(f, a)
	by, input, operations := lineage.Operator{Actor: "a", Reason: "r"}, []byte(`{"text":"b"}`), slices.Sorted(maps.Keys(answers()))
	seeded := map[string]bool{}
	for _, r := range []interface{ kind() kind }{
		appendRequest{"main", "a", []lineage.Observation{{Kind: "note", Payload: input}}}, ticksRequest{"main", []lineage.Observation{aNote}},
		callRequest{Call: Call{Tool: "note", Lineage: "main", Input: input, Key: "k"}, Seam: effect.Journaled}, callRequest{Call: Call{Tool: "notes", Lineage: "main", Input: []byte("{}")}},
		factsRequest{Lineage: "main", Relation: "note", At: 2, Limit: 1}, followRequest{Lineage: "main", Relation: "note", After: "1-a"},
		startRequest{Workflow: "w", Lineage: "run", Input: input}, awaitRequest{Run: Start{Workflow: "w", Lineage: "main"}},
		signalRequest{"main", "a", aNote}, cancelRequest{"main", by}, receiveRequest{"main", lineage.Delivery{Observation: aNote, Mark: "m"}},
		changeRequest{"main", id, change{Action: lineage.Cancel, By: by, Seen: &Seen{State: "queued"}}},
		changeAllRequest{"main", lineage.Filter{State: "open"}, change{Resolution: &lineage.Resolution{Operator: by, Result: input}}},
		waiveRequest{"main", "h", "s", by}, heedRequest{"main"}, rereadRequest{}, controlRequest{"blobs", QueueChange{}, by},
		denialRequest{"main", lineage.Denial{Principal: "p", Action: access.Start, Lineage: "main"}}, createdRequest{"main"},
		deleteRequest{Deletions: []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "main"}}}}, lateRequest{Lineage: "main", Effect: id, Attempt: 1, Result: effect.Result{Receipt: input}},
		queuesRequest{true, "blobs", 1}, seriesRequest{[]string{"blobs"}}, censusRequest{}, idleRequest{time.Second},
		answerRequest{"main", input}, clientRequest{"main"},
	} {
		seeded[r.kind().name] = true
		f.Add(uint8(slices.Index(operations, r.kind().name)), onWire(f, envelop(As(f.Context(), access.Admin), r)))
	}
	if len(seeded) != len(operations) {
		f.Fatalf("of %q, only %v have an example", operations, seeded)
	}
	f.Fuzz(func(t *testing.T, operation uint8, body []byte) {
		n, _ := owner(t, a)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond) // some calls wait
		defer cancel()
		var answer bytes.Buffer
		call := cluster.NewIncoming(operations[int(operation)%len(operations)], bytes.NewReader(body), &answer, func() error { return nil })
		if err := (&sharing{Node: n}).Answer(ctx, call); err == nil {
			noError(t, offWire(answer.Bytes())(new(struct{ Fault *fault })))
		}
		all, err := n.store.Lineages(t.Context(), journal.Query{})
		noError(t, err)
		for _, s := range all {
			_, _, err := n.history.Load(t.Context(), s, n.program)
			noError(t, err)
		}
	})
}

// Whatever fault an answer has becomes an error that can be shown.
func FuzzClusterAnswer(f *testing.F) {
	problem := diag.New("a.b", "c").At(diag.Pos{File: "f", Line: 1})
	for _, err := range []error{nil, problem, &lineage.Refusal{Index: 1, Err: problem}, &Interrupted{problem}, &effect.Failure{}, &effect.ModeViolationError{}, &Stuck{}} {
		f.Add(onWire(f, reply[foundFacts]{Out: foundFacts{Rows: []value.Row{{value.Text("a"), value.Int(1)}}}, Fault: faultOf(err)}))
	}
	for _, hollow := range []*fault{{}, {Interrupted: true}, {Refusal: &lineage.Refusal{}}} {
		f.Add(onWire(f, reply[foundFacts]{Fault: hollow}))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var r reply[foundFacts]
		if offWire(body)(&r) != nil {
			return
		}
		err := r.Fault.err()
		if (err != nil) != (r.Fault != nil) {
			t.Fatalf("%+v became %v", r.Fault, err)
		}
		for ; err != nil; err = errors.Unwrap(err) {
			_ = err.Error() + diag.From(err).Masked().Error()
		}
	})
}
