package api

import (
	"net/http"
	"reflect"
	"slices"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
)

const maxUnmappedNotices = 20

// Appended is what became of an append. For several observations, Head is the highest of their
// heads, Duplicate says that all were duplicates, and Unmapped that some were not mapped.
type Appended struct {
	lineage.Appended
	// Results has one for each observation, unless the body was a single object.
	Results []lineage.Appended `json:"results,omitzero"`
	Notices []Notice           `json:"notices,omitempty"`
}

func appendRoutes() []route {
	rt := answering(http.MethodPost, "/v1/lineages/{name}/observations", "Append one observation, or an array or JSON Lines of them, all or none", appendObservations)
	rt.in = reflect.TypeFor[Observation]()
	return []route{rt}
}

func appendObservations(c *call) (out Appended, err error) {
	text, err := c.text(MaxObservationBytes)
	if err != nil {
		return out, err
	}
	b, err := parseObservations(text)
	if err != nil {
		return out, err
	}
	results, err := c.node.Append(c.ctx(), c.r.PathValue("name"), c.principal, b.observations)
	if err != nil {
		return out, b.place(err)
	}
	if b.array || len(results) > 1 {
		out.Results = array(results)
	}
	out.Duplicate = len(results) > 0
	var unmapped []string
	for i, r := range results {
		out.Head, out.Duplicate, out.Unmapped = max(out.Head, r.Head), out.Duplicate && r.Duplicate, out.Unmapped || r.Unmapped
		out.Detached = r.Detached
		if kind := b.observations[i].Kind; r.Unmapped && len(unmapped) < maxUnmappedNotices && !slices.Contains(unmapped, kind) {
			unmapped = append(unmapped, kind)
			out.Notices = append(out.Notices, NoticeOf(unmappedKind(kind, c.node.App().Kinds()).At(diag.Pos{Line: b.lines[i]})))
		}
	}
	return out, nil
}

func unmappedKind(kind string, known []string) *diag.Error {
	notice := diag.New("observation.kind.unmapped", "no mapper takes the kind %q: it is stored, and makes no facts", kind)
	if slices.Contains(known, kind) {
		return notice.WithHint("this node's app maps it, but the lineage's owner runs another, and that one decides")
	}
	return notice.Suggest(kind, known)
}
