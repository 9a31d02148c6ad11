package tarski_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski"
)

func TestEachModeOnEachSeam(t *testing.T) {
	type contextKey string
	// Nothing that merely looks transient has a say in the seam.
	ctx := context.WithValue(t.Context(), contextKey("executionId"), "transient:x")
	for _, mode := range []tarski.Mode{"", tarski.Journaled, tarski.Ambient} {
		registered := tarski.NewTool("t", identity[int], tarski.Declaration{Mode: mode})
		// The handle's own declaration counts for nothing.
		handle := tarski.NewTool("t", identity[int], tarski.Declaration{Mode: map[tarski.Mode]tarski.Mode{tarski.Journaled: tarski.Ambient}[mode]})
		var inWorkflow error
		flow := tarski.NewWorkflow("w", func(f *tarski.Flow, n int) (int, error) {
			n, inWorkflow = handle.Execute(f, "s", n)
			return n, nil
		})
		store := newDeploys(t)
		rt := store.of(registered, flow)
		for _, c := range []struct {
			seam   tarski.Mode
			silent bool
			call   func() (int, error)
		}{
			{tarski.Ambient, true, func() (int, error) { return handle.InvokeTransient(ctx, rt, 7) }},
			{tarski.Journaled, mode == tarski.Ambient, func() (int, error) { return handle.Call(ctx, rt, "transient:x", "", 7) }},
			{tarski.Journaled, false, func() (int, error) {
				n, err := flow.Run(ctx, rt, "transient", 7)
				return n, errors.Join(err, inWorkflow)
			}},
		} {
			before := storeBytes(t, store.path)
			n, err := c.call()
			var violation *tarski.ModeViolationError
			if mode == "" || mode == c.seam {
				if n != 7 || err != nil {
					t.Errorf("%q on %s: %d, %v", mode, c.seam, n, err)
				}
			} else if !errors.As(err, &violation) || *violation != (tarski.ModeViolationError{ToolID: "t", Declared: mode, Attempted: c.seam}) ||
				tarski.ErrorCode(err) != "effect.mode.violation" {
				t.Errorf("%q on %s: %v", mode, c.seam, err)
			}
			if silent := bytes.Equal(before, storeBytes(t, store.path)); silent != c.silent {
				t.Errorf("%q on %s: the store was left as it was: %v", mode, c.seam, silent)
			}
		}
	}
}

func TestAmbientCallsLeaveTheStoreByteForByte(t *testing.T) {
	lookup := tarski.NewTool("lookup", func(ctx context.Context, n int) (string, error) {
		if n%2 == 1 {
			return "", errors.New("odd")
		}
		return tarski.Key(ctx), nil
	}, tarski.Declaration{Mode: tarski.Ambient})
	store := newDeploys(t)
	rt := store.of(lookup)
	before := storeBytes(t, store.path)
	for n := range 10_000 {
		if key, err := lookup.InvokeTransient(t.Context(), rt, n); key != "" || (err != nil) != (n%2 == 1) {
			t.Fatalf("call %d: %q, %v", n, key, err)
		}
	}
	if !bytes.Equal(before, storeBytes(t, store.path)) {
		t.Error("the store changed")
	}
}

var errDeclined = errors.New("declined")

type overLimit struct{ Limit int64 }

func (e *overLimit) Error() string   { return fmt.Sprint("over the limit of ", e.Limit) }
func (*overLimit) ErrorCode() string { return "over_limit" }

func TestTypedFailuresReplayAsTheSameError(t *testing.T) {
	var calls atomic.Int32
	charge := tarski.NewTool("charge", func(_ context.Context, limit int64) (bool, error) {
		if calls.Add(1); limit == 0 {
			return false, fmt.Errorf("card 42: %w", errDeclined)
		}
		return false, fmt.Errorf("card 42: %w", &overLimit{limit})
	}, tarski.Declaration{Errors: []error{errDeclined, &overLimit{}}})
	var seen []string
	flow := tarski.NewWorkflow("w", func(f *tarski.Flow, limit int64) (bool, error) {
		_, declined := charge.Execute(f, "first", 0)
		_, err := charge.Execute(f, "second", limit)
		over, _ := errors.AsType[*overLimit](err)
		seen = append(seen, fmt.Sprint(errors.Is(declined, errDeclined), declined, over.Limit, err))
		_, _ = proceed.Next(f).Get()
		return false, fmt.Errorf("checkout: %w", err)
	})
	store := newDeploys(t)
	must(t, flow.Start(t.Context(), store.of(charge, flow), "run", 9007199254740993))
	must(t, proceed.Send(t.Context(), store.of(charge, flow), "run", "", ""))
	_, err := flow.Result(t.Context(), store.of(charge, flow), "run")
	over, typed := errors.AsType[*overLimit](err)
	if !typed || over.Limit != 9007199254740993 || tarski.ErrorCode(err) != "over_limit" || !strings.HasPrefix(err.Error(), "checkout: card 42: over") {
		t.Errorf("the run's error: %v", err)
	}
	if len(seen) != 2 || seen[0] != seen[1] || !strings.HasPrefix(seen[0], "true card 42: declined 9007199254740993") || calls.Load() != 2 {
		t.Errorf("%d calls, and the function saw %q", calls.Load(), seen)
	}
}

func TestOnlyWhatIsSafeIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		idempotent bool
		fail       func() error
		attempts   int
	}{
		"an undeclared error parks":  {false, func() error { return errors.New("reset") }, 1},
		"a panic parks":              {false, func() error { panic("oops") }, 1},
		"ending its goroutine parks": {false, func() error { runtime.Goexit(); return nil }, 1},
		"not taken is retried":       {false, func() error { return tarski.NotTaken(errors.New("busy")) }, 3},
		"idempotent is retried":      {true, func() error { return errors.New("reset") }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			var keys []string
			tool := tarski.NewTool("t", func(ctx context.Context, _ int) (string, error) {
				if keys = append(keys, tarski.Key(ctx)); len(keys) < 3 {
					return "", c.fail()
				}
				return "done", nil
			}, tarski.Declaration{Idempotent: c.idempotent})
			flow := tarski.NewWorkflow("w", func(f *tarski.Flow, n int) (string, error) { return tool.Execute(f, "s", n) })
			rt := memory(t, tool, flow)
			must(t, flow.Start(t.Context(), rt.Runtime, "run", 0))
			rt.Advance(time.Hour)
			out, err := flow.Run(t.Context(), rt.Runtime, "run", 0)
			if len(keys) != c.attempts || keys[0] == "" || keys[0] != keys[len(keys)-1] {
				t.Errorf("the attempts had the keys %q", keys)
			}
			pending, parked := errors.AsType[*tarski.PendingError](err)
			if parked != (c.attempts == 1) || parked && pending.Attempt != keys[0]+".1" || !parked && out != "done" {
				t.Errorf("%q, %v", out, err)
			}
		})
	}
}

func TestAKeyNamesOneCall(t *testing.T) {
	var calls atomic.Int64
	count := tarski.NewTool("count", func(context.Context, map[string]any) (int64, error) { return calls.Add(1), nil }, tarski.Declaration{})
	store := newDeploys(t)
	rt, in := store.of(count), map[string]any{"n": int64(9007199254740993)}
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			if n, err := count.Call(t.Context(), rt, "main", "k", in); n != 1 || err != nil {
				t.Errorf("%d, %v", n, err)
			}
		})
	}
	group.Wait()
	rt = store.of(count)
	again, _ := count.Call(t.Context(), rt, "main", "k", in)
	fresh, _ := count.Call(t.Context(), rt, "main", "", in)
	_, err := count.Call(t.Context(), rt, "main", "k", map[string]any{"n": int64(9007199254740992)})
	if again != 1 || fresh != 2 || tarski.ErrorCode(err) != "tool.key.conflict" {
		t.Errorf("%d, %d, %v", again, fresh, err)
	}
}

func TestMiddlewareWrapsBothSeamsAndCannotRepeatOrDenyWhatHappened(t *testing.T) {
	var tr trace
	echo := tr.tool()
	var seams []tarski.Mode
	guard := tarski.Middleware(func(ctx context.Context, a tarski.Attempt, next func(context.Context) *tarski.Result) error {
		switch seams = append(seams, a.Seam); string(a.Input) {
		case `"refuse"`:
			return errors.New("no")
		case `"regret"`:
			next(ctx)
			return errors.New("no")
		}
		next(ctx)
		next(ctx).Output = json.RawMessage(`"changed"`)
		return nil
	})
	rt := memory(t, echo, guard).Runtime
	ambient, _ := echo.InvokeTransient(t.Context(), rt, "a")
	journaled, _ := echo.Call(t.Context(), rt, "main", "", "j")
	_, refused := echo.Call(t.Context(), rt, "main", "", "refuse")
	_, regretted := echo.Call(t.Context(), rt, "main", "", "regret")
	if ambient != "changed" || journaled != "changed" || seams[0] != tarski.Ambient || seams[1] != tarski.Journaled ||
		tarski.ErrorCode(refused) != "middleware.refused" || tarski.ErrorCode(regretted) != "effect.reconcile_required" {
		t.Errorf("%q, %q, %v, %v, %v", ambient, journaled, seams, refused, regretted)
	}
	tr.expect(t, "a j regret")
}

type uncoded struct{ Field int }

func (*uncoded) Error() string { return "uncoded" }

func TestBadDefinitionsDoNotOpen(t *testing.T) {
	tool := func(name string, d tarski.Declaration) tarski.Definition {
		return tarski.NewTool(name, identity[int], d)
	}
	for i, definitions := range [][]tarski.Definition{
		{tool("a", tarski.Declaration{}), tool("a", tarski.Declaration{})},
		{tool("http.fetch", tarski.Declaration{})},
		{tool("sequence", tarski.Declaration{}), sequence(nil, "")},
		{tool("a b", tarski.Declaration{})},
		{tool("a", tarski.Declaration{Mode: "transient"})},
		{tool("a", tarski.Declaration{Errors: []error{&uncoded{}}})},
		{tool("a", tarski.Declaration{Errors: []error{errDeclined, errors.New("declined")}})},
		{tool("a", tarski.Declaration{Errors: []error{(*overLimit)(nil)}})},
		{tarski.ToolNamed[int, int]("a")},
	} {
		_, err := tarski.Open(t.Context(), tarski.Config{Store: filepath.Join(t.TempDir(), "s.db"), Register: definitions})
		if code := tarski.ErrorCode(err); code != "tool.invalid" && code != "tool.duplicate" {
			t.Errorf("case %d: %v", i, err)
		}
	}
}
