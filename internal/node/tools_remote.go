package node

import (
	"context"
	"maps"
	"slices"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/a2a"
	"github.com/tarski/tarski/internal/capability/a2ui"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
)

// remotes is the other systems that tools reach.
type remotes struct {
	servers *mcptool.Client
	clients a2ui.Hub
}

// remoteTools registers the tools of MCP servers, and returns the other offers. It reaches none of them.
func (n *Node) remoteTools(c Config, fetch *httpfetch.Tool) []effect.Offer {
	env := mcptool.Env{HTTP: fetch, Dir: c.HTTP.Dir, Getenv: c.HTTP.Getenv, Log: n.log, Tenant: lineage.Tenant(DefaultLineage)}
	n.remotes.servers = mcptool.New(c.App.MCP, env)
	n.closers = slices.Insert(n.closers, 0, n.remotes.servers.Close) // ending a session takes a connection
	for name, family := range n.remotes.servers.Families() {
		n.tools.RegisterFamily(name, family)
	}
	offers := []effect.Offer{n.remotes.servers.Invoke(), n.remotes.clients.Offer()}
	for _, name := range slices.Sorted(maps.Keys(c.App.A2A)) {
		o := c.App.A2A[name].Offer()
		o.Tool = &a2a.Peer{Resource: c.App.A2A[name], HTTP: fetch}
		offers = append(offers, o)
	}
	return offers
}

// Discover asks each MCP server for its tools, and does not wait long for one that is slow.
// It may start commands, so it is not for a caller who can use no tool.
func (n *Node) Discover(ctx context.Context) error {
	if p := Caller(ctx); !p.Has(access.Tool) {
		return p.Check(access.Need{Verb: access.Tool, Subject: mcptool.Name})
	}
	if err := n.enter(ctx); err != nil {
		return err
	}
	defer n.leave()
	n.remotes.servers.Discover(ctx)
	return nil
}

// Learn asks a server what its tool NAME.tool takes, and fails if it does not say.
func (n *Node) Learn(ctx context.Context, tool string) error {
	if err := Caller(ctx).Check(access.Need{Verb: access.Tool, Subject: tool}); err != nil {
		return err
	}
	if err := n.enter(ctx); err != nil {
		return err
	}
	defer n.leave()
	return n.remotes.servers.Learn(ctx, tool)
}
