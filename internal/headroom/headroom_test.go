package headroom_test

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"

	"github.com/tarski/tarski/internal/headroom"
)

func metric(name string) int {
	s := []metrics.Sample{{Name: name}}
	metrics.Read(s)
	return int(s[0].Value.Uint64())
}

func percent() int { return metric("/gc/gogc:percent") }

var garbage []byte

// churn allocates until the percentage changes, or for so many collections, and returns it.
func churn(collections int) int {
	const cycles = "/gc/cycles/total:gc-cycles"
	before, until := percent(), metric(cycles)+collections
	for percent() == before && metric(cycles) < until {
		garbage = make([]byte, 64<<10)
	}
	return percent()
}

// byDefault undoes a GOGC that the tests were started with.
func byDefault(t *testing.T) {
	t.Setenv("GOGC", "")
	before := debug.SetGCPercent(100)
	t.Cleanup(func() { debug.SetGCPercent(before) })
}

func TestABusySmallHeapHasRoomUntilTheLastKeeperLeaves(t *testing.T) {
	byDefault(t)
	first, second := headroom.Keep(), headroom.Keep()
	first()
	first()
	if got := churn(1000); got <= 100 || got > 500 {
		t.Errorf("while busy: %d%%", got)
	}
	if second(); percent() != 100 || churn(20) != 100 {
		t.Errorf("after release: %d%%", percent())
	}
}

func TestALargeHeapGetsNoMore(t *testing.T) {
	byDefault(t)
	kept := make([]byte, 40<<20)
	runtime.GC()
	defer headroom.Keep()()
	if got := churn(5); got != 100 {
		t.Errorf("%d%%", got)
	}
	runtime.KeepAlive(kept)
}

func TestTheProgramsOwnSettingStands(t *testing.T) {
	byDefault(t)
	release := headroom.Keep()
	debug.SetGCPercent(70)
	busy := churn(20)
	if release(); busy != 70 || percent() != 70 {
		t.Errorf("%d%% while busy, and %d%% after release", busy, percent())
	}
}

func TestTheEnvironmentsSettingStands(t *testing.T) {
	byDefault(t)
	t.Setenv("GOGC", "100")
	defer headroom.Keep()()
	if got := churn(20); got != 100 {
		t.Errorf("%d%%", got)
	}
}
