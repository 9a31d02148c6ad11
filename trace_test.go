package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
)

// traced is a store whose runtimes record their spans.
type traced struct {
	*tracetest.SpanRecorder
	config tarski.Config
}

func newTraced(t *testing.T, app string, definitions ...tarski.Definition) *traced {
	spans := tracetest.NewSpanRecorder()
	return &traced{spans, tarski.Config{
		App: app, Store: filepath.Join(t.TempDir(), "store.db"), Register: definitions, TracerProvider: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)),
	}}
}

// within runs do on a runtime, under a span named caller, and returns the path from its root to each span with no child.
func (tr *traced) within(t *testing.T, do func(context.Context, *tarski.Runtime)) (paths []string) {
	tr.Reset()
	rt := open(t, tr.config)
	ctx, caller := tr.config.TracerProvider.Tracer("").Start(t.Context(), "caller")
	do(ctx, rt)
	must(t, errors.Join(rt.Idle(ctx), rt.Close()))
	caller.End()
	byID, parents := map[otel.SpanID]sdk.ReadOnlySpan{}, map[otel.SpanID]bool{}
	for _, s := range tr.Ended() {
		byID[s.SpanContext().SpanID()], parents[s.Parent().SpanID()] = s, true
		if text := fmt.Sprint(s.Name(), s.Attributes(), s.Status(), s.Events()); strings.Contains(text, "private") {
			t.Errorf("a span has data: %s", text)
		}
	}
	for id, s := range byID {
		if !parents[id] {
			path := s.Name()
			for s = byID[s.Parent().SpanID()]; s != nil; s = byID[s.Parent().SpanID()] {
				path = s.Name() + " > " + path
			}
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

func wantPaths(t *testing.T, got []string, want ...string) {
	t.Helper()
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestOneTraceRunsFromAnObservationToWhatItsReceiptCauses(t *testing.T) {
	type order struct {
		Name string `json:"name"`
	}
	var tries atomic.Int32
	pay := tarski.NewTool("pay", func(_ context.Context, o order) (order, error) {
		if tries.Add(1) == 1 {
			return o, errors.New("a private failure")
		}
		return o, nil
	}, tarski.Declaration{Idempotent: true})
	tell := tarski.NewTool("tell", func(ctx context.Context, o order) (order, error) {
		_, own := otel.SpanFromContext(ctx).TracerProvider().Tracer("").Start(ctx, "own")
		own.End()
		return o, nil
	}, tarski.Declaration{})
	tr := newTraced(t, apptest.Folder(t, map[string]string{"tarski.toml": `
mappers = [
  { kind = "order", relation = "ordered", columns = { name = "name" } },
  { kind = "effect.result", intent = "intent.pay", relation = "paid", columns = { name = "output.name" } },
]
[capabilities.intents]
"intent.pay" = { capability = "tool.call", tool = "pay", retry = { initial_delay = "1ms" } }
"intent.tell" = { capability = "tool.call", tool = "tell" }
`, "ontology/orders.dh": `
relation ordered(name: text)
relation paid(name: text)
relation intent.pay(name: text)
relation intent.tell(name: text)
rule intent.pay(name) :- ordered(name).
rule intent.tell(name) :- paid(name).
`}), pay, tell)
	const paying, telling = "caller > append > admit intent.pay > ", "attempt pay > receipt > admit intent.tell > "
	wantPaths(t, tr.within(t, func(ctx context.Context, rt *tarski.Runtime) {
		_, err := rt.Append(ctx, "main", tarski.Observation{Kind: "order", Payload: order{"private"}})
		for err == nil && tries.Load() < 2 {
			err = rt.Idle(ctx)
		}
		must(t, err)
	}),
		paying+"queue pay", paying+"attempt pay > effect.ended", paying+"queue pay",
		paying+telling+"queue tell", paying+telling+"attempt tell > own", paying+telling+"attempt tell > receipt")
	wantPaths(t, tr.within(t, func(ctx context.Context, rt *tarski.Runtime) {
		_, err := rt.Facts(ctx, "main", "paid")
		must(t, err)
	}), "caller")
}

func TestARunIsTracedAndItsReplayIsNot(t *testing.T) {
	echo := tarski.NewTool("echo", identity[string], tarski.Declaration{})
	waiting := sequence(echo, "first | second")
	tr := newTraced(t, "", echo, waiting)
	step := func(root string) []string {
		under := root + "workflow sequence > step echo > "
		return []string{under + "queue echo", under + "attempt echo > receipt"}
	}
	wantPaths(t, tr.within(t, func(ctx context.Context, rt *tarski.Runtime) {
		must(t, waiting.Start(ctx, rt, "run", "private"))
	}), step("caller > ")...)
	wantPaths(t, tr.within(t, func(ctx context.Context, rt *tarski.Runtime) {
		must(t, proceed.Send(ctx, rt, "run", "once", "private"))
		_, err := echo.InvokeTransient(ctx, rt, "private")
		must(t, err)
	}), append(step("caller > "), "caller > runtime.workflow.signal", "caller > call echo")...)
}
