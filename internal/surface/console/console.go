// Package console owns the pages that an operator uses. Each translates to calls on a node as the
// signed-in principal, and decides nothing about lineages or effects. Only a POST writes.
//
// Every page is one segment below the root and every link is relative, so it works under any prefix.
package console

import (
	"embed"
	"net/http"
	"slices"

	"github.com/tarski/tarski/internal/node"
)

//go:embed templates assets
var files embed.FS

// Config is what the console shares with the API that it is served beside.
type Config struct {
	Node *node.Node
	// Token is the server's own.
	Token string
	// Bearer returns the token in a request's header, or "".
	Bearer func(*http.Request) string
	// Status returns the HTTP status of an error.
	Status func(error) int
}

// page is one address. Its name is its path and that of its template.
type page struct {
	name string
	// section is the entry of the menu that it is under.
	section string
	show    func(*visit) (any, error)
	// act, if set, takes the page's forms, and returns what to tell the operator.
	act func(*visit) (said string, err error)
	// still is true of a page that does not update itself.
	still bool
}

const home = "attention"

func pages() []page {
	return []page{
		{name: home, section: home, show: showAttention},
		{name: "effects", section: "effects", show: showEffects},
		{name: "effect", section: "effects", show: showEffect, act: changeEffect},
		{name: "hold", section: home, show: showHold, act: waive},
		{name: "restore", section: home, show: showRestore, act: endRestore, still: true},
		{name: "approvals", section: "approvals", show: showApprovals, act: decide},
		{name: "queues", section: "queues", show: showQueues},
		{name: "queue", section: "queues", show: showQueue, act: controlQueue},
		{name: "runs", section: "runs", show: showRuns},
		{name: "run", section: "runs", show: showRun, act: changeRun},
		{name: "lineages", section: "lineages", show: showLineages},
		{name: "lineage", section: "lineages", show: showTimeline},
		{name: "facts", section: "facts", show: showFacts},
		{name: "proof", section: "facts", show: showProof, still: true},
		{name: "rules", section: "rules", show: showRules, still: true},
	}
}

func isPage(name string) bool {
	return slices.ContainsFunc(pages(), func(p page) bool { return p.name == name && name != home })
}

type console struct {
	Config
	origins http.CrossOriginProtection
}

// Mount adds the console's routes to a mux.
func Mount(mux *http.ServeMux, config Config) {
	c := &console{Config: config}
	for _, p := range pages() {
		path := "/" + p.name
		if p.name == home {
			path = "/{$}"
		}
		mux.Handle("GET "+path, c.serving(signedIn(p.render)))
		if p.act != nil {
			mux.Handle("POST "+path, c.serving(signedIn(p.submit)))
		}
	}
	mux.Handle("GET /go", c.serving(signedIn(goTo)))
	mux.Handle("GET /sign-in", c.serving(followLink))
	mux.Handle("POST /sign-in", c.serving(signIn))
	mux.Handle("POST /sign-out", c.serving(signedIn(signOut)))
	// These are the same on every server, and the sign-in form needs them.
	for _, name := range []string{"console.css", "drawings.css", "console.js", "icon.svg"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			protect(w.Header())
			w.Header().Set("Cache-Control", "no-cache")
			w.Header().Set("ETag", `"`+assetsDigest()+`"`)
			http.ServeFileFS(w, r, files, "assets/"+name)
		})
	}
}

func protect(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	// With no-referrer a browser would hide the origin of our own forms.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}
