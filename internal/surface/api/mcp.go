package api

import (
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/mcp"
	"github.com/tarski/tarski/internal/value"
)

// mcpRoute takes every method. It is not in the OpenAPI document, since MCP describes itself.
func mcpRoute(n *node.Node) route {
	endpoint := mcp.NewEndpoint(n)
	return route{path: mcp.Path, need: anyone, query: []string{"lineage", "principal", "wait"}, serve: func(c *call) (err error) {
		o := mcp.Options{Lineage: c.query.Get("lineage")}
		if c.query.Has("lineage") {
			if err := lineage.CheckName(o.Lineage); err != nil {
				return err
			}
		}
		if c.query.Has("wait") {
			if o.Wait, err = value.ParseDuration(c.query.Get("wait")); err != nil || o.Wait <= 0 {
				return diag.New(codeRequest, "wait is %.40q, which is not a duration such as 20s", c.query.Get("wait"))
			}
		}
		if c.query.Has("principal") {
			p, err := n.Narrow(c.ctx(), c.query.Get("principal"))
			if err != nil {
				return err
			}
			ctx := node.As(c.ctx(), p)
			if c.reveals {
				if ctx, err = node.Reveal(ctx); err != nil {
					return err
				}
			}
			c.r = c.r.WithContext(ctx)
		}
		endpoint.Serve(c.w, c.r, o)
		return nil
	}}
}
