package pgtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/tarski/tarski/internal/diag/diagtest"
)

// shared is the one server of a test binary, started by the first test that asks for it.
var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Main runs a package's tests, and then Cleanup. Call it from TestMain.
func Main(m *testing.M) {
	defer Cleanup()
	m.Run()
}

// Cleanup stops the server, if a test has started it.
func Cleanup() {
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, "stopping PostgreSQL:", err)
		}
	}
}

// Require skips a test if PostgreSQL is not installed, or fails it under CI=true.
func Require(t testing.TB) {
	t.Helper()
	_, err := Find()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	must(t, err)
}

func server(t testing.TB) *Server {
	t.Helper()
	Require(t)
	shared.once.Do(func() {
		// Tests crash the server and never the machine, so its writes need only reach the kernel.
		shared.server, shared.err = Start(context.Background(), os.TempDir(), "fsync=off", "max_connections=200")
	})
	must(t, shared.err)
	return shared.server
}

// URL returns that of a new, empty database.
func URL(t testing.TB) string {
	t.Helper()
	databaseURL, _, err := server(t).NewDatabase(t.Context())
	must(t, err)
	return databaseURL
}

// Exec runs SQL statements in a database.
func Exec(t testing.TB, databaseURL, statements string) {
	t.Helper()
	must(t, execute(t.Context(), databaseURL, statements))
}

// Restart crashes the server and returns once it has recovered. That affects every database, so
// the test must not be a parallel one.
func Restart(t testing.TB) {
	t.Helper()
	s := server(t)
	s.crash()
	must(t, s.run(t.Context()))
}

var must = diagtest.Must
