package measure

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Handover returns the median time for a value to go from one core to another and back, or 0 if it gets one core.
// On a virtual machine it can change several times over from one second to the next, as the host moves
// the cores about, and the speed of whatever keeps several cores busy changes with it.
func Handover() time.Duration {
	if min(runtime.GOMAXPROCS(0), runtime.NumCPU()) < 2 {
		return 0
	}
	const trips = 200
	var ball atomic.Int32 // 1 is out, and 0 is back
	var over atomic.Bool
	defer over.Store(true)
	go func() {
		for !over.Load() {
			if ball.Load() == 1 {
				ball.Store(0)
			}
		}
	}()
	var took []time.Duration
	for began := time.Now(); len(took) < 25 || time.Since(began) < 10*time.Millisecond; {
		from := time.Now()
		for range trips {
			ball.Store(1)
			for spins := 1; ball.Load() == 1; spins++ {
				if spins%(1<<16) == 0 && time.Since(began) > time.Second {
					return 0 // the machine is so busy that both ends share a core
				}
			}
		}
		took = append(took, time.Since(from)/trips)
	}
	return percentiles(took).P50
}
