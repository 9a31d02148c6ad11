package host

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
)

const token = "the-servers-token"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func edition(t *testing.T, n int) *app.App {
	a, err := app.Load(app.Files{"tarski.toml": fmt.Append(nil, "[work_queues.q]\nconcurrency = ", n+1)})
	must(t, err)
	return a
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
	r, _ := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	answer, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Error(err)
		return ""
	}
	defer answer.Body.Close()
	got, err := io.ReadAll(answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		t.Errorf("%s %s: %s %s, %v", method, path, answer.Status, got, err)
	}
	return string(got)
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
