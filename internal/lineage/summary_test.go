package lineage_test

import (
	"testing"
	"time"
)

func TestOnlyADeployThatFindsAndLeavesALineageAtRestKeepsItsAge(t *testing.T) {
	plain, edited := source{}, source{rules: "relation other(n: int)"}
	holding := source{rules: `invariant stopped() never flag("stop", _, 1).`}
	for name, c := range map[string]struct {
		from, to source
		then     func(*rig)
		kept     bool
	}{
		"at rest":             {plain, edited, func(*rig) {}, true},
		"deployed twice":      {plain, edited, func(r *rig) { r.redeploy(plain) }, true},
		"written to since":    {plain, edited, func(r *rig) { r.add(flag("other", "A", 1)) }, false},
		"held by the deploy":  {plain, holding, func(*rig) {}, false},
		"freed by the deploy": {holding, plain, func(*rig) {}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plain)
			r.add(flag("stop", "A", 1))
			r.deploy(c.from.program())
			r.redeploy(c.to)
			c.then(r)
			want := r.now
			if c.kept {
				want = epoch
			}
			r.same(r.Summary().Time, want.UnixMilli())
		})
	}
}

// redeploy is a deploy an hour later, with the summary that the store would have.
func (r *rig) redeploy(s source) {
	stored := r.Summary()
	r.wait(time.Hour)
	r.ok(r.load(s.program()))
	r.Recall(stored)
	r.Resume(noneRunning, r.now)
}
