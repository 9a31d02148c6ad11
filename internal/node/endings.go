package node

import "github.com/tarski/tarski/internal/lineage"

// An effect that ends with no attempt running, as by a cancel or a resolution, keeps its place in a FIFO
// partition until that is on disk. Its successor may be in another lineage, whose commit could land
// though this one's fails.

// noteEndings takes on the places of the FIFO effects that the turn is about to report as ended.
func (t *turn) noteEndings() {
	for i := range t.work {
		w := &t.work[i]
		if w.Ordered {
			if t.ending == nil {
				t.ending = map[string]*turn{}
			}
			t.ending[w.Effect], t.ended = t, append(t.ended, w.Effect)
		}
	}
}

// vacate gives those places up, once the turn's commit has landed. If it does not, the reload does.
func (t *turn) vacate() {
	if len(t.ended) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var work []lineage.Work
	for _, effect := range t.ended {
		if t.ending[effect] == t { // else a later turn has ended it again
			delete(t.ending, effect)
			work = append(work, t.state.Work(effect))
		}
	}
	t.node.dispatch(t.node.schedule(t.handle, work, nil))
}
