package command

import (
	"context"
	"slices"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/surface/host"
)

// watch reloads the app at each edit, until ctx ends.
func (e *env) watch(ctx context.Context) {
	server, serving := e.held.server, e.held.node.App().Digest
	session := e.held.node.Session()
	for files, err := range host.Edits(ctx, e.app, e.held.node.App().Files) {
		var edited *app.App
		if err == nil {
			edited, err = e.runnable(ctx, files)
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

// runnable loads files, and fails unless a session of this binary could run them.
func (e *env) runnable(ctx context.Context, files app.Files) (*app.App, error) {
	a, err := app.Load(files)
	if err == nil {
		a, err = e.linked(ctx, a)
	}
	if err != nil {
		return nil, err
	}
	return a, slices.Clone(a.Unlinked).Err()
}
