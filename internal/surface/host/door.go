package host

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/webhook"
)

// requestGrace is how long a request under way may keep a node from being replaced.
const requestGrace = 2 * time.Second

// lane tells requests apart by whether they can be answered while no attempt starts.
type lane int

const (
	// waiting requests may wait for an attempt, and prompt ones never do.
	waiting lane = iota
	prompt
)

func laneOf(r *http.Request) lane {
	if r.Method == http.MethodGet || strings.HasPrefix(r.URL.Path, webhook.Prefix) || strings.HasSuffix(r.URL.Path, "/observations") {
		return prompt
	}
	return waiting
}

// outlasts reports whether a request ends only with its node, or after it.
func outlasts(r *http.Request) bool {
	if r.Method == http.MethodGet {
		return strings.HasSuffix(r.URL.Path, "/events") || strings.HasSuffix(r.URL.Path, "/a2ui")
	}
	return r.URL.Path == api.RestorePath
}

// door passes requests to the present node's handler, and holds them while that is being replaced.
type door struct {
	mu      sync.Mutex
	handler http.Handler
	// held has, for a lane that is shut, a channel that is closed when it opens.
	held [prompt + 1]chan struct{}
	// inside counts the requests that the present handler has.
	inside *[prompt + 1]sync.WaitGroup
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	lane := laneOf(r)
	d.mu.Lock()
	for held := d.held[lane]; held != nil; held = d.held[lane] {
		d.mu.Unlock()
		// A supervisor that got no answer would kill the process in the middle of a long restore.
		if r.URL.Path == "/healthz" && !r.URL.Query().Has("ready") {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(api.Health{Status: "ok"}) // it fails only if the caller has gone
			return
		}
		select {
		case <-held:
		case <-r.Context().Done():
			return
		}
		d.mu.Lock()
	}
	if !outlasts(r) {
		d.inside[lane].Add(1)
		defer d.inside[lane].Done()
	}
	handler := d.handler
	d.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// shut holds the new requests of a lane, and gives those under way some time to end.
func (d *door) shut(l lane) {
	d.mu.Lock()
	d.held[l] = make(chan struct{})
	inside := &d.inside[l]
	d.mu.Unlock()
	empty := make(chan struct{})
	go func() {
		inside.Wait()
		close(empty)
	}()
	select {
	case <-empty:
	case <-time.After(requestGrace):
	}
}

// open lets every request through to a handler.
func (d *door) open(handler http.Handler) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.handler, d.inside = handler, new([prompt + 1]sync.WaitGroup)
	for l, held := range d.held {
		if d.held[l] = nil; held != nil {
			close(held)
		}
	}
}
