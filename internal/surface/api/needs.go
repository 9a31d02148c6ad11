package api

import (
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

// anyone marks a route for every caller with a token. It shows nothing that the store holds.
const anyone access.Verb = "anyone"

// needs has the verb of every route that is not public. The node decides in full, once it knows
// the lineage. This turns a caller away before a body is read, and tells the OpenAPI document.
var needs = map[string]access.Verb{
	"GET /openapi.json": anyone,
	"GET /v1/tools":     anyone,
	"GET /v1/workflows": anyone,

	"POST /v1/lineages/{name}/observations": access.Append,

	"GET /v1/lineages":                         access.Read,
	"GET /v1/lineages/{name}/facts/{relation}": access.Read,
	"GET /v1/lineages/{name}/log":              access.Read,
	"GET /v1/lineages/{name}/events":           access.Read,
	"GET /v1/lineages/{name}/export":           access.Read,
	"GET /v1/effects":                          access.Read,
	"GET /v1/effects/{id}":                     access.Read,
	"GET /v1/effect-counts":                    access.Read,
	"GET /v1/reconcile":                        access.Read,
	"GET /v1/holds":                            access.Read,
	"GET /v1/holds/{id}":                       access.Read,
	"GET /v1/runs":                             access.Read,
	"GET /v1/runs/{name}":                      access.Read,
	"GET /v1/why":                              access.Read,
	"GET /v1/why-not":                          access.Read,
	"GET /v1/replay":                           access.Read,
	"GET /v1/session":                          access.Read,
	"GET /metrics":                             access.Read,
	"GET /v1/cluster":                          access.Read,
	"POST /v1/idle":                            access.Read,
	"GET /v1/work-queues":                      access.Read,
	"GET /v1/work-queues/{name}":               access.Read,
	"GET /v1/restore":                          access.Read,
	"GET /v1/waiting":                          access.Read,
	"GET /v1/blobs/{ref}":                      access.Read,
	"GET /v1/blobs/{ref}/check":                access.Read,

	"POST /v1/effects/cancel":              access.Operate,
	"POST /v1/effects/unblock":             access.Operate,
	"POST /v1/effects/retry":               access.Operate,
	"POST /v1/effects/{id}/cancel":         access.Operate,
	"POST /v1/effects/{id}/unblock":        access.Operate,
	"POST /v1/effects/{id}/retry":          access.Operate,
	"POST /v1/reconcile/resolve":           access.Operate,
	"POST /v1/reconcile/{attempt}/resolve": access.Operate,
	"POST /v1/holds/{id}/waive":            access.Operate,
	"POST /v1/work-queues/{name}":          access.Operate,
	"POST /v1/lineages/{name}/fork":        access.Operate,
	"GET /v1/backup":                       access.Operate,
	"POST /v1/restore":                     access.Operate,
	"POST /v1/restore/end":                 access.Operate,
	"DELETE /v1/lineages/{name}":           access.Operate,
	"DELETE /v1/blobs/{ref}":               access.Operate,
	"POST /v1/prune":                       access.Operate,
	"POST /v1/reclaim":                     access.Operate,
	"POST /v1/imports":                     access.Operate,
	"POST /v1/snapshots/drop":              access.Operate,
	"POST /v1/plan":                        access.Operate,
	"POST /v1/blobs":                       access.Operate,

	"POST /v1/tools/{name}/call":             access.Tool,
	"POST /v1/tools/{name}/execute":          access.Tool,
	"POST /v1/tools/{name}/invoke-transient": access.Tool,
	"POST /v1/workflows/{name}/start":        access.Start,
	"POST /v1/runs/{name}/signal":            access.Resume,
	"GET /v1/lineages/{name}/a2ui":           access.Resume,
	"POST /v1/lineages/{name}/a2ui":          access.Resume,
	"POST /v1/runs/{name}/cancel":            access.Cancel,
}

// admit refuses a caller who could do nothing with a route, and everyone if the route does not say what it needs.
func (c *call) admit(rt route) error {
	switch rt.need {
	case "":
		return diag.New("internal", "the route %s %s does not say what authority it needs", rt.method, rt.path).WithClass(diag.Failed)
	case anyone:
		return nil
	case access.Tool, access.Start, access.Resume, access.Cancel:
		return nil // the node must see these to record their denial
	}
	return node.Caller(c.ctx()).Check(access.Need{Verb: rt.need})
}
