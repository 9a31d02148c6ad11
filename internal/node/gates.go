package node

import (
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/queue"
)

// checkGates unblocks the effects whose credential has appeared or changed.
func (n *Node) checkGates() {
	d := &n.dispatcher
	var waits []lineage.GateWait
	d.with(func(*queue.Scheduler) { waits = slices.Collect(maps.Keys(d.gated)) })
	for _, wait := range waits {
		if gate := n.tools.Gate(wait.Tool, wait.Resource, wait.Tenant); gate.Code != "" || wait.Stamp != "" && gate.Stamp == wait.Stamp {
			continue
		}
		byLineage := map[string][]string{}
		d.with(func(*queue.Scheduler) {
			d.busy.Add(1)
			for effect, name := range d.gated[wait] {
				byLineage[name] = append(byLineage[name], effect)
			}
			delete(d.gated, wait)
		})
		for name, effects := range byLineage {
			n.spawn(func() { n.ungate(name, effects, wait) })
		}
		d.done()
	}
}

func (n *Node) ungate(name string, effects []string, wait lineage.GateWait) {
	_ = n.persist(name, func(t *turn) error { // load and repair have logged any error
		for _, effect := range effects {
			t.state.Ungate(effect, wait, n.now())
		}
		return nil
	})
}
