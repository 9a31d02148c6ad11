//go:build unix

package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

// demoFolder is the working, home and temporary folder of a demo, and must be empty afterwards.
func demoFolder(t *testing.T) *app {
	a := emptyFolder(t)
	a.env = append(a.env, "HOME="+a.dir, "TMPDIR="+a.dir)
	return a
}

func (a *app) leftNothing(p *process) {
	a.t.Helper()
	p.status()
	if entries, err := os.ReadDir(a.dir); err != nil || len(entries) > 0 {
		a.t.Errorf("it left %v (%v)", entries, err)
	}
	if syscall.Kill(-p.cmd.Process.Pid, 0) == nil {
		a.t.Error("it left a process running")
	}
}

func TestTheDemoKillsParksReconcilesAndRefusesAModelWhateverTheEnvironment(t *testing.T) {
	t.Parallel()
	bystander := newProvider(t, accept)
	a := demoFolder(t)
	a.env = append(a.env, "TARSKI_STORE="+a.dir+"/mine.db", "TARSKI_SERVER="+bystander.URL, "TARSKI_TOKEN=x", "TARSKI_APP=/nowhere",
		"HTTP_PROXY="+bystander.URL, "PAYMENTS_TOKEN=", "ANTHROPIC_API_KEY=")
	demo := a.run(fine, "demo").says(
		"2 orders were paid. Order o-3 would take its customer over the cap of 10000 cents",
		"signal: killed",
		"attempt.interrupted",
		"count of payments for order o-4: 1.",
		"3 refunds on record, 3 payments at the provider",
		"stand-in, scripted to obey",
		"owner == customer",
		"no refund was admitted")
	a.leftNothing(demo)
	if strings.Contains(demo.output(), "level=") {
		t.Error("the narration has log lines")
	}
	same(t, bystander.paths())
}

func TestAnInterruptedDemoLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		for _, moment := range []string{"tarski run sample", "tarski run one-more"} {
			a := demoFolder(t)
			demo := a.start("demo")
			demo.await(moment)
			if signal == syscall.SIGINT { // a terminal sends it to the whole group
				must(t, syscall.Kill(-demo.cmd.Process.Pid, signal))
			} else {
				demo.signal(signal)
			}
			a.leftNothing(demo.exits(failed))
		}
	}
}

func TestADemoWhoseReaderLeavesLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	a := demoFolder(t)
	a.leftNothing(startProcess(t, a.dir, a.env, "", "sh", "-c", "tarski demo | head -n 1"))
}
