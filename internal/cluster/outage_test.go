package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

const payments = `
[capabilities]
http_clients = ["bank"]

[capabilities.intents."intent.pay"]
capability = "http.fetch"
resource = "bank"
request = { method = "POST", path = "/$text" }

[resources.http.bank]
base_url = %q
tls = "allow_http"
private_network = true
`

// outage is one node that pays for each note, and a store on which its beats can be made to fail.
type outage struct {
	journal.Shared
	*world
	node *node.Node
	down atomic.Bool
	paid atomic.Int64
	// atBank has the next payment call cut before it is answered, and atCommit the next commit once it has landed.
	atBank, atCommit atomic.Bool
	// waiting is closed when the node says that its stop waits for the database.
	waiting chan struct{}
}

func newOutage(t *testing.T) *outage {
	o := &outage{world: newWorld(t), waiting: make(chan struct{})}
	bank := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if o.paid.Add(1); o.atBank.Swap(false) {
			o.cut()
		}
	}))
	t.Cleanup(bank.Close)
	o.install(notes + fmt.Sprintf(payments, bank.URL))
	must(t, os.WriteFile(filepath.Join(o.app, "ontology", "pay.dh"), []byte("relation intent.pay(text: text)\nrule intent.pay(text) :- noted(text).\n"), 0o600))
	var err error
	o.Shared, err = postgres.Open(t.Context(), o.database, postgres.Options{})
	must(t, err)
	o.node = o.bareNode(o, o)
	t.Cleanup(func() { o.down.Store(false) })
	// After one payment the node has its shard and its share, so the next starts in its observation's commit.
	o.note("first")
	must(t, o.node.Idle(t.Context(), 0))
	return o
}

func (o *outage) note(text string) {
	_, err := o.node.Append(o.t.Context(), "acme", "", []lineage.Observation{{Kind: "note", Payload: fmt.Appendf(nil, `{"text": %q}`, text)}})
	must(o.t, err)
}

func (o *outage) Beat(ctx context.Context, id, count int64, note []byte) (journal.Roster, error) {
	if o.down.Load() {
		return journal.Roster{}, journal.Unavailable("the database is down")
	}
	return o.Shared.Beat(ctx, id, count, note)
}

func (o *outage) AppendUnder(ctx context.Context, writes []journal.Write, leases []journal.Lease) error {
	err := o.Shared.AppendUnder(ctx, writes, leases)
	if o.atCommit.Swap(false) {
		o.cut()
	}
	return err
}

// Write takes the node's log.
func (o *outage) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "the stop waits for the database") {
		close(o.waiting)
	}
	return o.t.Output().Write(line)
}

// cut returns once the node's lease has run out.
func (o *outage) cut() {
	for o.down.Store(true); o.node.Health() == nil; {
		time.Sleep(10 * time.Millisecond)
	}
}

// stop closes the node, and brings the database back only when it waits for that with a result in hand.
func (o *outage) stop() {
	closed := make(chan error, 1)
	go func() { closed <- o.node.Close() }()
	select {
	case <-o.waiting:
		o.down.Store(false)
		must(o.t, <-closed)
	case err := <-closed:
		o.t.Fatalf("the node stopped without waiting: %v", err)
	}
}

func TestANodeThatStopsDuringAnOutageKeepsItsReceiptsUntilTheDatabaseIsBack(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.atBank.Store(true)
	o.note("second")
	o.stop()
	if listed := o.http(o.start(), admin, http.StatusOK, "GET", "/v1/effects", ""); strings.Count(listed, `"state":"succeeded"`) != 2 || o.paid.Load() != 2 {
		t.Errorf("after %d payments: %s", o.paid.Load(), listed)
	}
}

func TestAnAttemptIsNotSentIfTheLeaseRunsOutBetweenItsCommitAndTheWire(t *testing.T) {
	t.Parallel()
	o := newOutage(t)
	o.atCommit.Store(true)
	o.note("second")
	o.stop()
	if o.paid.Load() != 1 {
		t.Fatal("the payment was sent with no lease")
	}
	if log := o.http(o.start(), admin, http.StatusOK, "GET", "/v1/lineages/acme/log", ""); !strings.Contains(log, "not_taken") {
		t.Errorf("the attempt is not on record as one that was held back: %s", log)
	}
}
