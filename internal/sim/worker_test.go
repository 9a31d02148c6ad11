package sim_test

import (
	"bytes"
	"encoding/json"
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

var (
	scratch string
	sound   struct {
		sync.Once
		binary string
	}
)

func TestMain(m *testing.M) {
	m.Run()
	if scratch != "" {
		_ = os.RemoveAll(scratch) // it is in the temporary folder
	}
}

// build returns this package's tests on a deterministic runtime, with some more patches.
func build(t *testing.T, patches ...overlay.Patch) string {
	t.Helper()
	var err error
	if scratch == "" {
		scratch, err = os.MkdirTemp("", "tarski-sim") //nolint:usetesting // tests share it
		must(t, err)
	}
	dir, err := os.MkdirTemp(scratch, "") //nolint:usetesting // as above
	must(t, err)
	binary, err := overlay.Build(t.Context(), dir, patches)
	must(t, err)
	return binary
}

// product returns the binary that has no planted bug.
func product(t *testing.T) string {
	t.Helper()
	if sound.Do(func() { sound.binary = build(t) }); sound.binary == "" {
		t.Skip("an earlier test could not build the simulator")
	}
	return sound.binary
}

// worker is a process that plays one plan at a time.
type worker struct {
	command *exec.Cmd
	plans   io.Writer
	reports *json.Decoder
	stderr  bytes.Buffer
}

func start(t *testing.T, binary string, env ...string) *worker {
	t.Helper()
	w := &worker{command: exec.Command(binary, "-test.run=^TestWorker$", "-worker")}
	w.command.Env, w.command.Stderr = append(env, "GOMAXPROCS=1", "GOGC=off"), &w.stderr
	plans, err := w.command.StdinPipe()
	must(t, err)
	reports, err := w.command.StdoutPipe()
	must(t, err)
	must(t, w.command.Start())
	t.Cleanup(func() {
		_ = plans.Close()
		_ = w.command.Wait() // play has reported one that died
	})
	w.plans, w.reports = plans, json.NewDecoder(reports)
	return w
}

// play reports a panic, a leaked goroutine or a run that never ends as a violation.
func (w *worker) play(plan sim.Plan) (report sim.Report) {
	defer time.AfterFunc(2*time.Minute, func() { _ = w.command.Process.Kill() }).Stop()
	err := json.NewEncoder(w.plans).Encode(plan)
	if err == nil {
		err = w.reports.Decode(&report)
	}
	if err != nil {
		detail := fmt.Sprintf("%v\n%.6000s", w.command.Wait(), w.stderr.Bytes())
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
