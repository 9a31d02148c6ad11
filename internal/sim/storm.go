package sim

import (
	"slices"
	"time"
)

// storm brings upheavals for as long as the mix says. The other faults strike meanwhile, each at its own place.
func (w *world) storm() {
	for end := time.Now().Add(w.duration); time.Now().Before(end); {
		if time.Sleep(w.upTo(2 * w.gap)); w.upheavals != nil {
			w.upheave(pick(w, w.upheavals...), pick(w, w.machines...).process)
		}
	}
}

// upheave counts a fault only if there is work for it to disturb, or leaves that to whatever meets it.
func (w *world) upheave(f Fault, p *process) {
	if !w.disk.busy() || p.dead() {
		return
	}
	switch length := w.upTo(pick(w, time.Second, time.Duration(w.nodes)*lease*2/3)); f {
	case Crash:
		p.crash()
	case FullDisk:
		w.disk.fullUntil = time.Now().Add(w.upTo(time.Second))
	case ClockForward:
		w.inject(f)
		w.clock.ahead, w.clock.jumped = w.clock.ahead+length, time.Now()
	case ClockBack:
		w.inject(f)
		w.clock.goBack(length)
	case Freeze:
		p.freeze(length)
	case CutOff:
		w.note("%s is cut off for %s", p.name, length)
		p.cutOffUntil, p.stalled[f] = time.Now().Add(length), true
	case Redeploy:
		if w.backup == nil && !w.restoring {
			w.deploy()
		}
	case Restore:
		w.backUpOrRestore()
	}
}

func (w *world) deployed() bool {
	return !slices.ContainsFunc(w.machines, func(m *machine) bool { return m.process.node == nil || m.process.version != w.version })
}

// deploy changes to the other version, one machine at a time.
func (w *world) deploy() {
	w.inject([]Fault{Redeploy, Rollback}[w.version])
	w.version = 1 - w.version
	w.everything.Go(func() {
		for _, m := range w.machines {
			if p := m.process; p.version != w.version {
				p.stop()
				<-p.life.Done()
			}
		}
	})
}
