package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

// The fastest settings found for River on this workload. Its default cooldown is a hundred times longer.
const (
	riverWorkers  = 1000
	riverCooldown = time.Millisecond
	riverPoll     = 10 * time.Millisecond
	riverPool     = 20
)

type deliverArgs sink.Message

func (deliverArgs) Kind() string { return "deliver" }

// riverContender has a database of its own.
type riverContender struct {
	drop   func() error
	pool   *pgxpool.Pool
	http   *http.Client
	client *river.Client[pgx.Tx]
	// completions has an event for each job once its completion is committed.
	completions <-chan *river.Event
	completed   int
}

func riverOn(server *pgtest.Server) measure.Starter {
	return func(ctx context.Context, sinkURL string, operations int) (measure.Contender, error) {
		databaseURL, drop, err := server.NewDatabase(ctx)
		if err != nil {
			return nil, err
		}
		r := &riverContender{drop: drop, http: sink.Client(riverWorkers)}
		if err := r.start(ctx, databaseURL, sinkURL, operations); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	}
}

func (r *riverContender) start(ctx context.Context, databaseURL, sinkURL string, operations int) (err error) {
	if r.pool, err = pgxpool.New(ctx, fmt.Sprint(databaseURL, "&pool_max_conns=", riverPool)); err != nil {
		return err
	}
	driver := riverpgxv5.New(r.pool)
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: logger})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[deliverArgs]) error {
		return sink.Post(ctx, r.http, sinkURL+"/messages", "", job.Args)
	}))
	r.client, err = river.NewClient(driver, &river.Config{
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: riverWorkers}},
		FetchCooldown:     riverCooldown,
		FetchPollInterval: riverPoll,
		Workers:           workers,
		Logger:            logger,
	})
	if err != nil {
		return err
	}
	r.completions, _ = r.client.SubscribeConfig(&river.SubscribeConfig{
		Kinds:    []river.EventKind{river.EventKindJobCompleted},
		ChanSize: operations, // River drops the events that do not fit
	})
	return r.client.Start(ctx)
}

func (r *riverContender) Submit(ctx context.Context, n int) error {
	_, err := r.client.Insert(ctx, deliverArgs(sink.NewMessage(n)), nil)
	return err
}

func (r *riverContender) Drain(ctx context.Context, total int) error {
	for ; r.completed < total; r.completed++ {
		select {
		case <-r.completions:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *riverContender) Verify(ctx context.Context, total int) error {
	var completed int
	if err := r.pool.QueryRow(ctx, "SELECT count(*) FROM river_job WHERE state = 'completed'").Scan(&completed); err != nil {
		return err
	}
	if completed != total {
		return fmt.Errorf("%d of %d jobs are recorded as completed", completed, total)
	}
	return nil
}

func (r *riverContender) Close() (err error) {
	if r.client != nil {
		err = r.client.Stop(context.Background())
	}
	if r.pool != nil {
		r.pool.Close()
	}
	r.http.CloseIdleConnections()
	return errors.Join(err, r.drop())
}
