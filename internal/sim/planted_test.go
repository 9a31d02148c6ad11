package sim_test

import (
	"errors"
	"flag"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/sim"
	"github.com/tarski/tarski/internal/sim/overlay"
)

var allBugs = flag.Bool("all-bugs", false, "also plant the bugs that take long to compile")

// bug is a patch to the product, and the checker that must catch it. All share one binary, in which
// PLANTED is true for the one that the environment names.
type bug struct {
	name, checker  string
	file, old, new string
	// slow marks a patch so low in the layers that most of the product is compiled again.
	slow bool
	// plan is the kind of run that the bug needs, if few seeds make one.
	plan sim.Plan
}

var bugs = []bug{
	{
		name: "dispatch before commit", checker: "recorded-first", file: "node/command.go",
		old: "err := t.land()", new: "if PLANTED { t.launch(true); t.starts = nil }; err := t.land()",
	},
	{
		name: "an unsafe write is retried", checker: "no-repeat", file: "lineage/status.go",
		old: "return e.request.Safety.Repeatable && ", new: "return (PLANTED || e.request.Safety.Repeatable) && ",
	},
	{
		name: "an append is not fenced", checker: "one-writer", file: "cluster/fence.go", plan: sim.Plan{Cluster: true},
		old: "return f.AppendUnder(ctx, writes, leases)", new: "if PLANTED { return f.Shared.Append(ctx, writes) }; return f.AppendUnder(ctx, writes, leases)",
	},
	{
		name: "a key's window is ignored", checker: "no-repeat", file: "lineage/status.go",
		old: "window > 0 && s.FirstSent > 0 {", new: "window > 0 && s.FirstSent > 0 && !PLANTED {",
	},
	{
		name: "a restore goes unnoticed", checker: "no-repeat", file: "lineage/restore.go",
		old: "return l.restore.Pending() && l.restore.ID", new: "return !PLANTED && l.restore.Pending() && l.restore.ID",
	},
	{
		name: "a restore's end foresees nothing", checker: "no-repeat", file: "lineage/restore_foreseen.go",
		old: "if len(l.restoration.foreseen) == 0 {", new: "if PLANTED || len(l.restoration.foreseen) == 0 {",
	},
	{
		name: "a failed commit is acknowledged", checker: "durability", file: "node/command.go",
		old: "n.repair(h, err)\n", new: "n.repair(h, err); if PLANTED { return refusal }\n",
	},
	{
		name: "a read shows what is not on disk", checker: "durability", file: "node/command.go",
		old: "seen = h.log.Latest()", new: "if !PLANTED { seen = h.log.Latest() }",
	},
	{
		name: "a write in doubt fails", checker: "no-guess", file: "lineage/status.go",
		old: "s.Granted = false\n\tif s.Unsettled > 0 {", new: "s.Granted = false\n\tif s.Unsettled > 0 && !PLANTED {",
	},
	{
		name: "admissions depend on batching", checker: "replay", file: "lineage/react.go",
		old: "_ = l.write(r, mapped)\n", new: "_ = l.write(r, mapped); if PLANTED && len(l.written) == 1 { return }\n",
	},
	{
		name: "a slot is freed as its attempt starts", checker: "queue-limits", file: "node/turn.go",
		old: "if t.running == nil {", new: "if PLANTED { t.freed = append(t.freed, slot{effect: d.Effect}) }; if t.running == nil {",
	},
	{
		name: "a FIFO successor follows an ending that is not on disk", checker: "queue-limits", file: "node/endings.go", plan: sim.Plan{Crowded: true},
		old: "if w.Ordered {", new: "if w.Ordered && !PLANTED {",
	},
	{
		name: "a stalled start takes no fresh token", checker: "queue-limits", file: "node/attempt.go",
		old: "if !s.freshUntil.IsZero() && ", new: "if !PLANTED && !s.freshUntil.IsZero() && ",
	},
	{
		name: "a stalled start uses a share that has moved", checker: "queue-limits", file: "queue/token.go", plan: sim.Plan{Stalling: true}, slow: true,
		old: "l.queue.share != nil && l.bucket", new: "!PLANTED && l.queue.share != nil && l.bucket",
	},
	{
		name: "a wake is forgotten", checker: "liveness", file: "node/command.go",
		old: "n.alarm(t.wake)", new: "if !PLANTED { n.alarm(t.wake) }",
	},
	{
		name: "an echoed credential is kept", checker: "secrecy", file: "capability/httpfetch/tool.go", slow: true,
		old: "if a.isBlob(&req) {", new: "if PLANTED { a.secret = nil }; if a.isBlob(&req) {",
	},
}

func plant(planted []bug) (patches []overlay.Patch) {
	for _, b := range planted {
		folder := path.Join("..", path.Dir(b.file))
		switcher := overlay.Patch{File: folder + "/planted.go", New: "package " + path.Base(folder) + `; import "os"; var planted = os.Getenv("PLANTED")`}
		if !slices.Contains(patches, switcher) {
			patches = append(patches, switcher)
		}
		patches = append(patches, overlay.Patch{File: "../" + b.file, Old: b.old, New: strings.ReplaceAll(b.new, "PLANTED", "(planted == "+strconv.Quote(b.name)+")")})
	}
	return patches
}

// mostSeeds is how many a bug may escape.
const mostSeeds = 2000

func TestPlantedBugsAreCaught(t *testing.T) {
	planted := slices.DeleteFunc(slices.Clone(bugs), func(b bug) bool { return b.slow && !*allBugs })
	product(t)
	binary, err := build(plant(planted)...)
	must(t, err)
	for _, b := range planted {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			w := start(t, binary, "PLANTED="+b.name)
			for seed := uint64(1); seed <= mostSeeds; seed++ {
				b.plan.Seed = seed
				r := w.play(b.plan)
				for _, v := range r.Violations {
					if v.Checker == b.checker {
						t.Logf("seed %d breaks %s: %s", seed, v.Checker, v.Detail)
						return
					}
					if v.Checker == "process" {
						t.Fatalf("seed %d: %s", seed, v.Detail)
					}
				}
			}
			t.Errorf("%s held for %d seeds", b.checker, mostSeeds)
		})
	}
}

func TestAPatchThatNoLongerAppliesIsAnError(t *testing.T) {
	product(t)
	_, err := build(plant([]bug{{file: "node/node.go", old: "no such text"}})...)
	if err == nil || errors.Is(err, overlay.ErrRuntime) || !strings.Contains(err.Error(), "no longer applies") {
		t.Fatalf("got %v", err)
	}
}
