// Package messages is Tarski as a contender: an app that posts each submitted message to the sink,
// and maps the receipt to a fact.
package messages

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

const observationKind = "message.submitted"

var (
	//go:embed tarski.toml
	manifest string
	//go:embed messages.dh
	rules string
)

// Setup is one way to use the app.
type Setup struct {
	Parent string
	// Postgres, unless nil, has the store in place of SQLite.
	Postgres *pgtest.Server
	// Lineages is how many the operations are spread over, or 0 for a new one each.
	Lineages int
	// Tenant, unless empty, is that of every lineage. Otherwise each is its own.
	Tenant string
	// Partitions, unless 0, is how many values the column "pad" takes, for a queue to partition by.
	Partitions int
	// HTTPCallers is how many callers append through the HTTP API, or 0 if they call Append.
	HTTPCallers int
	// Settings are added to the manifest. Without them every setting is the default.
	Settings string
}

// Contender is the app, open in this process.
type Contender struct {
	Setup
	Runtime *tarski.Runtime

	remove func() error
	api    *httptest.Server
	client *http.Client
	token  string
}

// Write makes the app in a new folder, set to post to sinkURL.
func (s Setup) Write(sinkURL string) (string, error) {
	return command.WriteApp(s.Parent, strings.Replace(manifest, "http://127.0.0.1:1", sinkURL, 1)+s.Settings, rules)
}

// Start is Open as a measure.Starter.
func (s Setup) Start(ctx context.Context, sinkURL string, _ int) (measure.Contender, error) {
	return s.Open(ctx, sinkURL)
}

// Open runs the app on an empty store.
func (s Setup) Open(ctx context.Context, sinkURL string) (*Contender, error) {
	folder, err := s.Write(sinkURL)
	if err != nil {
		return nil, err
	}
	store, removeStore, err := command.NewStore(ctx, s.Parent, s.Postgres)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	c := &Contender{Setup: s, remove: func() error { return errors.Join(removeStore(), os.RemoveAll(folder)) }}
	if c.Runtime, err = tarski.Open(ctx, tarski.Config{App: folder, Store: store}); err != nil {
		return nil, errors.Join(err, c.remove())
	}
	if s.HTTPCallers > 0 {
		c.token, c.client = rand.Text(), sink.Client(s.HTTPCallers)
		c.api = httptest.NewServer(c.Runtime.Handler(c.token))
	}
	return c, nil
}

// Lineage returns that of operation n.
func (s Setup) Lineage(n int) string {
	if s.Lineages > 0 {
		n %= s.Lineages
	}
	if s.Tenant != "" {
		return s.Tenant + ":" + strconv.Itoa(n)
	}
	return "order-" + strconv.Itoa(n)
}

// Message returns that of operation n.
func (s Setup) Message(n int) sink.Message {
	m := sink.NewMessage(n)
	if s.Partitions > 0 {
		m.Pad = fmt.Sprintf("%0*d", len(m.Pad), n%s.Partitions)
	}
	return m
}

// Submit appends operation n.
func (c *Contender) Submit(ctx context.Context, n int) error {
	if c.api == nil {
		_, err := c.Runtime.Append(ctx, c.Lineage(n), tarski.Observation{Kind: observationKind, Payload: c.Message(n)})
		return err
	}
	return sink.Post(ctx, c.client, c.api.URL+"/v1/lineages/"+c.Lineage(n)+"/observations", c.token, struct {
		Kind    string       `json:"kind"`
		Payload sink.Message `json:"payload"`
	}{observationKind, c.Message(n)})
}

// Drain waits until every receipt is on disk.
func (c *Contender) Drain(ctx context.Context, _ int) error { return c.Runtime.Idle(ctx) }

// Verify requires that each lineage has the sink's receipt for each of its operations as a fact, and no others.
func (c *Contender) Verify(ctx context.Context, total int) error {
	return c.VerifySent(ctx, total, func(int) bool { return true })
}

// VerifySent is Verify for only the operations that were sent.
func (c *Contender) VerifySent(ctx context.Context, total int, sent func(n int) bool) error {
	expected := map[string]map[any]any{}
	for n := range total {
		lineage := c.Lineage(n)
		if expected[lineage] == nil {
			expected[lineage] = map[any]any{}
		}
		if sent(n) {
			id := sink.NewMessage(n).ID
			expected[lineage][id] = sink.Receipt(id)
		}
	}
	for lineage, receipts := range expected {
		rows, err := c.Runtime.Facts(ctx, lineage, "delivered")
		if err != nil {
			return err
		}
		for _, row := range rows {
			if receipt, ok := receipts[row["id"]]; !ok || receipt != row["receipt"] {
				return fmt.Errorf("lineage %s has the wrong fact %v", lineage, row)
			}
			delete(receipts, row["id"])
		}
		if len(receipts) > 0 {
			return fmt.Errorf("lineage %s lacks %d receipts", lineage, len(receipts))
		}
	}
	return nil
}

// Close also deletes the app and its store.
func (c *Contender) Close() error {
	if c.api != nil {
		c.api.Close()
	}
	return errors.Join(c.Runtime.Close(), c.remove())
}
