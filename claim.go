package tarski

import (
	"encoding/json"

	"github.com/tarski/tarski/internal/node"
)

// ClaimCheck is registered in a [Config] to set the size from which a tool's output is kept in a blob
// and not in the log. Workflows and callers get it back whole either way.
type ClaimCheck struct {
	// Above is the largest output that the log holds itself, in bytes of JSON. The default is 256 KiB,
	// and a negative number keeps every output in the log.
	Above int
}

func (cc ClaimCheck) define(c *node.Config) error {
	c.Claims.Above = cc.Above
	return nil
}

// Digest has the log keep a summary, of at most 4 KiB of JSON, beside the reference to each output
// of the tool that goes to a blob. It is for those who read the log: no call depends on it.
func Digest[In, Out any](tool *Tool[In, Out], summarise func(Out) any) Definition {
	return digest{tool.name, func(output []byte) ([]byte, error) {
		out, err := decode[Out](output)
		if err != nil {
			return nil, err
		}
		return json.Marshal(summarise(out))
	}}
}

type digest struct {
	tool string
	of   func(output []byte) ([]byte, error)
}

func (d digest) define(c *node.Config) error {
	if c.Claims.Digests == nil {
		c.Claims.Digests = map[string]func([]byte) ([]byte, error){}
	}
	c.Claims.Digests[d.tool] = d.of
	return nil
}
