package api

import (
	"net/http"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/node"
)

// Prune asks for the app's retention to be applied to a page of lineages.
type Prune struct {
	DryRun bool   `json:"dry_run,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

func deletionRoutes() []route {
	return []route{
		answering(http.MethodDelete, "/v1/lineages/{name}", "Delete a lineage that has nothing open; its name is never used again", func(c *call) (node.Deleted, error) {
			remove := c.node.DeleteLineage
			if c.query.Get("damaged") == "true" {
				remove = c.node.DeleteEvenDamaged
			}
			return remove(c.ctx(), c.r.PathValue("name"), c.operator(""))
		}, "damaged"),
		answering(http.MethodDelete, "/v1/blobs/{ref}", "Delete a blob, whatever still has its ref", func(c *call) (node.Reclaimed, error) {
			ref, err := blob.ParseRef(c.r.PathValue("ref"))
			if err != nil {
				return node.Reclaimed{}, err
			}
			return c.node.DeleteBlob(c.ctx(), ref)
		}),
		post("/v1/prune", "Delete, or only list, a page of the lineages that retention takes", func(c *call, in Prune) (node.Pruned, error) {
			return c.node.Prune(c.ctx(), in.Cursor, in.DryRun, c.operator(""))
		}),
		post("/v1/reclaim", "Remove the chunks that nothing refers to, and give the space back", func(c *call, _ struct{}) (node.Reclaimed, error) {
			return c.node.Reclaim(c.ctx())
		}),
	}
}
