package cli

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/host"
)

// watch reloads the app at each edit, until ctx ends.
func (e *env) watch(ctx context.Context) {
	server, serving := e.held.server, e.held.node.App().Digest
	session := e.held.node.Session()
	for files, err := range host.Edits(ctx, e.app, e.held.node.App().Files) {
		var edited *app.App
		if err == nil {
			edited, err = e.link(ctx, files)
		}
		if err == nil && edited.Digest != serving {
			session, err = server.Reload(ctx, edited)
		}
		switch {
		case ctx.Err() != nil:
		case err != nil:
			_ = e.reportBroken(err) // it gives only an exit status
			e.remark("session %d goes on with the app as it was", session)
		default:
			serving = edited.Digest
			_ = e.reportLoaded(edited) // nobody reading the output is no reason to stop serving
			_ = e.printServing(session)
		}
		_ = e.out.Flush()
	}
}

// link loads files as a session of this binary would, and opens no store.
func (e *env) link(ctx context.Context, files app.Files) (_ *app.App, err error) {
	c := e.nodeConfig()
	if c.App, err = app.Load(files); err != nil {
		return nil, err
	}
	n, _, err := node.Location{App: e.app, Store: node.InMemory}.Open(ctx, c, 0)
	if err != nil {
		return nil, err
	}
	_ = n.Close() // it has nothing to lose
	return n.App(), slices.Clone(n.App().Unlinked).Err()
}
