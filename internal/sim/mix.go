package sim

import (
	"fmt"
	"time"
)

// mix is what differs between seeds: the size of the world, its work, and how often each fault strikes.
type mix struct {
	limits
	nodes    int
	lineages []string
	// tasks is how many clients set out while the storm lasts, each with a kind of work from the menu.
	tasks    int
	menu     []work
	duration time.Duration
	// odds is the chance of a fault at each place where it can strike.
	odds [faultKinds]float64
	// upheavals are the faults that strike at moments of their own, about gap apart.
	upheavals []Fault
	gap       time.Duration
}

// worstOdds has the faults that strike at a step, a store call or a request. A seed has each at a
// part of these odds, or not at all.
var worstOdds = [faultKinds]float64{
	Crash: 0.02, FailedCommit: 0.25, AmbiguousCommit: 0.25, SlowCommit: 0.04, FailedRead: 0.06,
	RefusedConnection: 0.2, ResetConnection: 0.2, ServerError: 0.25, Throttled: 0.15, DroppedAnswer: 0.06, LateAnswer: 0.12, RejectedCredential: 0.05,
}

func (w *world) drawMix() mix {
	m := mix{
		limits: limits{concurrency: pick(w, 1, 2, 4), burst: pick(w, 1, 3)},
		nodes:  1, tasks: 20 + w.random.IntN(40), duration: 10*time.Second + w.upTo(30*time.Second),
		gap: pick(w, 500*time.Millisecond, time.Second, 3*time.Second),
	}
	if w.chance(0.08) || w.Cluster {
		m.nodes = pick(w, 2, 3)
	}
	for i := range 2 + w.random.IntN(8) {
		m.lineages = append(m.lineages, fmt.Sprintf("%s:%d", pick(w, tenants...), i))
	}
	for kind := range workKinds {
		for range pick(w, 0, 1, 1, 3) {
			m.menu = append(m.menu, kind)
		}
	}
	m.menu = append(m.menu, paying)
	for kind, worst := range worstOdds {
		m.odds[kind] = worst * pick(w, 0, 0.3, 1, 1, 1)
	}
	for _, kind := range []Fault{Crash, FullDisk, ClockForward, ClockBack, Freeze, CutOff, Redeploy} {
		if w.chance(0.6) && (kind != CutOff || m.nodes > 1) {
			m.upheavals = append(m.upheavals, kind)
		}
	}
	// What a restore takes for lost is a span of the wall clock, which therefore must not go back.
	if w.chance(0.4) {
		m.upheavals = append(those(m.upheavals, func(f Fault) bool { return f != ClockBack }), Restore)
	}
	// Only then do FIFO partitions often span lineages, with one's ending in a commit that fails.
	if w.chance(0.06) || w.Crowded {
		m.menu, m.lineages, m.duration = []work{paying}, nil, 10*time.Second
		for i := range m.tasks / 2 {
			m.lineages = append(m.lineages, fmt.Sprintf("%s:%d", tenants[0], i))
		}
		m.odds[Crash], m.odds[FailedCommit], m.odds[ServerError] = 0, worstOdds[FailedCommit], worstOdds[ServerError]
	}
	// Only then does a share of a rate often move while starts wait for their commit.
	if w.chance(0.02) || w.Stalling {
		m.nodes, m.menu, m.duration, m.upheavals = 3, []work{ordering}, 4*time.Second, nil
		m.odds = [faultKinds]float64{SlowCommit: 0.1}
	}
	if w.Short {
		m.nodes, m.tasks, m.duration, m.odds[Crash], m.upheavals = 1, 5, 3*time.Second, 0, nil
	}
	return m
}

// strikes decides whether a fault strikes here, and counts it if so. The caller must then inject it.
func (w *world) strikes(f Fault) bool {
	if w.calm || w.odds[f] == 0 || !w.chance(w.odds[f]) {
		return false
	}
	w.inject(f)
	return true
}

func (w *world) inject(f Fault) {
	w.Faults[f]++
	w.note("fault: %s", f)
}
