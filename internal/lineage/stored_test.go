package lineage_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/lineage"
)

var storedSource = source{
	request: keyed, tables: timerTable + "[work_queues.bank]\npartition_by = [\"cents\"]\nrate = \"5/s\"",
	rules: frozen + timerRules + `rule intent.remind(o, n) :- flag("remind", o, n).`,
}

// storedHistory writes one of most kinds of record.
func storedHistory(t diagtest.T) *rig {
	r := namedRig(t, storedSource.program(), "acme:main")
	first := ask("a", 1)
	first.ID, first.Source = "first", "shop"
	r.add(first, ask("b", 2), flag("remind", "a", 5), flag("freeze", "c", 1), ask("c", 3), ask("a", 4))
	r.respond(r.id(0), 200, `{"id":1}`)
	r.attempt(r.id(1), lost)
	r.ok(r.operate(lineage.Cancel, r.id(1)))
	r.ok(second(r.Resolve(r.id(1)+".1", lineage.Resolution{Operator: operator, Outcome: lineage.Succeeded, Result: []byte(`{"id":2}`)}, r.now)))
	r.waive(0)
	r.add(flag("freeze", "c", 0), flag("freeze", "d", 1))
	r.wait(time.Second)
	r.Wake(r.now)
	return r
}

// releasedLog reads a log that a release wrote. The file is never rewritten: stores must open for ever.
func releasedLog(name string) []byte {
	return must(hex.DecodeString(strings.ReplaceAll(string(must(os.ReadFile("testdata/"+name+".hex"))), "\n", "")))
}

func firstLog() []byte { return releasedLog("first") }

func TestALogFromTheFirstReleaseMeansTheSame(t *testing.T) {
	r := namedRig(t, storedSource.program(), "acme:main")
	r.log.Write(firstLog())
	r.restart()
	r.same(bytes.Equal(r.stored(), firstLog()), true)
	r.expect("a1 succeeded!", "b2 succeeded", "a+5 succeeded", "c3 queued")
	r.same(r.facts("paid"), `[("a", 1) ("b", 2)]`)
	r.same(r.picture(), storedHistory(t).picture())
	r.replays()
}

func TestIDsAndDigestsNeverChange(t *testing.T) {
	r := storedHistory(t)
	e := r.effects()[0]
	r.same([]string{e.ID, r.Holds()[0].ID, e.PolicyDigest, e.QueueDigest}, "[eff_s57yao6qrn4fburwm5em32tj5trichxa hold_s57yaopetjj3lb5ya4lrgj b2efdd848fe92ca6 737e2bb946e1a12e]")
	r.same([]bool{lineage.Locates(e.AttemptID, "acme:main"), lineage.Locates(r.Holds()[0].ID, "acme:main"), lineage.Locates(e.ID, "main")}, "[true true false]")
}

// A damaged or hostile import is refused, or loads as a lineage that can be shown and worked.
func FuzzLoad(f *testing.F) {
	f.Add(firstLog())
	p := storedSource.program()
	f.Fuzz(func(t *testing.T, data []byte) {
		r := namedRig(t, p, "acme:main")
		r.log.Write(data)
		if r.load(p) != nil {
			return
		}
		for _, rec := range r.records() {
			must(json.Marshal(rec.Entry()))
		}
		r.picture()
		r.Resume(noneRunning, r.now)
		r.Wake(r.now.Add(time.Hour))
		for _, w := range slices.Clone(r.Changed(nil)) {
			r.start(w.Effect)
			r.finish(w.Effect, lost)
		}
		r.ok(r.load(p))
	})
}
