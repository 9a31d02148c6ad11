package host

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/api/apitest"
)

const token = "the-servers-token"

var must = diagtest.Must

func edition(t *testing.T, n int) *app.App {
	return apptest.Load(t, app.Files{"tarski.toml": fmt.Append(nil, "[work_queues.q]\nconcurrency = ", n+1)})
}

func serve(t *testing.T) *Server {
	logger := slog.New(slog.DiscardHandler)
	source := &Source{At: node.Location{App: t.TempDir()}, Node: node.Config{Logger: logger}}
	n, store, err := source.At.Open(t.Context(), node.Config{App: edition(t, 0), Logger: logger}, 0)
	must(t, err)
	s, err := Start(t.Context(), Config{Node: n, Store: store, Address: "127.0.0.1:0", Token: token, Logger: logger, Source: source})
	must(t, err)
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		must(t, s.Close())
	})
	return s
}

// ask returns the body of an answer, which must be a success.
func ask(t *testing.T, s *Server, method, path, body string) string {
	r := apitest.Send(t, method, s.URL+path, apitest.As(token), body)
	if r.Status != http.StatusOK {
		t.Errorf("%s %s: %d %s", method, path, r.Status, r.Body)
	}
	return r.Body
}

func TestNoRequestFailsWhileNodesAreReplaced(t *testing.T) {
	s := serve(t)
	backup := ask(t, s, "GET", "/v1/backup", "")
	var clients sync.WaitGroup
	var done atomic.Bool
	defer clients.Wait()
	defer done.Store(true)
	for _, request := range [][3]string{
		{"POST", "/v1/lineages/main/observations", `{"kind":"note","payload":{}}`},
		{"POST", "/v1/work-queues/q", `{"concurrency":3}`},
		{"GET", "/v1/effects", ""},
	} {
		clients.Go(func() {
			for !done.Load() && !t.Failed() {
				ask(t, s, request[0], request[1], request[2])
			}
		})
	}
	for n := range 2 {
		var changes sync.WaitGroup
		changes.Go(func() { ask(t, s, "POST", api.RestorePath, backup) })
		_, err := s.Reload(t.Context(), edition(t, n+1))
		changes.Wait()
		must(t, err)
	}
	if s.present().App().Digest != edition(t, 2).Digest {
		t.Error("a restore undid a reload")
	}
}

func TestTheServerIsAliveBetweenTwoNodes(t *testing.T) {
	s := serve(t)
	s.changing.Lock()
	defer s.changing.Unlock()
	must(t, s.replace(s.node.App().Files, func(context.Context) error {
		if got := ask(t, s, "GET", "/healthz", ""); !strings.Contains(got, `"ok"`) {
			t.Errorf("the answer is %s", got)
		}
		return nil
	}))
}
