package node

import (
	"errors"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/chunk"
	"github.com/tarski/tarski/internal/effect"
)

// registerTools fills the registry with the built-in capabilities.
func (n *Node) registerTools(c Config) error {
	n.tools = effect.NewRegistry()
	n.blobs = chunk.NewBlobs(c.Store)
	c.HTTP.Blobs = n.blobs
	fetch := httpfetch.New(c.App.HTTP, c.HTTP)
	n.closers = append(n.closers, fetch.Close)
	return errors.Join(
		n.tools.Register(httpfetch.Name, effect.Declaration{}, fetch),
		blob.Register(n.tools, n.blobs),
	)
}
