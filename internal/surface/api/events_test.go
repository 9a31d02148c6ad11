package api_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/journal/memory"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/node/nodetest"
	"github.com/tarski/tarski/internal/surface/api"
)

const events = "/v1/lineages/main/events"

type stream struct {
	t     *testing.T
	lines *bufio.Reader
}

func (s server) follow(query, lastID string, flags ...string) stream {
	s.t.Helper()
	request, _ := http.NewRequestWithContext(s.t.Context(), "GET", s.url+events+query, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Last-Event-ID", lastID)
	for _, header := range flags {
		request.Header.Set(header, "true")
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		s.t.Fatalf("%v %v", response, err)
	}
	s.t.Cleanup(func() { response.Body.Close() })
	return stream{s.t, bufio.NewReader(response.Body)}
}

// next returns the lines of one event, joined by |. It passes over heartbeats.
func (s stream) next() string {
	s.t.Helper()
	var lines []string
	for {
		switch line, err := s.lines.ReadString('\n'); {
		case err != nil:
			s.t.Fatalf("after %q: %v", lines, err)
		case line == "\n" && lines != nil:
			return strings.Join(lines, "|")
		case line != "\n" && line != ":\n":
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
}

// want requires the next events, in which … stands for any text, and returns the last one's id.
func (s stream) want(events ...string) (id string) {
	s.t.Helper()
	for _, want := range events {
		got := s.next()
		if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got) {
			s.t.Fatalf("got %.300s\nwant %s", got, want)
		}
		if _, rest, found := strings.Cut(got, "|id: "); found {
			id, _, _ = strings.Cut(rest, "|")
		}
	}
	return id
}

func (s server) note(n int, text string) {
	s.t.Helper()
	decoded[api.Appended](s.t, s.do("POST", observations, fmt.Sprintf(`{"kind":"note.added","payload":{"n":%d,"text":"%s"}}`, n, text)))
}

func TestRecordsAreFollowedResumedAndEndedByShutdown(t *testing.T) {
	// Timeouts that have always run out: a stream must set its own.
	s := serve(t, notesApp)
	hasty := httptest.NewUnstartedServer(api.Handler(s.node, token))
	hasty.Config.ReadHeaderTimeout, hasty.Config.ReadTimeout, hasty.Config.WriteTimeout = time.Minute, 1, 1
	hasty.Start()
	t.Cleanup(hasty.Close)

	s.note(1, "old")
	all := server{t, s.node, hasty.URL}.follow("", "")
	all.want(`event: record|id: 1|data: {"head":1,"kind":"runtime.activated"…`, `event: record|id: 2|…"text":"old"…`, api.LiveComment)
	s.note(2, `a\n\nevent: end`)
	all.want(`event: record|id: 3|data: {"head":3,…"actor":"admin"…"text":"a\n\nevent: end"}}`)
	s.follow("?after=1", "2").want(`event: record|id: 3|…`, api.LiveComment)
	s.follow("?after=3", "").want(api.LiveComment)

	wantProblem(t, s.do("GET", events+"?after=4", ""), 409, "events.position.ahead")
	wantProblem(t, s.do("GET", events+"?after=soon", ""), 400, "events.position.invalid")
	wantProblem(t, s.do("GET", events+"?relation=noet", ""), 404, "rules.relation.unknown")
	wantProblem(t, s.do("GET", events+"?relation=", ""), 400, "request.invalid")
	if r := s.do("HEAD", events, ""); r.Status != 200 {
		t.Errorf("HEAD: %d", r.Status)
	}

	s.node.Close()
	all.want(`event: end|data: {…"code":"runtime.closed"…`)
	if _, err := all.lines.ReadByte(); err != io.EOF {
		t.Errorf("after the end: %v", err)
	}
}

func TestARelationIsItsRowsAndThenItsChanges(t *testing.T) {
	files := maps.Clone(notesApp)
	files["ontology/last.dh"] = []byte("relation last(n: int, text: text)\nrule last(n, text) :- n = max m : { note(m, _) }, note(n, text).")
	s := serve(t, files)
	s.note(1, "a")
	last := s.follow("?relation=last", "")
	const columns = `"columns":[{"name":"n","type":"int"},{"name":"text","type":"text"}]`
	first := last.want(`event: snapshot|id: 2-…|data: {"head":2,`+columns+`,"rows":[{"n":1,"text":"a"}]}`, api.LiveComment)
	s.note(0, "no change")
	s.note(9007199254740993, `\udcff`)
	second := last.want(`event: change|id: 4-…|data: {"head":4,"removed":[{"n":1,"text":"a"}],"added":[{"n":9007199254740993,"text":"\udcff"}]}`)
	s.follow("?relation=last", second).want(api.LiveComment)
	s.follow("?relation=last", first).want(`event: snapshot|id: `+second+`|data: {"head":4,…`, api.LiveComment)
}

func TestOneRecordIsMaskedForOneSubscriberAndRevealedToAnother(t *testing.T) {
	files := maps.Clone(notesApp)
	files["tarski.toml"] = slices.Concat(files["tarski.toml"], []byte("sensitive = [\"text\"]\n"))
	s := serve(t, files)
	masked, revealed := s.follow("", ""), s.follow("", "", api.RevealHeader)
	masked.want(api.LiveComment)
	revealed.want(api.LiveComment)
	s.note(1, "canary")
	masked.want(`…"runtime.activated"…`)
	revealed.want(`…"runtime.activated"…`, `…"text":"canary"…`)
	if got := masked.next(); !strings.Contains(got, `"n":1`) || strings.Contains(got, "canary") {
		t.Errorf("without reveal: %s", got)
	}
}

// heldWriter is a client that reads only while its gate is free.
type heldWriter struct {
	http.ResponseWriter
	gate chan struct{}
	mu   sync.Mutex
	body bytes.Buffer
}

func (w *heldWriter) Write(p []byte) (int, error) {
	w.gate <- struct{}{}
	<-w.gate
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.body.Write(p)
}

// take returns what has been written, once everything is waiting.
func (w *heldWriter) take() string {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	return string(w.body.Next(w.body.Len()))
}

// followInBubble follows main's records as a principal, on a clock that moves only when all is still.
func followInBubble(t *testing.T) (*node.Node, *heldWriter) {
	t.Helper()
	files := maps.Clone(notesApp)
	files["tarski.toml"] = slices.Concat(files["tarski.toml"], []byte("[principals.viewer]\ntoken_ref = \"VIEWER_TOKEN\"\nallow = [\"read\"]\n"))
	t.Cleanup(func() { time.Sleep(time.Hour) }) // for goroutines that outlast the node
	n := nodetest.Open(t, node.Config{App: apptest.Load(t, files), Store: memory.New()})
	t.Setenv("VIEWER_TOKEN", "v1")
	w, r := &heldWriter{ResponseWriter: httptest.NewRecorder(), gate: make(chan struct{}, 1)}, httptest.NewRequest("GET", events, nil)
	r.Header.Set("Authorization", "Bearer v1")
	go api.Handler(n, token).ServeHTTP(w, r)
	if got := w.take(); got != api.LiveComment+"\n\n" {
		t.Fatalf("the stream opens with %q", got)
	}
	return n, w
}

func TestAQuietStreamHasHeartbeatsAndEndsWithItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, w := followInBubble(t)
		time.Sleep(30 * time.Second)
		if got := w.take(); got != ":\n\n:\n\n" {
			t.Errorf("half a minute brought %q", got)
		}
		t.Setenv("VIEWER_TOKEN", "v2")
		time.Sleep(15 * time.Second)
		if got := w.take(); !strings.HasPrefix(got, "event: end\n") || !strings.Contains(got, "auth.token.invalid") {
			t.Errorf("after a rotation: %q", got)
		}
	})
}

func TestAClientThatDoesNotReadHoldsNothingUpAndIsToldWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, w := followInBubble(t)
		w.gate <- struct{}{}
		large := []lineage.Observation{{Kind: "large", Payload: fmt.Appendf(nil, "%q", strings.Repeat("x", node.MaxBacklog/256))}}
		for range 300 {
			if _, err := n.Append(context.Background(), "main", "test", large); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		<-w.gate
		got := strings.Split(w.take(), "\n\n")
		if len(got) != 4 || !strings.HasPrefix(got[2], "event: end\n") || !strings.Contains(got[2], node.CodeSlow) {
			t.Errorf("%.100q", got)
		}
	})
}
