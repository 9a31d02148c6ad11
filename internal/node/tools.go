package node

import (
	"errors"
	"slices"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/claim"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/llm"
	"github.com/tarski/tarski/internal/capability/mcptool"
	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/capability/state"
	"github.com/tarski/tarski/internal/capability/timer"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/effect"
)

// registerTools fills the registry with the built-in capabilities and the user's code.
func (n *Node) registerTools(c Config) error {
	for _, d := range c.Register {
		if err := d(&c); err != nil {
			return err
		}
	}
	blobs := chunk.NewBlobs(c.Store)
	n.blobs, n.state.Store, n.signals = blobs, c.Store, c.Signals
	claims, scripts := claim.Check{Options: c.Claims, Blobs: blobs}, sandbox.NewPool()
	n.tools = effect.NewRegistry(slices.Insert(c.Middleware, 0, claims.Middleware)...)
	n.catalog = newCatalog(n.program, n.tools)
	n.catalog.claims = claims
	c.HTTP.Blobs, c.HTTP.Reserved = n.blobs, c.App.Secrets
	fetch := httpfetch.New(c.App.HTTP, c.HTTP)
	n.closers = append(slices.Clone(c.Closers), fetch.Close, scripts.Close)
	err := errors.Join(
		n.tools.Register(httpfetch.Name, effect.Declaration{}, fetch),
		n.tools.Register(llm.Name, effect.Declaration{}, llm.Tool{HTTP: fetch}),
	)
	remote := n.remoteTools(c, fetch)
	declared := n.manifestTools(map[string]effect.Tool{
		mcptool.Name:   n.remotes.servers,
		httpfetch.Name: fetch, llm.Name: llm.Tool{HTTP: fetch}, blob.PutName: blob.Tool{Store: n.blobs}, blob.GetName: blob.Tool{Store: n.blobs},
		timer.Name: timer.Offer().Tool, sandbox.Name: scripts,
	})
	for _, o := range slices.Concat(n.runTools(), []effect.Offer{scripts.Offer()}, blob.Offers(n.blobs), state.Offers(&n.state, n.history.Key), remote, declared, c.Tools) {
		err = errors.Join(err, n.catalog.offer(o))
	}
	for _, w := range c.Workflows {
		err = errors.Join(err, n.catalog.define(w))
	}
	if err != nil {
		return err
	}
	return n.link()
}
