package node

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/capability/claim"
	"github.com/tarski/tarski/internal/capability/credential"
	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/capability/state"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/cluster"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/workflow"
)

// Config is what a node runs on.
type Config struct {
	App *app.App
	// Store becomes the node's: it is closed with the node, or if Open fails.
	// If it is a journal.Shared the node is one of a cluster.
	Store   journal.Store
	Cluster cluster.Options
	// HTTP is the surroundings of http.fetch. Its Now defaults to the node's.
	HTTP httpfetch.Env
	// Now defaults to time.Now. After moving another clock, call Idle to have the node notice.
	Now func() time.Time
	// Logger is told what needs an operator. It defaults to slog.Default.
	Logger *slog.Logger
	// Traces is given the spans. With none, they are exported if the OTEL_* variables say so.
	Traces trace.TracerProvider
	// Key is where the key for sensitive values is.
	Key seal.Source

	// Register has the user's code, which adds itself to the fields after it.
	Register   []Definition
	Tools      []effect.Offer
	Workflows  []*workflow.Definition
	Middleware []effect.Middleware
	Claims     claim.Options
	// Signals, if set, gives the classified fields of a signal by its name.
	Signals func(name string) classify.Fields
	// Closers are called when the node has closed.
	Closers []func()
}

// Node runs one app on one store. Its methods are safe for concurrent use.
type Node struct {
	program, system *lineage.Program
	store           journal.Store
	history         *history.History
	committer       *journal.Committer
	// member is nil if the node has its store to itself. Else writes through fenced land only under its leases.
	fenced  journal.Store
	member  *cluster.Member
	tools   *effect.Registry
	catalog *catalog
	remotes remotes
	blobs   blob.Store
	state   state.Tenants
	secrets *credential.Source
	signals func(name string) classify.Fields
	cursors seal.Cipher
	closers []func()
	now     func() time.Time
	log     *slog.Logger

	resident      resident
	dispatcher    dispatcher
	workers       workers
	alarms        alarms
	calendars     []*calendar
	controls      controls
	deployment    deployment
	restoring     restoring
	past          past
	announced     announced
	sweeps        sweeps
	denials       denials
	tokenWarnings warnings
	audience      audience
	filled        once
	instruments

	// executing is true from the beginning of Start, and session is 0 until its end.
	executing atomic.Bool
	session   int
	// stopping is done once Close has been called.
	stopping context.Context
	stop     context.CancelFunc
	close    func() error
	closed   chan struct{}
	giveUpAt func() time.Time
	loop     sync.WaitGroup
}

// Open returns a node that records and answers, and executes nothing until Start. Opening writes to
// no lineage, unless the store has just been restored.
func Open(ctx context.Context, c Config) (*Node, error) {
	empty, err := app.Load(nil)
	if err != nil {
		return nil, errors.Join(err, c.Store.Close())
	}
	n := &Node{
		program: lineage.Prepare(c.App), system: lineage.Prepare(empty), store: c.Store,
		now: c.Now, log: cmp.Or(c.Logger, slog.Default()),
	}
	if n.now == nil {
		n.now = time.Now
	}
	if c.HTTP.Now == nil {
		c.HTTP.Now = n.now
	}
	if c.HTTP.Getenv == nil {
		c.HTTP.Getenv = os.Getenv
	}
	n.secrets, n.sweeps.opened = credential.NewSource(nil, c.HTTP.Dir, c.HTTP.Getenv), n.now()
	n.history, n.cursors = history.New(c.Store, n.program), seal.Ephemeral()
	n.resident.init()
	n.dispatcher.init(c.App)
	n.history.Key, err = seal.Open(ctx, c.Store, c.Key)
	if shared, is := c.Store.(journal.Shared); is && err == nil {
		c.Store, err = n.share(shared, c.Cluster)
	}
	if err != nil {
		return nil, errors.Join(err, n.store.Close())
	}
	n.instrument(ctx, c)
	n.fenced, n.committer = c.Store, journal.NewCommitter(measured{c.Store, &n.instruments}, n.member == nil)
	n.stopping, n.stop = context.WithCancel(context.Background())
	n.close, n.closed = sync.OnceValue(n.drain), make(chan struct{})
	n.giveUpAt = sync.OnceValue(n.beginLastWait)
	if err = cmp.Or(n.registerTools(c), n.checkProgram(ctx), n.loadControls(ctx)); err == nil && n.member != nil {
		err = n.member.Join(ctx)
	}
	if err == nil {
		err = n.sweepRestore(ctx)
	}
	if err != nil {
		_ = n.Close() // the first error is the one to report
		return nil, err
	}
	return n, nil
}

// App returns the app that the node runs.
func (n *Node) App() *app.App { return n.program.App }

// once runs a step until it has succeeded.
type once struct {
	mu   sync.Mutex
	done bool
}

func (o *once) do(step func() error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.done {
		return nil
	}
	err := step()
	o.done = err == nil
	return err
}

// DefaultLineage is the one that a fact is looked for in if none is named.
const DefaultLineage = "main"
