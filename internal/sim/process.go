package sim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/node"
)

// machine runs one process after another, as a supervisor does.
type machine struct{ process *process }

// process is one life of a node. All that it does to the world goes through here, so it can be
// frozen or killed at any step.
type process struct {
	*world
	name    string
	version int
	// node is nil until it has started.
	node *node.Node

	// life ends when it dies, and serving when it dies or is asked to stop.
	life, serving context.Context
	kill, stop    context.CancelFunc

	frozenUntil, cutOffUntil time.Time
	// stalled is true of a freeze or a cut that has yet to stop anything, and so to count.
	stalled [faultKinds]bool
}

const lease = 6 * time.Second

var errDead = errors.New("the process is dead")

func (w *world) addMachine() {
	m, number := &machine{}, len(w.machines)+1
	w.machines = append(w.machines, m)
	boot := func(life int) {
		p := &process{world: w, name: fmt.Sprintf("n%d.%d", number, life), version: w.version}
		p.life, p.kill = context.WithCancel(context.Background())
		p.serving, p.stop = context.WithCancel(p.life)
		m.process = p
		w.everything.Go(p.run)
	}
	boot(1)
	w.everything.Go(func() {
		for life := 2; ; life++ {
			<-m.process.life.Done()
			if time.Sleep(w.upTo(300 * time.Millisecond)); w.over {
				return
			}
			boot(life)
		}
	})
}

// run is the process's main. Once killed it can reach nothing, and closes only so that its goroutines end.
func (p *process) run() {
	defer p.kill()
	var store journal.Store = storeOf{p.disk, p}
	if p.nodes > 1 {
		store = sharedStoreOf{storeOf{p.disk, p}}
	}
	n, err := node.Open(context.Background(), node.Config{
		App: release{p.limits, p.version}.app(), Store: store, Register: node.Definitions(p.code()...), Now: p.now,
		Cluster: cluster.Options{Lease: lease, Network: p},
		HTTP:    httpfetch.Env{Dial: p.dialProvider, Getenv: func(string) string { return p.credential }},
		Logger:  slog.New(slog.NewTextHandler(diagnostics{p}, nil)),
	})
	if err != nil {
		p.note("%s cannot open: %v", p.name, err)
		return
	}
	if _, err = n.Start(context.Background()); err == nil && !p.dead() {
		p.note("%s serves version %d", p.name, p.version+1)
		p.node = n
		<-p.serving.Done()
	}
	if err = errors.Join(err, n.Close()); !p.dead() {
		p.note("%s has stopped: %v", p.name, err)
	}
}

type diagnostics struct{ *process }

func (d diagnostics) Write(line []byte) (int, error) {
	d.on.emitted.tell(emission{"the diagnostic log", line})
	return len(line), nil
}

func (p *process) dead() bool { return p.life.Err() != nil }

func (p *process) now() time.Time {
	p.wake()
	return p.clock.wall()
}

// sleep ends early if the process dies, and late if it is frozen.
func (p *process) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-p.life.Done():
	}
	p.wake()
}

func (p *process) freeze(length time.Duration) {
	if !p.shaken() {
		p.note("%s freezes for %s", p.name, length)
		p.frozenUntil, p.stalled[Freeze], p.clock.frozen = time.Now().Add(length), true, p.clock.frozen+length
	}
}

// linger may freeze a node of a cluster at the worst moment: past its lease, with a commit on its way.
func (p *process) linger() {
	if p.nodes > 1 && !p.calm && !p.dead() && p.chance(0.015) {
		p.freeze(lease + p.upTo(lease/2))
	}
}

// wake returns once the process is not frozen.
func (p *process) wake() {
	if left := time.Until(p.frozenUntil); left > 0 && !p.dead() {
		p.touch(Freeze)
		p.sleep(left)
	}
}

func (p *process) touch(f Fault) {
	if p.stalled[f] {
		p.stalled[f] = false
		p.inject(f)
	}
}

// step is a place where the process may crash. It reports whether the process is still alive.
func (p *process) step() bool {
	if p.wake(); p.dead() {
		return false
	}
	if p.Steps++; p.Steps == p.CrashAt || !p.calm && p.chance(p.odds[Crash]/float64(p.nodes*p.nodes*p.nodes)) {
		p.crash()
	}
	return !p.dead()
}

func (p *process) crash() {
	p.inject(Crash)
	p.note("%s dies", p.name)
	p.kill()
}

// shaken reports whether the process is frozen or has only just thawed. It may then send what it had
// in hand, however the world has moved on.
func (p *process) shaken() bool { return time.Since(p.frozenUntil) < time.Second }
