package node

import (
	"sync"

	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

// census counts what needs an operator in the node's lineages, in memory or not. Each load and each
// commit brings it up to date, and what a tenure counted goes with it.
type census struct {
	mu      sync.Mutex
	tenures map[*cluster.Tenure]*tally
	// completing is held while lineages are read for it.
	completing sync.Mutex
}

type tally struct {
	total    lineage.Troubles
	lineages map[string]lineage.Troubles
	// complete is true once the lineages that were in trouble before the tenure have been counted.
	complete bool
}

// of returns a tenure's tally. The caller holds the lock.
func (c *census) of(tenure *cluster.Tenure) *tally {
	if c.tenures[tenure] == nil {
		if c.tenures == nil {
			c.tenures = map[*cluster.Tenure]*tally{}
		}
		c.dropEnded()
		c.tenures[tenure] = &tally{lineages: map[string]lineage.Troubles{}}
	}
	return c.tenures[tenure]
}

func (c *census) dropEnded() {
	for tenure := range c.tenures {
		if tenure.Ended() {
			delete(c.tenures, tenure)
		}
	}
}

// loaded counts a locked lineage that has just been read.
func (c *census) loaded(h *handle) {
	h.troubles = h.state.Troubles()
	c.set(h, h.troubles)
}

// changed counts a locked lineage that has been written to, and returns what it had before.
func (c *census) changed(h *handle) (before lineage.Troubles) {
	if before, h.troubles = h.troubles, h.state.Troubles(); h.troubles != before {
		c.set(h, h.troubles)
	}
	return before
}

func (c *census) set(h *handle, now lineage.Troubles) {
	if h.tenure.Ended() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.of(h.tenure)
	t.total.Add(t.lineages[h.name], -1)
	t.total.Add(now, +1)
	if now == (lineage.Troubles{}) {
		delete(t.lineages, h.name)
	} else {
		t.lineages[h.name] = now
	}
}

func (c *census) total() (total lineage.Troubles) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropEnded()
	for _, t := range c.tenures {
		total.Add(t.total, +1)
	}
	return total
}

func (c *census) with(tenure *cluster.Tenure, use func(*tally)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use(c.of(tenure))
}

// completeCensus reads, once for each tenure, the lineages in trouble that recovery had no need of:
// those that are only held, say. A scrape that gives up does not cut it short.
func (n *Node) completeCensus() error {
	c := &n.census
	c.completing.Lock()
	defer c.completing.Unlock()
	var fresh []*tally
	var tenures []*cluster.Tenure
	for _, tenure := range n.tenures() {
		c.with(tenure, func(t *tally) {
			if !t.complete {
				fresh, tenures = append(fresh, t), append(tenures, tenure)
			}
		})
	}
	if fresh == nil {
		return nil
	}
	uncounted := func(s journal.Summary) (missing bool) {
		c.with(n.tenureOf(s.Name), func(t *tally) { missing = t.lineages[s.Name] == lineage.Troubles{} })
		return missing
	}
	listed := n.lineagesIn(tenures, journal.Query{Only: journal.Attention})
	err := n.visit(listed, uncounted, func(name string) error { return n.read(name, nil) })
	for _, t := range fresh {
		t.complete = err == nil
	}
	return err
}
