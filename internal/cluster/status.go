package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

// Status is the cluster as the store has it.
type Status struct {
	Nodes []NodeStatus `json:"nodes"`
	// Unowned counts the shards that no node has, of Shards in all.
	Shards  int `json:"shards"`
	Unowned int `json:"unowned"`
}

// NodeStatus is one member.
type NodeStatus struct {
	Node int64 `json:"node"`
	// State is serving, outdated if another has a later app, leaving, silent if it has missed half
	// its lease, or guest if it executes nothing.
	State   string `json:"state"`
	Shards  int    `json:"shards"`
	Session int    `json:"session"`
	Host    string `json:"host"`
	PID     int    `json:"pid"`
	// Address is where the other nodes call it.
	Address string `json:"address"`
	App     string `json:"app"`
	// SilentMS is the time since its last beat.
	SilentMS int64 `json:"silent_ms"`
}

// Status describes the cluster now. It leaves this member out if it is a guest with no shards.
func (m *Member) Status(ctx context.Context) (Status, error) {
	v := m.fresh(ctx)
	if err := m.Check(); err != nil {
		return Status{}, err
	}
	s := Status{Nodes: []NodeStatus{}, Shards: journal.Shards, Unowned: journal.Shards}
	for _, p := range v.those(func(p *member) bool { return p.ID != v.self || p.Session != 0 || p.shards > 0 }) {
		s.Unowned -= p.shards
		s.Nodes = append(s.Nodes, NodeStatus{
			Node: p.ID, State: v.stateOf(p), Shards: p.shards, Session: p.Session,
			Host: p.Host, PID: p.PID, Address: p.Address, App: p.Program, SilentMS: p.Age.Milliseconds(),
		})
	}
	return s, nil
}

func (v *view) stateOf(p *member) string {
	switch {
	case p.Age > p.Lease/2:
		return "silent"
	case p.Leaving:
		return "leaving"
	case p.Session == 0:
		return "guest"
	case v.outdated(p):
		return "outdated"
	}
	return "serving"
}

// A ping asks only whether a node is there.
const (
	ping     = "ping"
	pingWait = time.Second
)

// Silent reports whether a session's node still has shards and does not answer. It asks, since a node
// that has only just died has missed no beat.
func (m *Member) Silent(ctx context.Context, session int) bool {
	v := m.view.Load()
	return slices.ContainsFunc(v.members, func(p *member) bool {
		if p.Session != session || p.shards == 0 || p.ID == v.self {
			return false
		}
		ctx, cancel := context.WithTimeout(ctx, pingWait)
		defer cancel()
		return m.wire.peer(p).Call(ctx, ping, nil, func(func(any) error) error { return nil }) != nil
	})
}
