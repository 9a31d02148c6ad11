// Package pgtest runs a throwaway PostgreSQL for tests and benchmarks. It touches no server or cluster but its own.
package pgtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// Server is a running PostgreSQL. It listens only on a Unix socket in a private folder.
type Server struct {
	version, bin, folder string
	settings             []string
	owner                *syscall.SysProcAttr
	databases            atomic.Int64

	process *os.Process
	exited  chan struct{}
}

// Start makes a cluster in a new folder under parent, and returns when it accepts connections.
// Each setting is NAME=VALUE.
func Start(ctx context.Context, parent string, settings ...string) (*Server, error) {
	s := &Server{settings: settings}
	var err error
	if s.folder, err = os.MkdirTemp(parent, "postgres-"); err != nil {
		return nil, err
	}
	if err = s.initialise(ctx); err == nil {
		err = s.run(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting PostgreSQL: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Server) String() string {
	return fmt.Sprintf("PostgreSQL %s on a Unix socket, %s", s.version, strings.Join(s.settings, ", "))
}

func (s *Server) initialise(ctx context.Context) (err error) {
	if s.bin, err = Find(); err != nil {
		return err
	}
	if s.owner, err = unprivileged(s.folder); err != nil {
		return err
	}
	initdb := exec.CommandContext(ctx, filepath.Join(s.bin, "initdb"),
		"-D", "data", "-U", superuser, "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	initdb.Dir, initdb.SysProcAttr = s.folder, s.owner
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

func (s *Server) run(ctx context.Context) error {
	var log bytes.Buffer
	server := exec.Command(filepath.Join(s.bin, "postgres"), "-D", "data", "-k", s.folder, "-p", port, "-c", "listen_addresses=")
	for _, setting := range s.settings {
		server.Args = append(server.Args, "-c", setting)
	}
	server.Dir, server.SysProcAttr, server.Stderr = s.folder, s.owner, &log
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = server.Process, exited
	go func() {
		_ = server.Wait() // its log says more than its status
		close(exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.url("postgres"))
		if err == nil {
			s.version = conn.PgConn().ParameterStatus("server_version")
			return conn.Close(ctx)
		}
		select {
		case <-exited:
			return fmt.Errorf("it exited:\n%s", &log)
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
}

const (
	superuser = "tarski"
	// port only names the socket. It is given on both sides so that PGPORT has no say.
	port = "5432"
)

func (s *Server) url(database string) string {
	return "postgres://" + superuser + "@/" + database + "?" + url.Values{"host": {s.folder}, "port": {port}, "sslmode": {"disable"}}.Encode()
}

// NewDatabase makes an empty database and returns its URL. Dropping it also ends the vacuuming and
// flushing that would otherwise slow whatever is measured next.
func (s *Server) NewDatabase(ctx context.Context) (databaseURL string, drop func() error, err error) {
	name := fmt.Sprint("database_", s.databases.Add(1))
	drop = func() error {
		return execute(context.WithoutCancel(ctx), s.url("postgres"), "DROP DATABASE "+name+" WITH (FORCE)")
	}
	return s.url(name), drop, execute(ctx, s.url("postgres"), "CREATE DATABASE "+name)
}

func execute(ctx context.Context, databaseURL, statements string) error {
	conn, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

// crash ends the server at once, with no checkpoint. What it had only in memory is lost.
func (s *Server) crash() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGQUIT) // it fails only if the server has gone
		<-s.exited
	}
}

// Stop ends the server and deletes its cluster.
func (s *Server) Stop() error {
	s.crash()
	return os.RemoveAll(s.folder)
}
