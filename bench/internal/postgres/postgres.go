// Package postgres runs a throwaway PostgreSQL for a benchmark. It touches no server or cluster but its own.
package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// Settings are those that differ from PostgreSQL's defaults, or that a fair comparison depends on.
var Settings = []string{"shared_buffers=1GB", "max_wal_size=4GB", "fsync=on", "synchronous_commit=on"}

// Server is a running PostgreSQL. It listens only on a Unix socket in a private folder.
type Server struct {
	// Version is the server's own account of its version.
	Version string

	folder    string
	process   *os.Process
	exited    chan struct{}
	databases int
}

func (s *Server) String() string {
	return fmt.Sprintf("PostgreSQL %s on a Unix socket, %s", s.Version, strings.Join(Settings, ", "))
}

// Start makes a cluster in a new folder under parent, and returns when it accepts connections.
func Start(ctx context.Context, parent string) (*Server, error) {
	s := &Server{exited: make(chan struct{})}
	var err error
	if s.folder, err = os.MkdirTemp(parent, "postgres-"); err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("starting PostgreSQL: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) error {
	bin, err := Find()
	if err != nil {
		return err
	}
	owner, err := unprivileged(s.folder)
	if err != nil {
		return err
	}
	data := filepath.Join(s.folder, "data")
	initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"), "-D", data, "-U", "bench", "-A", "trust", "-E", "UTF8", "--locale=C")
	initdb.Dir, initdb.SysProcAttr = s.folder, owner
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}

	var log bytes.Buffer
	server := exec.Command(filepath.Join(bin, "postgres"), "-D", data, "-k", s.folder, "-p", port, "-c", "listen_addresses=")
	for _, setting := range Settings {
		server.Args = append(server.Args, "-c", setting)
	}
	server.Dir, server.SysProcAttr, server.Stderr = s.folder, owner, &log
	if err := server.Start(); err != nil {
		return err
	}
	s.process = server.Process
	go func() {
		_ = server.Wait() // its log says more than its status
		close(s.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.url("postgres"))
		if err == nil {
			s.Version = conn.PgConn().ParameterStatus("server_version")
			return conn.Close(ctx)
		}
		select {
		case <-s.exited:
			return fmt.Errorf("it exited:\n%s", &log)
		case <-ctx.Done():
			return err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Find returns the folder of the server's programs: that of initdb on PATH, or else Debian's newest.
func Find() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		return filepath.Dir(initdb), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if len(found) == 0 {
		return "", errors.New("no initdb on PATH or in /usr/lib/postgresql/*/bin: install the PostgreSQL server")
	}
	major := func(initdb string) float64 {
		n, _ := strconv.ParseFloat(filepath.Base(filepath.Dir(filepath.Dir(initdb))), 64)
		return n
	}
	return filepath.Dir(slices.MaxFunc(found, func(a, b string) int { return cmp.Compare(major(a), major(b)) })), nil
}

// unprivileged gives folder to nobody when we are root, as whom PostgreSQL refuses to run.
func unprivileged(folder string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, errUID := strconv.Atoi(nobody.Uid)
	gid, errGID := strconv.Atoi(nobody.Gid)
	if err := errors.Join(errUID, errGID); err != nil {
		return nil, err
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, os.Chown(folder, uid, gid)
}

// port only names the socket. It is given on both sides so that PGPORT has no say.
const port = "5432"

func (s *Server) url(database string) string {
	return "postgres://bench@/" + database + "?" + url.Values{"host": {s.folder}, "port": {port}, "sslmode": {"disable"}}.Encode()
}

// NewDatabase makes an empty database and returns its URL. Dropping it also ends the vacuuming and
// flushing that would otherwise slow whatever is measured next.
func (s *Server) NewDatabase(ctx context.Context) (databaseURL string, drop func() error, err error) {
	s.databases++
	name := fmt.Sprint("round_", s.databases)
	drop = func() error { return s.exec(context.WithoutCancel(ctx), "DROP DATABASE "+name+" WITH (FORCE)") }
	return s.url(name), drop, s.exec(ctx, "CREATE DATABASE "+name)
}

func (s *Server) exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

// Stop ends the server and deletes its cluster.
func (s *Server) Stop() error {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGINT) // a fast shutdown; it fails only if the server has gone
		<-s.exited
	}
	return os.RemoveAll(s.folder)
}
