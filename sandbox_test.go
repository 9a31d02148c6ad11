package tarski_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
)

func ExampleEval() {
	ctx := context.Background()
	rt, err := tarski.Open(ctx, tarski.Config{Store: tarski.InMemory})
	if err != nil {
		panic(err)
	}
	defer rt.Close()

	eval := tarski.Eval[[]int, int]()
	fmt.Println(eval.InvokeTransient(ctx, rt, tarski.Script[[]int]{Source: "def main(input): return max(input)", Input: []int{3, 9, 4}}))

	_, err = eval.InvokeTransient(ctx, rt, tarski.Script[[]int]{Source: "def main(input): return [0] * 1000000000"})
	fmt.Println(errors.Is(err, tarski.ErrScriptMemory))
	// Output:
	// 9 <nil>
	// true
}

func TestAScriptIsAStepAnIntentAndADeclaredTool(t *testing.T) {
	app := apptest.Folder(t, map[string]string{
		"scripts/double.star": "def main(input):\n  return input['n'] * 2\n",
		"ontology/a.dh":       "relation intent.double(n: int)\nrelation doubled(n: int)\nrule intent.double(21).",
		"tarski.toml": `mappers = [{ kind = "effect.result", relation = "doubled", columns = { n = "output" } }]
capabilities.intents."intent.double" = { capability = "sandbox.eval", script = "scripts/double.star" }
tools.double = { capability = "sandbox.eval", script = "scripts/double.star" }`,
	})
	spin := tarski.NewWorkflow("spin", func(f *tarski.Flow, _ struct{}) (bool, error) {
		_, err := tarski.Eval[int, int]().Execute(f, "spin", tarski.Script[int]{Source: "while True: pass", Steps: 100})
		return errors.Is(err, tarski.ErrScriptSteps), nil
	})
	rt := open(t, tarski.Config{App: app, Register: []tarski.Definition{spin}})
	if typed, err := spin.Run(t.Context(), rt, "main", struct{}{}); !typed || rt.Idle(t.Context()) != nil {
		t.Errorf("the step's failure is not typed: %v", err)
	}
	if rows, err := rt.Facts(t.Context(), "main", "doubled"); len(rows) != 1 || rows[0]["n"] != int64(42) {
		t.Errorf("got %v, %v", rows, err)
	}
	for path, want := range map[string]string{
		"double/execute": `{"output":8}`, "double/invoke-transient": `{"output":8}`, "sandbox.eval/call": "tool.unknown", "sandbox.eval/invoke-transient": "tool.unknown",
	} {
		if got := askAPI(t, rt, "/v1/tools/"+path, `{"input":{"n":4,"script":"def main(input): return 0"}}`); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", path, got)
		}
	}
}
