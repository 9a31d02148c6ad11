package node

import (
	"errors"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/effect"
)

// registerTools fills the registry with the built-in capabilities.
func (n *Node) registerTools(c Config) error {
	n.tools = effect.NewRegistry()
	fetch := httpfetch.New(c.App.HTTP, c.HTTP)
	n.closers = append(n.closers, fetch.Close)
	return errors.Join(
		n.tools.Register(httpfetch.Name, effect.Declaration{}, fetch),
	)
}
