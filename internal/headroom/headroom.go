// Package headroom spaces out the garbage collections of a busy process whose heap is small. At Go's
// default such a process collects dozens of times a second, and scans the same stacks and lineages each time.
//
// It changes nothing if GOGC is set, or the program has chosen a percentage of its own.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// The heap may grow by what is allocated in spacing, but by no more than mostRoom.
	spacing  = 250 * time.Millisecond
	mostRoom = 48 << 20

	usualPercent = 100
	// mostPercent bounds the overshoot of a heap that grows suddenly, and the runtime's least heap, which scales with it.
	mostPercent = 500
	// A change stops the world, so small ones are not made.
	step = 50
)

var process = pacer{percent: usualPercent}

type pacer struct {
	mu      sync.Mutex
	keepers int
	// watching is true while a collection will call collected.
	watching bool
	// percent is the last that was set here.
	percent int
	last    reading
}

// Keep gives the process room until release is called. Calls may overlap.
func Keep() (release func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	process.count(+1)
	return sync.OnceFunc(func() { process.count(-1) })
}

func (p *pacer) count(keepers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keepers += keepers; p.keepers == 0 {
		p.set(read(), usualPercent)
	} else if !p.watching {
		p.watch(read())
	}
}

func (p *pacer) watch(from reading) {
	p.watching, p.last = true, from
	// The object has a pointer, so it shares its place with no other, and the next collection frees it.
	runtime.AddCleanup(new(*byte), (*pacer).collected, p)
}

func (p *pacer) collected() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watching = false; p.keepers == 0 {
		return
	}
	now := read()
	rate := float64(now.allocated-p.last.allocated) / max(now.at.Sub(p.last.at), time.Microsecond).Seconds()
	percent := int(100 * min(rate*spacing.Seconds(), mostRoom) / float64(now.kept))
	p.set(now, min(max(percent-percent%step, usualPercent), mostPercent))
	p.watch(now)
}

func (p *pacer) set(now reading, percent int) {
	if now.percent == p.percent && percent != p.percent {
		p.percent = percent
		debug.SetGCPercent(percent)
	}
}

// reading is the collector's state. kept is the bytes that its percentage applies to.
type reading struct {
	at              time.Time
	percent         int
	allocated, kept uint64
}

func read() reading {
	s := []metrics.Sample{
		{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/allocs:bytes"},
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(s)
	return reading{
		at: time.Now(), percent: int(s[0].Value.Uint64()), allocated: s[1].Value.Uint64(),
		kept: s[2].Value.Uint64() + s[3].Value.Uint64() + s[4].Value.Uint64(),
	}
}
