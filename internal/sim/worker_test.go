package sim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/sim"
	"github.com/tarski/tarski/internal/sim/overlay"
)

var isWorker = flag.Bool("worker", false, "play the plans on standard input; only the tests themselves set this")

// TestWorker is the main of the patched binary: plans in, reports out.
func TestWorker(t *testing.T) {
	if !*isWorker {
		t.Skip("the other tests run this one, in a binary of their own")
	}
	plans, reports := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var plan sim.Plan
		if plans.Decode(&plan) != nil {
			return
		}
		must(t, reports.Encode(sim.Run(t, plan)))
		runtime.GC()
	}
}

// scratch has the binaries, which tests share.
var scratch string

func TestMain(m *testing.M) {
	m.Run()
	if scratch != "" {
		_ = os.RemoveAll(scratch) // it is in the temporary folder
	}
}

// build returns this package's tests on a deterministic runtime, with some more patches.
func build(patches ...overlay.Patch) (binary string, err error) {
	if scratch == "" {
		if scratch, err = os.MkdirTemp("", "tarski-sim"); err != nil {
			return "", err
		}
	}
	dir, err := os.MkdirTemp(scratch, "")
	if err != nil {
		return "", err
	}
	return overlay.Build(context.Background(), dir, patches)
}

var buildProduct = sync.OnceValues(func() (string, error) { return build() })

// product returns the binary that has no planted bug. Outside CI, it skips the test if there can be none.
func product(t *testing.T) string {
	t.Helper()
	binary, err := buildProduct()
	if errors.Is(err, overlay.ErrRuntime) && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must(t, err)
	return binary
}

// worker plays one plan at a time, in a process that it starts again if a plan ends it.
type worker struct {
	binary string
	env    []string

	command *exec.Cmd
	plans   io.WriteCloser
	reports *json.Decoder
	stderr  bytes.Buffer
}

func start(t *testing.T, binary string, env ...string) *worker {
	w := &worker{binary: binary, env: append(env, "GOMAXPROCS=1", "GOGC=off")}
	t.Cleanup(func() { _ = w.stop() }) // play has reported one that died
	return w
}

func (w *worker) launch() (err error) {
	w.stderr.Reset()
	command := exec.Command(w.binary, "-test.run=^TestWorker$", "-worker")
	command.Env, command.Stderr = w.env, &w.stderr
	if w.plans, err = command.StdinPipe(); err != nil {
		return err
	}
	reports, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err == nil {
		w.command, w.reports = command, json.NewDecoder(reports)
	}
	return err
}

func (w *worker) stop() error {
	command := w.command
	if w.command = nil; command == nil {
		return nil
	}
	return errors.Join(w.plans.Close(), command.Wait())
}

// play reports a panic, a leaked goroutine or a run that never ends as a violation.
func (w *worker) play(plan sim.Plan) (report sim.Report) {
	var err error
	if w.command == nil {
		err = w.launch()
	}
	if err == nil {
		process := w.command.Process
		defer time.AfterFunc(2*time.Minute, func() { _ = process.Kill() }).Stop()
		err = errors.Join(json.NewEncoder(w.plans).Encode(plan), w.reports.Decode(&report))
	}
	if err != nil {
		detail := fmt.Sprintf("%v\n%.6000s", errors.Join(err, w.stop()), w.stderr.Bytes())
		return sim.Report{Plan: plan, Violations: []sim.Violation{{Checker: "process", Detail: detail}}}
	}
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
