package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/tarskitest"
)

func TestBuiltInCapabilitiesAreStepsAndTransientCalls(t *testing.T) {
	dir, _ := deskApp(t)
	shop := tarski.HTTP("shop")
	archive := tarski.NewWorkflow("archive", func(f *tarski.Flow, order string) (tarski.BlobName, error) {
		response, err := shop.Execute(f, "post", tarski.HTTPRequest{Method: "POST", Path: "/orders/" + order, Query: map[string]string{"a": "b c"}, Body: []int{1}})
		if err != nil {
			return tarski.BlobName{}, err
		}
		return tarski.PutBlob.Execute(f, "keep", append(tarski.BlobContent(response.JSON), 0xff))
	})
	rt := tarskitest.Open(t, tarski.Config{App: dir, Register: []tarski.Definition{archive}}).Runtime
	name, err := archive.Run(t.Context(), rt, "r1", "7")
	must(t, err)
	if content, err := tarski.GetBlob.InvokeTransient(t.Context(), rt, name); string(content) != `{"uri":"/orders/7?a=b%20c","sent":[[1]]}`+"\xff" {
		t.Errorf("%q, %v", content, err)
	}
	if _, err := shop.InvokeTransient(t.Context(), rt, tarski.HTTPRequest{Method: "GET", Path: "/orders/gone"}); tarski.ErrorCode(err) != "http.status.404" {
		t.Error(err)
	}
}

func TestCompareAndSetLosesNoUpdate(t *testing.T) {
	counter := tarski.State[int]{Key: "counter"}
	add := tarski.NewWorkflow("add", func(f *tarski.Flow, n int) (uint64, error) {
		for {
			was, err := counter.Load(f, "load")
			if err != nil {
				return 0, err
			}
			version, err := counter.SaveIf(f, "save", was.Version, was.Value+n)
			if conflict, lost := errors.AsType[*tarski.StateConflict](err); !lost || conflict.Version <= was.Version {
				return version, err
			}
		}
	})
	rt := memory(t, add).Runtime
	var runs sync.WaitGroup
	for i := range 20 {
		runs.Go(func() {
			if _, err := add.Run(t.Context(), rt, fmt.Sprint("acme:", i), 2); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	for lineage, want := range map[string]tarski.Stored[int]{"acme:any": {Value: 40, Found: true, Version: 20}, "other": {}} {
		if got, err := counter.Peek(t.Context(), rt, lineage); got != want || err != nil {
			t.Errorf("%s has %+v, %v", lineage, got, err)
		}
	}
}

func TestReplayUsesTheStateThatWasRecorded(t *testing.T) {
	word := tarski.State[string]{Key: "word"}
	set := tarski.NewWorkflow("set", func(f *tarski.Flow, to string) (uint64, error) {
		if to == "" {
			return word.Clear(f, "clear")
		}
		return word.Save(f, "save", to)
	})
	read := tarski.NewWorkflow("read", func(f *tarski.Flow, _ int) (string, error) {
		first, err := word.Load(f, "first")
		_, _ = proceed.Next(f).Get()
		second, again := word.Load(f, "second")
		return fmt.Sprint(first, second), errors.Join(err, again)
	})
	store := newDeploys(t)
	_, err := set.Run(t.Context(), store.of(set, read), "a:1", "old")
	must(t, errors.Join(err, read.Start(t.Context(), store.rt, "a:2", 0)))
	_, err = set.Run(t.Context(), store.of(set, read), "a:3", "")
	must(t, err)
	deskOf(t, store.of(set, read)).expect(200, "runs/a:2/signal", "", `{"name":"proceed","payload":""}`)
	if got, err := read.Result(t.Context(), store.rt, "a:2"); got != "{old true 1} { false 2}" {
		t.Errorf("%s, %v", got, err)
	}
}

const callingManifest = `
[[mappers]]
kind = "asked"
relation = "asked"
columns = { n = "n" }

[[mappers]]
kind = "effect.result"
relation = "answered"
columns = { intent = "intent", n = "output" }

[capabilities.intents]
"intent.call" = { capability = "tool.call", tool = "double" }
"intent.once" = { capability = "tool.call", tool = "double", idempotent = false, work_queue = "slow" }
"intent.start" = { capability = "workflow.start", workflow = "triple" }

[work_queues.slow]
`

const callingRules = `
relation asked(n: int)
relation answered(intent: text, n: int)
relation intent.call(n: int)
relation intent.once(n: int)
relation intent.start(n: int)
rule intent.call(n) :- asked(n).
rule intent.once(n + 1) :- asked(n).
rule intent.start(n) :- asked(n).
`

func TestIntentsCallToolsAndStartWorkflowsOnTheirDeclaredTerms(t *testing.T) {
	type columns struct{ N int }
	var tried sync.Map
	double := func(d tarski.Declaration) tarski.Definition {
		return tarski.NewTool("double", func(_ context.Context, in columns) (int, error) {
			if _, again := tried.LoadOrStore(in.N, true); !again {
				return 0, io.ErrUnexpectedEOF
			}
			return 2 * in.N, nil
		}, d)
	}
	triple := tarski.NewWorkflow("triple", func(f *tarski.Flow, in columns) (int, error) { return 3 * in.N, f.Sleep("wait", time.Second) })
	dir := apptest.Folder(t, map[string]string{"tarski.toml": callingManifest, "ontology/a.dh": callingRules})
	for want, definitions := range map[string][]tarski.Definition{
		"effect.mode.violation": {double(tarski.Declaration{Mode: tarski.Ambient}), triple},
		"tool.unknown":          {triple},
		"workflow.unknown":      {double(tarski.Declaration{})},
	} {
		if _, err := tarski.Open(t.Context(), tarski.Config{App: dir, Store: tarski.InMemory, Register: definitions}); tarski.ErrorCode(err) != want {
			t.Errorf("%v, want %s", err, want)
		}
	}

	rt := tarskitest.Open(t, tarski.Config{App: dir, Register: []tarski.Definition{double(tarski.Declaration{Idempotent: true, Queue: "maths"}), triple}})
	d := deskOf(t, rt.Runtime)
	d.expect(200, "lineages/main/observations", "", `{"kind":"asked","payload":{"n":5}}`)
	rt.Advance(time.Minute)
	d.expect(200, "lineages/main/facts/answered", "", "", "rows", `[{"intent":"intent.call","n":10},{"intent":"intent.start","n":15}]`)
	d.expect(200, "effects?lineage=main", "", "", "effects.#.[state,queue]", `[["succeeded","maths"],["reconcile_required","slow"],["succeeded","workflows"]]`)
}

func TestClearIfClearsOnlyTheVersionThatItNames(t *testing.T) {
	note := tarski.State[string]{Key: "note"}
	flow := tarski.NewWorkflow("w", func(f *tarski.Flow, _ int) (string, error) {
		version, saveErr := note.Save(f, "save", "kept")
		_, stale := note.ClearIf(f, "stale", version+1)
		before, loadErr := note.Load(f, "before")
		_, clearErr := note.ClearIf(f, "current", version)
		after, err := note.Load(f, "after")
		return fmt.Sprintln(errors.As(stale, new(*tarski.StateConflict)), before.Value, after.Found), errors.Join(saveErr, loadErr, clearErr, err)
	})
	if got, err := flow.Run(t.Context(), memory(t, flow).Runtime, "run", 0); got != "true kept false\n" || err != nil {
		t.Errorf("%q, %v", got, err)
	}
}
