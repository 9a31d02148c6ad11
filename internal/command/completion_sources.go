package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/fixture"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/private"
	"github.com/tarski/tarski/internal/seal"
	"github.com/tarski/tarski/internal/surface/client"
)

// maxCopied is the largest store that is completed from with no server.
const maxCopied = 64 << 20

// fromApp reads names from the folder alone, so no program is started and no remote server asked.
func fromApp(names func(*app.App) []string) source {
	return func(_ context.Context, e *env, _ string) []string {
		a, err := e.location().Load()
		if err != nil {
			return nil
		}
		return names(a)
	}
}

var (
	relationNames = fromApp(func(a *app.App) (names []string) {
		for _, r := range a.Program.Relations {
			names = append(names, r.Name)
		}
		return names
	})
	intentNames = fromApp(func(a *app.App) (names []string) {
		for _, intent := range a.Intents {
			names = append(names, intent.Name)
		}
		return names
	})
	principalNames = fromApp(func(a *app.App) (names []string) {
		for _, p := range a.Principals {
			names = append(names, p.Name)
		}
		return names
	})
	workflowNames = listed("workflows", "workflows.#.name", nil)
)

func toolNames(ctx context.Context, e *env, typed string) []string {
	return fromApp(func(a *app.App) []string {
		names, code := slices.Collect(maps.Keys(a.Tools)), node.Config{App: a}
		for _, define := range node.Definitions(e.Register...) {
			_ = define(&code) // one that is at fault is left out
		}
		for _, tool := range code.Tools {
			names = append(names, tool.Name)
		}
		return names
	})(ctx, e, typed)
}

func fixtureNames(_ context.Context, e *env, _ string) (names []string) {
	fixtures, _ := fixture.Find(e.app, nil) // there may be none
	for _, f := range fixtures {
		names = append(names, f.Name)
	}
	return names
}

func lineageNames(ctx context.Context, e *env, typed string) []string {
	return listed("lineages", "lineages.#.name", client.Query{"prefix": typed})(ctx, e, typed)
}

// listed picks a member of each item on the first page of a route.
func listed(route, member string, query client.Query) source {
	return func(ctx context.Context, e *env, _ string) (names []string) {
		asked := client.Query{}
		if maps.Copy(asked, query); route == "effects" || route == "reconcile" || route == "holds" {
			asked["lineage"] = e.lineage
		}
		var page json.RawMessage
		if e.peek(ctx, client.Path(route), asked, &page) != nil {
			return nil
		}
		for _, name := range gjson.GetBytes(page, member).Array() {
			names = append(names, name.String())
		}
		return names
	}
}

// peek is a Get that never opens the store, since that would lock it and might make, upgrade or
// join it. It asks a server if there is one, and otherwise a throwaway copy.
func (e *env) peek(ctx context.Context, path string, query client.Query, out any) error {
	at := e.location()
	holder, taken := sqlite.Holder(at.StorePath())
	target, err := client.Target{}, error(nil)
	switch {
	case e.server != "":
		target, err = e.namedServer()
	case at.Shared(), taken && holder.URL == "":
		return errors.ErrUnsupported
	case taken:
		target, err = e.holderTarget(holder)
	default:
		var dir string
		if dir, err = os.MkdirTemp("", "tarski-complete-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		defer func() { _ = e.release() }() // it is only a copy
		target, err = e.holdCopy(ctx, at, filepath.Join(dir, "store.db"))
	}
	if err != nil {
		return err
	}
	target.MayLeave = false
	asker := client.Client{Find: func(context.Context) (client.Target, error) { return target, nil }}
	return asker.Get(ctx, path, query, out)
}

// holdCopy opens a copy of the store, which is empty if there is none.
func (e *env) holdCopy(ctx context.Context, at node.Location, copied string) (client.Target, error) {
	for _, suffix := range []string{"", "-wal"} {
		if err := copySmall(at.StorePath()+suffix, copied+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return client.Target{}, err
		}
	}
	key, _ := private.Read(seal.FileOf(at.StorePath())) // most stores have none
	config := node.Config{Logger: e.logger(), Register: node.Definitions(e.Register...), Key: seal.Source{Text: cmp.Or(e.Getenv(seal.Variable), key)}}
	n, store, err := node.Location{App: at.App, Store: copied}.Open(ctx, config, 0)
	if err != nil {
		return client.Target{}, err
	}
	e.held = &held{node: n, store: store}
	return e.ownTarget(), nil
}

func copySmall(from, to string) error {
	if info, err := os.Stat(from); err != nil {
		return err
	} else if !info.Mode().IsRegular() || info.Size() > maxCopied {
		return errors.ErrUnsupported
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}
