package node_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

type request struct {
	name, token string
	// nth counts the requests with this name, from 1.
	nth int
	at  time.Time
}

// receive is the provider.
func (w *world) receive(rw http.ResponseWriter, r *http.Request) {
	got := request{name: r.URL.Path[1:], token: r.Header.Get("Authorization"), nth: 1}
	w.mu.Lock()
	got.at = w.now
	for _, earlier := range w.received {
		if earlier.name == got.name {
			got.nth++
		}
	}
	w.received = append(w.received, got)
	answer := w.answer
	w.mu.Unlock()
	if answer != nil {
		answer(rw, got)
	}
}

func (w *world) provide(answer func(http.ResponseWriter, request)) {
	w.locked(func() { w.answer = answer })
}

func (w *world) requests() (received []request) {
	w.locked(func() { received = slices.Clone(w.received) })
	return received
}

func (w *world) sent() string {
	var names []string
	for _, r := range w.requests() {
		names = append(names, r.name)
	}
	return strings.Join(names, " ")
}

func (w *world) expectSent(want string) {
	w.t.Helper()
	if got := w.sent(); got != want {
		w.t.Fatalf("the provider received %q, want %q", got, want)
	}
}

func status(code int) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, _ request) { w.WriteHeader(code) }
}

// stall makes the provider report each request and keep it until release is called.
func (w *world) stall() (arrived <-chan request, release func()) {
	arrivals, gate := make(chan request, 1024), make(chan struct{})
	w.provide(func(_ http.ResponseWriter, r request) {
		arrivals <- r
		<-gate
	})
	release = sync.OnceFunc(func() { close(gate) })
	w.t.Cleanup(release)
	return arrivals, release
}
