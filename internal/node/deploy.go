package node

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
)

const deployedKey = "deployed"

// deployed is stored under deployedKey: the program that last wrote to the store.
type deployed struct {
	Program string `json:"program"`
	// Everywhere is true once every lineage has activated it.
	Everywhere bool `json:"everywhere"`
}

type deployment struct {
	found deployed
	saved once
	swept atomic.Bool
}

// deployedEverywhere reports whether every lineage has activated the node's program.
func (n *Node) deployedEverywhere() bool {
	found := n.deployment.found
	return found.Program == "" || found == deployed{Program: n.program.Digest, Everywhere: true} || n.deployment.swept.Load()
}

// checkProgram refuses a program that would change what earlier admissions mean.
func (n *Node) checkProgram(ctx context.Context) error {
	if err := n.get(ctx, deployedKey, &n.deployment.found); err != nil || n.deployment.found.Program == n.program.Digest {
		return err
	}
	return n.history.Accepts(ctx, n.program)
}

// deploy stores the program before the first record that could name it.
func (n *Node) deploy() error {
	return n.deployment.saved.do(func() error {
		if n.deployment.found.Program == n.program.Digest {
			return nil
		}
		ctx := context.Background()
		err := n.history.Save(ctx, n.program)
		if err == nil {
			err = n.put(ctx, deployedKey, deployed{Program: n.program.Digest, Everywhere: n.deployment.found.Program == ""})
		}
		n.unwritable.Store(err != nil)
		return err
	})
}

// activate brings idle lineages under a changed program, so that what it derives from their
// history shows up as blocked now, and its deadlines are kept. It runs beside other work, and
// reports whether it got through them.
func (n *Node) activate(lineages iter.Seq2[journal.Summary, error]) bool {
	behind := func(s journal.Summary) bool { return s.Status.Program != n.program.Digest && !s.Status.Detached }
	err := n.deploy()
	if err == nil {
		err = n.visit(lineages, behind, func(name string) error { return n.persist(name, nil) })
	}
	if err == nil && !n.deployedEverywhere() {
		n.deployment.swept.Store(true)
		err = n.put(n.stopping, deployedKey, deployed{Program: n.program.Digest, Everywhere: true})
	}
	if err != nil && n.stopping.Err() == nil {
		n.log.Error("not every lineage has the new program yet; the rest get it when next used, or at the next start", "error", err)
	}
	return err == nil
}

// Accepts fails if a node with another app could not open this one's store.
func (n *Node) Accepts(ctx context.Context, a *app.App) error {
	if err := authoriseStore(ctx, access.Operate); err != nil {
		return err
	}
	return n.history.Accepts(ctx, lineage.Prepare(a))
}
