package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"
	"modernc.org/sqlite"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

const (
	dbosPool = 20
	// dbosPragmas are DBOS's own, but for synchronous: its NORMAL does not sync each commit.
	dbosPragmas = "?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(ON)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	syncFull    = 2
)

// dbosContender starts workflows directly, which is faster than through a queue.
type dbosContender struct {
	job
	dbos   dbos.Context
	remove func() error
}

func dbosOn(server *pgtest.Server) starter {
	return func(ctx context.Context, j job) (measure.Contender, error) {
		url, drop, err := server.NewDatabase(ctx)
		if err != nil {
			return nil, err
		}
		return startDBOS(ctx, j, dbos.Config{DatabaseURL: fmt.Sprint(url, "&pool_max_conns=", dbosPool)}, drop)
	}
}

func (o *options) startDBOSOnSQLite(ctx context.Context, j job) (measure.Contender, error) {
	folder, err := os.MkdirTemp(o.Folder, "dbos-")
	if err != nil {
		return nil, err
	}
	_, _ = sqlite.Fdatasync(true) // as Tarski has it, where the system does
	db, err := sql.Open("sqlite", filepath.Join(folder, "dbos.db")+dbosPragmas)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	// With more, the writers sleep in SQLite's busy handler.
	db.SetMaxOpenConns(1)
	d, err := startDBOS(ctx, j, dbos.Config{SQLiteSystemDB: db}, func() error { return errors.Join(db.Close(), os.RemoveAll(folder)) })
	if err != nil {
		return nil, err
	}
	var level int
	if err := db.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&level); err != nil || level != syncFull {
		return nil, errors.Join(fmt.Errorf("DBOS runs with synchronous=%d", level), err, d.Close())
	}
	return d, nil
}

func startDBOS(ctx context.Context, j job, config dbos.Config, remove func() error) (measure.Contender, error) {
	config.AppName, config.ApplicationVersion = "bench", "1"
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	d := &dbosContender{job: j, remove: remove}
	var err error
	if d.dbos, err = dbos.NewContext(ctx, config); err != nil {
		return nil, errors.Join(err, remove())
	}
	dbos.RegisterWorkflow(d.dbos, d.posts)
	if err := dbos.Launch(d.dbos); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *dbosContender) posts(ctx dbos.Context, n int) (int, error) {
	return d.workflow(n, func(name string, message int) (int, error) {
		return dbos.RunAsStep(ctx, func(ctx context.Context) (int, error) { return d.post(ctx, message) }, dbos.WithStepName(name))
	})
}

func (d *dbosContender) Submit(_ context.Context, n int) error {
	run, err := dbos.RunWorkflow(d.dbos, d.posts, n, dbos.WithWorkflowID(runName(n)))
	if err != nil {
		return err
	}
	got, err := run.GetResult()
	return d.check(n, got, err)
}

func (d *dbosContender) Verify(_ context.Context, total int) error {
	runs, err := dbos.ListWorkflows(d.dbos, dbos.WithFilterStatus(dbos.WorkflowStatusSuccess))
	if err == nil && len(runs) != total {
		return fmt.Errorf("%d of %d workflows are recorded as successes", len(runs), total)
	}
	return err
}

func (d *dbosContender) Close() error {
	return errors.Join(dbos.Shutdown(d.dbos, 10*time.Second), d.remove())
}
