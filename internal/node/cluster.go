package node

import (
	"context"
	"iter"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
)

// share has a node write only under its leases, and returns the store through which it does so.
func (n *Node) share(store journal.Shared, options cluster.Options) (_ journal.Store, err error) {
	n.member, err = cluster.New(cluster.Config{Options: options, Store: store, Program: n.program.Digest, Host: &sharing{Node: n}, Logger: n.log})
	if err != nil {
		return nil, err
	}
	n.resident.member = n.member
	return n.member.Fenced(), nil
}

// tenureOf returns nil, which allows everything, if the node has its store to itself.
func (n *Node) tenureOf(name string) *cluster.Tenure {
	if n.member == nil {
		return nil
	}
	return n.member.Tenure(name)
}

func (n *Node) tenures() []*cluster.Tenure {
	if n.member == nil {
		return []*cluster.Tenure{nil}
	}
	return n.member.Tenures()
}

// shardOf puts every lineage in one shard if the node has its store to itself.
func (n *Node) shardOf(name string) int {
	if n.member == nil {
		return 0
	}
	return journal.ShardOf(name)
}

// within is a store that lists only some shards.
type within struct {
	journal.Shared
	shards []int
}

func (w within) Lineages(ctx context.Context, q journal.Query) ([]journal.Summary, error) {
	if len(w.shards) == 0 {
		return nil, nil
	}
	return w.LineagesIn(ctx, q, w.shards)
}

// owned returns a store that lists only the lineages in some of the node's tenures.
func (n *Node) owned(tenures []*cluster.Tenure) journal.Store {
	if n.member == nil {
		return n.store
	}
	w := within{Shared: n.member.Store}
	for _, t := range tenures {
		w.shards = append(w.shards, t.Shard)
	}
	return w
}

// lineagesIn yields those that a query selects in some of the node's tenures, until it stops.
func (n *Node) lineagesIn(tenures []*cluster.Tenure, q journal.Query) iter.Seq2[journal.Summary, error] {
	return history.New(n.owned(tenures), n.program).Lineages(n.stopping, q)
}

// lineagesAnywhere is lineagesIn for every node's. Unlike a listing, it goes on past a damaged summary in a shared store.
func (n *Node) lineagesAnywhere(q journal.Query) iter.Seq2[journal.Summary, error] {
	if n.member == nil {
		return n.lineagesIn(nil, q)
	}
	all := within{Shared: n.member.Store}
	for shard := range journal.Shards {
		all.shards = append(all.shards, shard)
	}
	return history.New(all, n.program).Lineages(n.stopping, q)
}

// Cluster describes the nodes that share the store.
func (n *Node) Cluster(ctx context.Context) (cluster.Status, error) {
	if err := authoriseStore(ctx, access.Read); err != nil {
		return cluster.Status{}, err
	}
	if n.member == nil {
		return cluster.Status{}, diag.New("cluster.none", "the store is SQLite, which has one node").WithClass(diag.NotFound).
			WithHint("several nodes share a store given as --store postgres://…")
	}
	return n.member.Status(ctx)
}

// Health fails while the node can do nothing because it cannot reach a shared store.
func (n *Node) Health() error {
	if n.member == nil {
		return nil
	}
	return n.member.Check()
}
