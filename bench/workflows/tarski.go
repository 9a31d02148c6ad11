package main

import (
	"context"
	"errors"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// store is a runtime with default settings, on a SQLite file or PostgreSQL database of its own.
type store struct {
	*tarski.Runtime
	config tarski.Config
	remove func() error
}

func (o *options) openStore(ctx context.Context, definitions ...tarski.Definition) (*store, error) {
	return o.openStoreOn(ctx, nil, definitions...)
}

func (o *options) openStoreOn(ctx context.Context, server *pgtest.Server, definitions ...tarski.Definition) (*store, error) {
	location, remove, err := command.NewStore(ctx, o.Folder, server)
	if err != nil {
		return nil, err
	}
	s := &store{config: tarski.Config{Store: location, Register: definitions}, remove: remove}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, remove())
	}
	return s, nil
}

func (s *store) open(ctx context.Context) error {
	runtime, err := tarski.Open(ctx, s.config)
	if err == nil {
		s.Runtime = runtime
	}
	return err
}

// Close also deletes the store.
func (s *store) Close() error {
	return errors.Join(s.Runtime.Close(), s.remove())
}

// onTarski returns the job's tool and its workflow's body. The tool is not idempotent, as by default.
func (j job) onTarski() (tarski.Definition, func(*tarski.Flow, int) (int, error)) {
	post := tarski.NewTool("post", j.post, tarski.Declaration{Mode: tarski.Journaled})
	return post, func(f *tarski.Flow, n int) (int, error) {
		return j.workflow(n, func(name string, message int) (int, error) { return post.Execute(f, name, message) })
	}
}

type tarskiContender struct {
	job
	*store
	posts *tarski.Workflow[int, int]
}

// tarskiOn uses SQLite if server is nil.
func (o *options) tarskiOn(server *pgtest.Server) starter {
	return func(ctx context.Context, j job) (measure.Contender, error) {
		post, body := j.onTarski()
		posts := tarski.NewWorkflow("posts", body)
		s, err := o.openStoreOn(ctx, server, post, posts)
		return tarskiContender{j, s, posts}, err
	}
}

func (t tarskiContender) Submit(ctx context.Context, n int) error {
	got, err := t.posts.Run(ctx, t.Runtime, runName(n), n)
	return t.check(n, got, err)
}

// Verify reads every result from the store, opened afresh.
func (t tarskiContender) Verify(ctx context.Context, total int) error {
	if err := errors.Join(t.Runtime.Close(), t.open(ctx)); err != nil {
		return err
	}
	return measure.Each(ctx, 4, 0, total, func(ctx context.Context, n int) error {
		got, err := t.posts.Result(ctx, t.Runtime, runName(n))
		return t.check(n, got, err)
	})
}
