package cli_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

// workshop is an app, and a binary of its own that has the tool and the workflow that it names.
type workshop struct {
	t   *testing.T
	dir string
}

var (
	shout = tarski.NewTool("shout", func(_ context.Context, in struct{ Word string }) (string, error) {
		return strings.ToUpper(in.Word), nil
	},
		tarski.Declaration{Idempotent: true, MaxAttempts: 3, Description: "Say it louder."})
	word  = tarski.NewSignal[string]("word")
	relay = tarski.NewWorkflow("relay", func(f *tarski.Flow, in struct{ Word string }) (out string, err error) {
		if in.Word == "" {
			if in.Word, err = word.Next(f).Get(); err != nil {
				return "", err
			}
		}
		return shout.Execute(f, "shout", in)
	})
	own   = []tarski.Definition{shout, relay}
	stock []tarski.Definition
)

func newWorkshop(t *testing.T) workshop {
	w := workshop{t, t.TempDir()}
	if err := os.CopyFS(w.dir, fstest.MapFS{
		"tarski.toml": {Data: []byte(`
mappers = [
  { kind = "said", relation = "said", columns = { word = "word" } },
  { kind = "effect.result", relation = "heard", columns = { word = "output" } },
]
capabilities.intents."intent.shout" = { capability = "tool.call", tool = "shout" }
tools.say.observe = "said"
tools.heard = { query = "heard", mode = "ambient" }`)},
		"ontology/a.dh": {Data: []byte("relation said(word: text)\nrelation heard(word: text)\nrelation intent.shout(word: text)\nrule intent.shout(w) :- said(w).")},
		"fixtures/echo.jsonl": {Data: []byte(`{"kind":"said","payload":{"word":"a"}}
{"respond":"intent.shout","output":"A"}
{"kind":"said","payload":{"word":"b"}}
{"respond":"intent.shout","error":"hoarse"}`)},
		"fixtures/echo.expected.json": {Data: []byte(`{"facts":{"heard":[{"word":"A"}]},"effects":[
{"intent":"intent.shout","identity":{"word":"a"},"state":"succeeded"},{"intent":"intent.shout","identity":{"word":"b"},"state":"failed"}]}`)},
	}); err != nil {
		t.Fatal(err)
	}
	return w
}

func (w workshop) process(binary []tarski.Definition, line string) cli.Process {
	return cli.Process{
		Args: append(strings.Fields(line), "--app", w.dir), Register: binary, Getenv: noEnvironment,
		Stdin: strings.NewReader("\ufeff" + `{"word": "piped"}` + "\r\n"),
	}
}

func (w workshop) want(binary []tarski.Definition, status int, line string, texts ...string) {
	w.t.Helper()
	stdout, stderr := runTo(w.t, status, w.process(binary, line))
	wantText(w.t, stdout+stderr, texts...)
}

func TestToolsAndWorkflowsWithNoServer(t *testing.T) {
	w := newWorkshop(t)
	w.want(stock, 0, "check", "warning", "tool.unknown", "1 warning")
	w.want(own, 0, "check", "0 warnings")
	w.want(stock, 0, "verify")
	w.want(stock, 0, `tools call say {"word":"hi"} --key k`, "admitted as eff_", "will execute it", "--key k")
	w.want(stock, 0, "tools call heard", `"rows":[]`, "tool.unknown")
	w.want(stock, 2, "run", "tool.unknown", "tarski.toml:6")
	w.want(own, 0, "workflows start relay --lineage r1", "running", "will execute")
	w.want(own, 1, `workflows start relay {"word":"x"} --wait`, "running", "will execute")
	w.want(stock, 0, `workflows signal r1 word "late"`, "sent word to r1")
	w.want(own, 0, "run")
	w.want(stock, 0, `tools call say {"word":"hi"} --key k --json`, `{"output":{"head":4}}`)
	w.want(stock, 0, "tools call heard", `"rows":[{"word":"HI"}]`)
	w.want(stock, 0, "workflows inspect r1", "succeeded", `output: "LATE"`, "tool.shout")
	w.want(stock, 0, "replay")
}

func TestTheStockBinaryWorksOnAnotherBinarysServer(t *testing.T) {
	w := newWorkshop(t)
	serving(t, w.process(own, ""))
	w.want(stock, 0, "tools list", "Say it louder.", "state.save")
	w.want(stock, 0, "tools call shout -", `"PIPED"`)
	w.want(stock, 2, `tools call shout {"wrd":1}`, "tool.input.invalid")
	w.want(stock, 2, "tools call shout {", "not JSON")
	w.want(stock, 2, "tools call shot", `did you mean "shout"`)
	w.want(stock, 2, "tools call heard --seam journaled --json", `"declared":"ambient"`)
	w.want(stock, 1, `tools call state.clear {"key":"k","if_version":3} --json`, `"data":{"key":"k","expected":3,"version":0}`)

	w.want(stock, 0, "workflows list --registered", "relay")
	w.want(stock, 0, `workflows start relay {"word":"go"} --wait --lineage r1`, `output: "GO"`)
	w.want(stock, 2, `workflows start relay {"word":"other"} --lineage r1`, "workflow.id.conflict")
	w.want(stock, 0, "workflows start relay --lineage r2")
	w.want(stock, 0, "workflows start relay --lineage r3")
	w.want(stock, 0, `workflows signal r2 word "now" --id 1`, "sent")
	w.want(stock, 0, `workflows signal r2 word "now" --id 1`, "already")
	w.want(stock, 0, "workflows start relay --lineage r2 --wait --json", `"output":"NOW"`)
	w.want(stock, 0, "workflows cancel r3 --reason stale", "cancelled")
	w.want(stock, 1, "workflows start relay --lineage r3 --wait", "cancelled")
	w.want(stock, 0, "workflows list relay --state cancelled --json", `"lineage":"r3"`)
	w.want(stock, 2, "workflows inspect r4", "workflow.run.not_found")
}
