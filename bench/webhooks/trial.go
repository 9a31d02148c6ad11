package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/internal/surface/webhook/webhooktest"
)

const (
	plain      = "append"
	secretName = "BENCH_WEBHOOK_SECRET"
	secret     = "whsec_b25seSBmb3IgdGhlIGJlbmNobWFyay4u"
)

//go:embed app
var appFiles embed.FS

func eventID(n int) string { return fmt.Sprintf("evt_%012d", n) }

func event(n, size int) []byte {
	b := fmt.Appendf(nil, `{"id":%q,"type":"charge.succeeded","data":{"amount":%d`, eventID(n), n)
	for i := 0; len(b) < size; i++ {
		b = fmt.Appendf(b, `,"field_%d":"https://example.com/a/%d"`, i, n+i)
	}
	return append(b, "}}"...)
}

// request is made and signed before the clock starts, since that is the sender's work.
type request struct {
	path   string
	header http.Header
	body   []byte
}

func newRequest(way string, n, size int) request {
	r := request{path: "/hooks/" + way, body: event(n, size)}
	switch way {
	case "standard":
		r.header = webhooktest.Standard(secret, eventID(n), time.Now(), r.body)
	case "stripe":
		r.header = webhooktest.Stripe(secret, time.Now(), r.body)
	case "github":
		r.header = webhooktest.GitHub(secret, eventID(n), "push", r.body)
	default:
		r.path, r.header = "/v1/lineages/main/observations", webhooktest.Bearer(secret)
		r.body = fmt.Appendf(nil, `{"kind":"appended","id":%q,"payload":%s}`, eventID(n), r.body)
	}
	return r
}

// sender is a measure.Contender whose operations end when they are acknowledged.
type sender struct {
	runtime  *tarski.Runtime
	url      string
	client   *http.Client
	requests []request
}

func trial(ctx context.Context, o options, way string) (rate measure.Rate, err error) {
	folder, err := os.MkdirTemp(o.Folder, "tarski-")
	if err != nil {
		return rate, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	app, _ := fs.Sub(appFiles, "app") // it is embedded
	if err := os.CopyFS(folder, app); err != nil {
		return rate, err
	}
	s := &sender{client: sink.Client(o.callers)}
	if s.runtime, err = tarski.Open(ctx, tarski.Config{App: folder}); err != nil {
		return rate, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	server := httptest.NewServer(s.runtime.Handler(secret))
	defer server.Close()
	s.url = server.URL
	warm := o.operations / 20
	for n := range warm + o.operations {
		s.requests = append(s.requests, newRequest(way, n, o.bytes))
	}
	return measure.Intake(ctx, s, o.callers, warm, len(s.requests))
}

func (s *sender) Close() error { return s.runtime.Close() }

func (s *sender) Submit(ctx context.Context, n int) error {
	r := s.requests[n]
	_, err := sink.Exchange(ctx, s.client, s.url+r.path, r.header, r.body)
	return err
}

func (s *sender) Drain(ctx context.Context, _ int) error { return s.runtime.Idle(ctx) }

// Verify requires a fact for each event, and no others.
func (s *sender) Verify(ctx context.Context, total int) error {
	rows, err := s.runtime.Facts(ctx, "main", "charged")
	if err != nil {
		return err
	}
	if len(rows) != total {
		return fmt.Errorf("%d events gave %d facts", total, len(rows))
	}
	for n, row := range rows {
		if row["id"] != eventID(n) {
			return fmt.Errorf("event %d gave the fact %v", n, row)
		}
	}
	return nil
}
