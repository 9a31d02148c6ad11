package lineage_test

import (
	"bytes"
	"time"

	"pgregory.net/rapid"

	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

// safety is how a provider tells a repeat from a new write.
type safety int

const (
	unsafe safety = iota
	byKey
	byDeclaration
)

type limits struct {
	paused      bool
	concurrency int
	interval    time.Duration
}

// provider knows what was really written, and judges the simulation by that.
type provider struct {
	t             *rapid.T
	safety        safety
	fifo, healthy bool
	truths        map[string]*truth
	lastStart     time.Time

	// limits are those in force: frozen, but for what is controlled.
	limits
	frozen, controlled limits
}

type truth struct {
	writes     int
	firstWrite time.Time
	// granted is true from an operator's grant until a request is taken.
	granted bool
}

func (p *provider) truth(id string) *truth {
	if p.truths[id] == nil {
		p.truths[id] = &truth{}
	}
	return p.truths[id]
}

func (p *provider) serve(r *rig, id string) effect.Result {
	truth := p.truth(id)
	recognised := p.safety == byDeclaration || p.safety == byKey && r.now.Sub(truth.firstWrite) < 24*time.Hour
	if truth.writes > 0 && !recognised && !truth.granted {
		p.t.Fatalf("%s was written, and is sent again with no grant", id)
	}
	done := r.answer(id, 200, `{"id":1}`)
	result, writes := done, true
	if !p.healthy {
		results := []effect.Result{lost, r.answer(id, 500, ""), r.answer(id, 200, "?"), done, lost, notTaken, r.answer(id, 402, ""), r.answer(id, 429, ""), rejected}
		n := rapid.IntRange(0, len(results)-1).Draw(p.t, "result")
		// Only a provider that recognises repeats is taken at its word when it says to come back later.
		result = results[n]
		writes = n < 4 || result.Deferred && p.safety == unsafe
	}
	if result.Outcome != effect.NotTaken && result.Rejected == "" {
		truth.granted = false
	}
	if writes {
		if truth.writes++; truth.writes == 1 {
			truth.firstWrite = r.now
		}
	}
	return result
}

func (p *provider) checkReport(e lineage.EffectView) {
	if written := p.truth(e.ID).writes > 0; e.State == "failed" && written || e.State == "succeeded" && !written {
		p.t.Fatalf("%s is reported as %s (%s), and written is %v", e.ID, e.State, e.Code, written)
	}
}

// checkLimits judges the start of an attempt against those in flight.
func (p *provider) checkLimits(s *simulation, r *rig, id string) {
	if p.paused || len(s.flights) >= p.concurrency || s.now.Sub(p.lastStart) < p.interval {
		p.t.Fatalf("%s starts beside %d others, %v after the last, under %+v", id, len(s.flights), s.now.Sub(p.lastStart), p.limits)
	}
	p.lastStart = s.now
	partition := func(e lineage.EffectView) string {
		return lineage.Tenant(e.Lineage) + string(e.Values[bytes.IndexByte(e.Values, ','):])
	}
	started := must(r.Effect(id, allRunning))
	for _, other := range s.rigs {
		for _, e := range other.effects() {
			if e.ID == id || partition(e) != partition(started) {
				continue
			}
			w := other.Work(e.ID)
			if s.running(e.ID) || p.fifo && !w.Gone && w.Order < r.Work(id).Order {
				p.t.Fatalf("%s starts although %s, in its partition, is %s", id, e.ID, e.State)
			}
		}
	}
}
