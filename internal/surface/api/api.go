// Package api owns the HTTP API: routes, tokens, problems and the wire form of each answer.
// It translates requests into calls on a node and decides nothing about lineages or effects.
package api

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/console"
	"github.com/tarski/tarski/internal/surface/webhook"
)

// AppHeader is on every authorised answer, and holds the digest of the app that the server runs.
const AppHeader = "Tarski-App"

// routes is the whole API.
func routes() []route {
	all := slices.Concat(
		appendRoutes(),
		factsRoutes(),
		logRoutes(),
		eventRoutes(),
		effectRoutes(),
		reconcileRoutes(),
		queueRoutes(),
		holdRoutes(),
		historyRoutes(),
		lineageRoutes(),
		blobRoutes(),
		snapshotRoutes(),
		deletionRoutes(),
		backupRoutes(),
		toolRoutes(),
		workflowRoutes(),
		a2uiRoutes(),
		sessionRoutes(),
		monitoringRoutes(),
		documentRoutes(),
	)
	for i, rt := range all {
		all[i].need = needs[rt.method+" "+rt.path]
	}
	return all
}

type handler struct {
	node  *node.Node
	token string
	mux   *http.ServeMux
}

// Handler serves the API and the console of a node to callers that have the token, or that of one of the app's
// principals. An empty token admits nobody.
func Handler(n *node.Node, token string) http.Handler {
	h := &handler{node: n, token: token, mux: http.NewServeMux()}
	for _, rt := range routes() {
		h.mux.Handle(rt.method+" "+rt.path, h.serving(rt))
	}
	// A webhook proves its own sender, who may add any query.
	h.mux.Handle("POST "+webhook.Prefix, webhook.Handler(n, func(w http.ResponseWriter, r *http.Request, err error) { (&call{w: w, r: r}).fail(err) }))
	agents := mcpRoute(n)
	h.mux.Handle(agents.path, h.serving(agents))
	console.Mount(h.mux, console.Config{Node: n, Token: token, Bearer: bearerToken, Status: func(err error) int { return problemOf(err).Status }})
	h.mux.Handle("/", h.serving(route{need: anyone, serve: h.unrouted}))
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The mux would redirect such a path, and so turn an empty name into another route.
	if p := r.URL.EscapedPath(); p != path.Clean(p) {
		h.serving(route{need: anyone, serve: noRoute})(w, r)
		return
	}
	h.mux.ServeHTTP(w, h.node.Traced(r))
}

func (h *handler) serving(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{node: h.node, serverToken: h.token, w: w, r: r}
		if err := h.serve(rt, c); err != nil {
			c.fail(err)
		}
	}
}

func (h *handler) serve(rt route, c *call) error {
	if !rt.public {
		if err := c.identify(); err != nil {
			return err
		}
		c.w.Header().Set(AppHeader, h.node.App().Digest)
		if err := c.admit(rt); err != nil {
			return err
		}
	}
	if rt.path != "" {
		if err := c.readQuery(rt.query); err != nil {
			return err
		}
	}
	return rt.serve(c)
}

// unrouted tells a wrong method from a wrong path.
func (h *handler) unrouted(c *call) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		if _, pattern := h.mux.Handler(&http.Request{Method: method, URL: c.r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return noRoute(c)
	}
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	return diag.New(codeMethod, "this route takes %s, not %.20s", strings.Join(allowed, " or "), c.r.Method)
}

func noRoute(c *call) error {
	return diag.New("route.unknown", "there is no route %.200q", c.r.URL.Path).WithClass(diag.NotFound).
		WithHint("/openapi.json lists the routes")
}
