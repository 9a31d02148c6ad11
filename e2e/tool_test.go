//go:build unix

package e2e

import (
	"strings"
	"sync"
	"testing"
)

var buildFatal = sync.OnceValue(func() error { return build(binary+"-fatal", "./testdata/fatal") })

// fatalApp returns an empty app, and a way to run commands on it with the binary whose tools kill it.
func fatalApp(t *testing.T) (*app, func(status int, args ...string) *process) {
	must(t, buildFatal())
	a := emptyFolder(t)
	a.write("tarski.toml", "")
	return a, func(status int, args ...string) *process {
		t.Helper()
		return startProcess(t, a.dir, a.env, "", binary+"-fatal", args...).exits(status)
	}
}

func TestAToolThatKillsTheProcessStopsAtItsMaxAttempts(t *testing.T) {
	t.Parallel()
	a, fatal := fatalApp(t)
	fatal(fine, "tools", "call", "poison", "--key", "k").says("will execute it")
	fatal(killed, "run")
	fatal(killed, "run")
	// It is a write whose attempts all ended unknown, so it parks and does not fail.
	fatal(needsOperator, "run")
	fatal(needsOperator, "run")
	same(t, a.effects("state attempts"), "reconcile_required 2")
	id := a.effects("id")[0]
	same(t, strings.Fields(a.read("calls")), id, id)
	fatal(failed, "tools", "call", "poison", "--key", "k").says("effect.reconcile_required", id+".2")
}

func TestACrashedStepParksAndItsRunGoesOnWithTheOperatorsResult(t *testing.T) {
	t.Parallel()
	a, fatal := fatalApp(t)
	fatal(fine, "workflows", "start", "checkout", "--lineage", "order-17")
	fatal(killed, "run")
	fatal(needsOperator, "run")
	attempt := pick(a.rows("reconcile", "inspect"), "attempt_id")[0]
	resolve := []string{"reconcile", "resolve", attempt, "--outcome", "succeeded"}
	fatal(badInput, resolve...).says("reconcile.result.missing")
	fatal(badInput, append(resolve, "--result", `{"id":7}`)...).says("tool.output.invalid")
	a.run(fine, append(resolve, "--result", `{"id":"ch_1"}`)...)
	fatal(fine, "run")
	a.run(fine, "workflows", "inspect", "order-17").says("succeeded", `"paid by ch_1"`)
	same(t, strings.Fields(a.read("calls")), a.effects("id")...)
}
