package examples_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/surface/api/apitest"
	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
	"github.com/tarski/tarski/tarskitest"
)

const admin = "admin-token"

// live is an example as init writes it, on the real runtime and API, with a clock that the test moves.
type live struct {
	*tarskitest.Runtime
	t        *testing.T
	dir, api string
}

func start(t *testing.T, name string, standIns map[string]string) *live {
	dir := t.TempDir()
	must(t, examples.Write(name, dir))
	must(t, examples.Redirect(dir, standIns))
	rt := tarskitest.Open(t, tarski.Config{App: dir})
	return &live{rt, t, dir, serve(t, rt.Handler(admin))}
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

var must = diagtest.Must

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// post requires the status, and does not wait for what the request causes. Any goroutine may call it.
func (l *live) post(status int, path string, header http.Header, body string) {
	l.t.Helper()
	if r := apitest.Send(l.t, http.MethodPost, l.api+path, header, body); r.Status != status || strings.Contains(r.Body, `"quarantined":"`) {
		l.t.Errorf("POST %s: %d %s, want %d", path, r.Status, r.Body, status)
	}
}

// observe appends as the token's principal, and waits for all that follows at once.
func (l *live) observe(token, lineage, observations string) {
	l.t.Helper()
	l.post(http.StatusOK, "/v1/lineages/"+lineage+"/observations", webhooktest.Bearer(token), observations)
	l.Advance(0)
}

func (l *live) sample() string { return apptest.Read(l.t, l.dir, examples.Sample) }

// facts returns those columns of each row, with spaces between.
func (l *live) facts(lineage, relation string, columns ...string) (lines []string) {
	l.t.Helper()
	rows, err := l.Facts(l.t.Context(), lineage, relation)
	must(l.t, err)
	for _, row := range rows {
		var words []string
		for _, column := range columns {
			words = append(words, fmt.Sprint(row[column]))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

// books is a stand-in's own record of what it has done. Its lock also guards the rest of the stand-in.
type books struct {
	sync.Mutex
	lines []string
}

func (b *books) note(format string, args ...any) {
	b.lines = append(b.lines, fmt.Sprintf(format, args...))
}

// news returns what has been noted since the last call.
func (b *books) news() (lines []string) {
	b.with(func() { lines, b.lines = b.lines, nil })
	return lines
}

func (b *books) with(change func()) {
	b.Lock()
	defer b.Unlock()
	change()
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

type object = map[string]any

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}
