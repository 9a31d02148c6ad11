package sandbox_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

func open(t *testing.T) *sandbox.Pool {
	pool := sandbox.NewPool()
	t.Cleanup(pool.Close)
	return pool
}

func eval(ctx context.Context, pool *sandbox.Pool, j sandbox.Job) effect.Result {
	input, _ := json.Marshal(j)
	return pool.Attempt(ctx, effect.Call{Request: effect.Request{Input: input}})
}

func returning(expression string) string { return "def main(input):\n  return " + expression }

func TestIntegersAreExact(t *testing.T) {
	got := eval(t.Context(), open(t), sandbox.Job{
		Script: returning(`{"next": input["n"] + 1, "square": input["n"] * input["n"], "rest": input["rest"]}`),
		Input:  []byte(`{"n":9007199254740993,"rest":[null,true,1.5,"é\n"]}`),
	})
	want := `{"next":9007199254740994,"rest":[null,true,1.5,"é\n"],"square":81129638414606699710187514626049}`
	if string(effect.ReturnedOutput(got)) != want {
		t.Fatalf("got %s, %s %s", got.Receipt, got.Code, got.Detail)
	}
}

func TestEveryCharacterComesBackAsJSON(t *testing.T) {
	sent := []string{`\x7f`, "\\\x7f"}
	for c := range rune(256) {
		sent = append(sent, string(c))
	}
	input, _ := json.Marshal(sent)
	got := eval(t.Context(), open(t), sandbox.Job{Script: returning("json.decode(json.encode_indent(input, indent = ' '))"), Input: input})
	var back []string
	if err := json.Unmarshal(effect.ReturnedOutput(got), &back); err != nil || !slices.Equal(back, sent) {
		t.Fatalf("got %s: %v", got.Receipt, err)
	}
}

func TestEachFailureIsTypedAndThePoolGoesOn(t *testing.T) {
	pool := open(t)
	const forever = "def main(input):\n  while True:\n    pass"
	for name, c := range map[string]struct {
		job    sandbox.Job
		code   sandbox.Error
		detail string
	}{
		"syntax":         {sandbox.Job{Script: "def main(input:"}, sandbox.ErrInvalid, "script:1:"},
		"no main":        {sandbox.Job{Script: "x = 1"}, sandbox.ErrInvalid, "main(input)"},
		"load":           {sandbox.Job{Script: `load("other.star", "x")`}, sandbox.ErrInvalid, "loads no other"},
		"clock":          {sandbox.Job{Script: returning("time.now()")}, sandbox.ErrInvalid, "undefined: time"},
		"file":           {sandbox.Job{Script: returning(`open("x")`)}, sandbox.ErrInvalid, "undefined: open"},
		"fail":           {sandbox.Job{Script: returning(`fail("no stock")`)}, sandbox.ErrFailed, "script:2:14: fail: no stock"},
		"steps":          {sandbox.Job{Script: forever, Steps: 1000}, sandbox.ErrSteps, "1000 steps"},
		"time":           {sandbox.Job{Script: forever, Steps: sandbox.MaxSteps, TimeoutMS: 20}, sandbox.ErrTime, "20ms"},
		"time, one call": {sandbox.Job{Script: returning("max(range(1 << 60))"), TimeoutMS: 20}, sandbox.ErrTime, "20ms"},
		"memory at once": {sandbox.Job{Script: returning("len([0] * 1000000000)")}, sandbox.ErrMemory, "256 MiB"},
		"memory by bits": {sandbox.Job{Script: returning(`len(["x" * 1000000 for _ in range(400)])`)}, sandbox.ErrMemory, "256 MiB"},
		"function":       {sandbox.Job{Script: returning("main")}, sandbox.ErrOutput, "JSON"},
		"long output":    {sandbox.Job{Script: returning(`["x" * 1000000] * 11`)}, sandbox.ErrOutput, "10 MiB"},
	} {
		if got := eval(t.Context(), pool, c.job); got.Outcome != effect.Refused || got.Code != string(c.code) || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: got %s, %s: %s", name, got.Outcome, got.Code, got.Detail)
		}
		if got := eval(t.Context(), pool, sandbox.Job{Script: returning("7")}); string(effect.ReturnedOutput(got)) != "7" {
			t.Fatalf("after %s: got %s: %s", name, got.Code, got.Detail)
		}
	}
}

func TestEndlessRecursionFailsForGood(t *testing.T) {
	if got := eval(t.Context(), open(t), sandbox.Job{Script: returning("main(input)")}); got.Outcome != effect.Refused {
		t.Fatalf("got %s, %s: %s", got.Outcome, got.Code, got.Detail)
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	got := eval(t.Context(), open(t), sandbox.Job{Script: returning(`len([len("x" * 1000000) for _ in range(600)])`), TimeoutMS: 60_000})
	if string(effect.ReturnedOutput(got)) != "600" {
		t.Fatalf("got %s: %s", got.Code, got.Detail)
	}
}

func TestCallersGetTheirOwnAnswers(t *testing.T) {
	pool := open(t)
	var callers sync.WaitGroup
	for i := range 32 {
		callers.Go(func() {
			input, _ := json.Marshal(i)
			if got := eval(t.Context(), pool, sandbox.Job{Script: returning("input"), Input: input}); string(effect.ReturnedOutput(got)) != string(input) {
				t.Errorf("%d: got %s %s", i, got.Receipt, got.Detail)
			}
		})
	}
	callers.Wait()
}

func TestACallerWhoLeavesIsNoFaultOfTheScript(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := eval(ctx, open(t), sandbox.Job{Script: returning("max(range(1 << 60))")}); got.Outcome != effect.NotTaken {
		t.Fatalf("got %s, %s", got.Outcome, got.Code)
	}
}

func TestCheckRunsNothing(t *testing.T) {
	for script, want := range map[string]string{
		"x = max(range(1 << 60))\n" + returning("x"): "",
		returning("y"): "a.star:2:10: sandbox.script.invalid: undefined: y",
		"x = 1":        "a.star:1:1: sandbox.script.invalid: the script must define main(input)",
		"def":          "a.star:1:",
	} {
		err := sandbox.Check(diag.Source{Name: "a.star", Text: script}).Err()
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v", script, err)
		}
	}
}
