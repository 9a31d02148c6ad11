//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func init() {
	flag.Func("kills", "how many processes the torture kills, over all stores", func(count string) (err error) {
		patience *= 4 // the last processes have all that work to finish and to show
		tortureKills, err = strconv.Atoi(count)
		return err
	})
}

var (
	tortureKills int
	tortureSeed  = flag.Uint64("seed", 1, "chooses the moments of kills and the places of damage")
)

// layout is a way to deploy, with its part in a torture.
type layout struct {
	name     string
	postgres bool
	nodes    int
	// percent is its share of -kills, and few how many it gets without that flag.
	percent, few int
	// perStore bounds the kills on one store. Further stores run side by side, since on PostgreSQL
	// each kill is followed by the wait for a lease.
	perStore int
}

var layouts = []layout{
	{name: "SQLite", nodes: 1, percent: 50, few: 6, perStore: 250},
	{name: "PostgreSQL", postgres: true, nodes: 1, percent: 20, few: 2, perStore: 50},
	{name: "PostgreSQL cluster", postgres: true, nodes: 3, percent: 30, few: 3, perStore: 100},
}

func TestKillsAtRandomLoseNothingAndRepeatNoUnsafeWrite(t *testing.T) {
	t.Parallel()
	var stores sync.WaitGroup
	var mu sync.Mutex
	totals := map[string]tally{"all": {}}
	seed := *tortureSeed << 16
	for _, l := range layouts {
		totals[l.name] = tally{}
		kills := l.few
		if tortureKills > 0 {
			kills = (tortureKills*l.percent + 99) / 100
		}
		for ; kills > 0; kills -= l.perStore {
			seed++
			kills, seed := min(kills, l.perStore), seed
			stores.Go(func() {
				t.Run(l.name, func(t *testing.T) {
					findings, counts := newTorture(t, l, seed).endure(kills)
					if len(findings) > 0 {
						t.Errorf("%d findings:\n%s", len(findings), strings.Join(findings[:min(len(findings), 5)], "\n"))
					}
					if counts[killsInFlight] == 0 || counts[parkedByKills] == 0 {
						t.Errorf("no kill cut a write short:\n%v", counts)
					}
					mu.Lock()
					defer mu.Unlock()
					totals[l.name].add(counts)
					totals["all"].add(counts)
				})
			})
		}
	}
	stores.Wait()
	for _, l := range layouts {
		t.Logf("%s:\n%v", l.name, totals[l.name])
	}
	t.Logf("in all, with seed %d:\n%v", *tortureSeed, totals["all"])
}

func TestTheTortureNoticesARepeatedWriteAndALostObservation(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sabotage func(*torture)
		noticed  []string
	}{
		"unsafe writes declared idempotent": {func(r *torture) {
			r.editManifest(`capability = "http.fetch"`, "capability = \"http.fetch\"\nidempotent = true")
		}, []string{"is unsafe to repeat, and was received 2 times"}},
		"the latest commits deleted": {func(r *torture) {
			r.afterKill = func() {
				for _, name := range []string{"store.db-wal", "store.db-shm"} {
					if err := os.Remove(filepath.Join(r.dir, ".tarski", name)); err != nil {
						r.t.Error(err)
					}
				}
			}
		}, []string{"was acknowledged", "attempts on record"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTorture(t, layouts[0], *tortureSeed)
			c.sabotage(r)
			findings, _ := r.endure(1)
			for _, want := range c.noticed {
				if !strings.Contains(strings.Join(findings, "\n"), want) {
					t.Errorf("no finding says %q: %q", want, findings)
				}
			}
		})
	}
}

// tortureCount is one line of a torture's report.
type tortureCount int

const (
	killsInAll tortureCount = iota
	killsStarting
	killsRecovering
	killsInFlight
	observationsAcknowledged
	callsRepeated
	runsFinished
	ordersAcrossKills
	unsafeWrites
	keyedWrites
	readsSent
	safeRepeats
	parkedByKills
	parkedAndTaken
	brokenPromises
)

var tortureLabels = [...]string{
	killsInAll:               "kills",
	killsStarting:            "  before the process was ready",
	killsRecovering:          "  after that, and before its first request",
	killsInFlight:            "  with its requests open at the provider",
	observationsAcknowledged: "observations acknowledged (appends, webhooks, starts, signals)",
	callsRepeated:            "  calls that got no answer and were made again",
	runsFinished:             "workflow runs finished, not counting children",
	ordersAcrossKills:        "orders and runs that one process began and another finished after their timer",
	unsafeWrites:             "unsafe writes received",
	keyedWrites:              "keyed writes received",
	readsSent:                "reads received",
	safeRepeats:              "repeats of keyed writes and reads",
	parkedByKills:            "writes parked",
	parkedAndTaken:           "  that the provider had received",
	brokenPromises:           "findings",
}

type tally map[tortureCount]int

func (t tally) add(other tally) {
	for what, n := range other {
		t[what] += n
	}
}

func (t tally) String() string {
	var text strings.Builder
	for what, label := range tortureLabels {
		fmt.Fprintf(&text, "%8d %s\n", t[tortureCount(what)], label)
	}
	return text.String()
}
