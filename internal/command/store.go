package command

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/surface/host"
)

const (
	// lockWait is how long a command waits for another that has the store and serves nothing.
	lockWait = 5 * time.Second
	lockPoll = 5 * time.Millisecond
)

// held is a store that this process has open.
type held struct {
	node  *node.Node
	store *sqlite.Store
	// server is set once the node executes effects.
	server *host.Server
	// source is set if the server may replace node and store with others.
	source *host.Source
}

func (e *env) location() node.Location {
	return node.Location{App: e.app, Store: cmp.Or(e.store, e.Getenv("TARSKI_STORE"))}
}

// findStore picks --server, else the server that holds the store, else a handler in this process.
func (e *env) findStore(ctx context.Context) (client.Target, error) {
	if e.server != "" {
		return e.namedServer()
	}
	holder, err := e.openStore(ctx)
	if err != nil {
		return client.Target{}, err
	}
	if e.held != nil {
		return e.ownTarget(), nil
	}
	return e.holderTarget(holder)
}

// holderTarget reaches the server that holds the store.
func (e *env) holderTarget(holder sqlite.HolderInfo) (client.Target, error) {
	// On a shared disk, the holder's loopback address would here be some other program's.
	if here, _ := os.Hostname(); holder.Host != here {
		return client.Target{}, locked(holder).WithHint("that is another host: name its address with --server")
	}
	token, err := host.FindToken(e.Getenv(host.TokenVariable), e.location().StorePath())
	return client.Target{URL: holder.URL, Token: token, MayLeave: true}, err
}

// ownTarget reaches the store that this process holds.
func (e *env) ownTarget() client.Target {
	token := rand.Text()
	return client.Target{Handler: api.Handler(e.held.node, token), Token: token}
}

// openStore sets e.held, unless a server has the store, in which case it describes that server.
func (e *env) openStore(ctx context.Context) (sqlite.HolderInfo, error) {
	at := e.location()
	if at.Shared() {
		return sqlite.HolderInfo{}, e.hold(ctx, at)
	}
	for deadline := time.Now().Add(lockWait); ; {
		holder, taken := sqlite.Holder(at.StorePath())
		if holder.URL != "" {
			return holder, nil
		}
		if late := time.Now().After(deadline); late || !taken {
			if err := e.hold(ctx, at); late || diag.Code(err) != "store.locked" {
				return sqlite.HolderInfo{}, err
			}
		}
		select {
		case <-ctx.Done():
			return sqlite.HolderInfo{}, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

func (e *env) hold(ctx context.Context, at node.Location) error {
	if at.Store == node.InMemory {
		return diag.New("usage", "a command needs a store on disk")
	}
	_, missing := os.Stat(at.StorePath())
	n, store, err := at.Open(ctx, e.nodeConfig(), 0)
	if err != nil {
		return err
	}
	if at.Store != "" && store != nil && errors.Is(missing, fs.ErrNotExist) {
		e.remark("made a new store at %s", at.Store)
	}
	for _, missing := range n.App().Unlinked {
		e.warn(missing)
	}
	e.held = &held{node: n, store: store}
	return nil
}

func (e *env) nodeConfig() node.Config {
	return node.Config{Logger: e.logger(), Register: node.Definitions(e.Register...), Key: seal.Source{Text: e.Getenv(seal.Variable)}}
}

func locked(holder sqlite.HolderInfo) *diag.Error {
	return diag.New("store.locked", "the store is open in %s", holder).WithClass(diag.Conflict)
}

// release closes the store if this process has it, after the attempts in flight.
func (e *env) release() error {
	e.api.Forget()
	h := e.held
	switch e.held = nil; {
	case h == nil:
		return nil
	case h.server != nil:
		return h.server.Close()
	}
	return h.node.Close()
}

func (e *env) namedServer() (client.Target, error) {
	u, err := url.Parse(e.server)
	// The URL is not repeated, since it may hold a password.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return client.Target{}, diag.New("usage", "--server takes a URL such as http://127.0.0.1:8787, with no user or query")
	}
	target := client.Target{URL: strings.TrimRight(u.String(), "/")}
	// The token file is for a server on this machine, and is never sent to another.
	if ip, _ := netip.ParseAddr(u.Hostname()); ip.IsLoopback() || u.Hostname() == "localhost" {
		target.Token, err = host.FindToken(e.Getenv(host.TokenVariable), e.location().StorePath())
	} else {
		target.Token, err = host.CheckToken(e.Getenv(host.TokenVariable))
	}
	if err == nil && target.Token == "" {
		err = diag.New("auth.token.missing", "there is no token for %s", target.URL).WithClass(diag.Unauthorized).
			WithHint("set %s to the server's token", host.TokenVariable)
	}
	return target, err
}

// compareApp warns if the folder has an app, and it is not the one that the server runs.
func (e *env) compareApp(digest string) {
	a, err := e.location().Load()
	if diag.Code(err) == "app.missing" || err == nil && a.Digest == digest {
		return
	}
	e.warn(diag.New("app.differs", "the server runs another app than the one now in %q, and answers by its own", e.app).
		WithHint("restart the server to have it run the folder's"))
}

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return ""
}
