package cli_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var must = diagtest.Must

// runTo runs a command, which must exit with the status, and returns what it printed.
func runTo(t *testing.T, status int, p cli.Process) (stdout, stderr string) {
	t.Helper()
	var out, problems strings.Builder
	p.Stdout, p.Stderr = &out, &problems
	if got := cli.Run(t.Context(), p); got != status {
		t.Fatalf("%q exited %d, not %d: %.4000s%s", p.Args, got, status, &out, &problems)
	}
	return out.String(), problems.String()
}

// startServer has p serve, and returns once it is ready, or with no URL once it has failed. stop returns its exit status.
func startServer(p cli.Process) (url string, stop func() int) {
	ctx, cancel := context.WithCancel(context.Background())
	lines, stdout := io.Pipe()
	p.Args, p.Stdout, p.Stderr = append([]string{"serve", "--listen", "127.0.0.1:0"}, p.Args...), stdout, io.Discard
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- cli.Run(ctx, p)
	}()
	ready, _ := bufio.NewReader(lines).ReadString('\n')
	_, url, _ = strings.Cut(strings.TrimSpace(ready), " at ")
	return url, sync.OnceValue(func() int {
		cancel()
		return <-status
	})
}

// serving is startServer for a server that must start. It stops when the test ends, if not before.
func serving(t *testing.T, p cli.Process) (stop func()) {
	t.Helper()
	url, end := startServer(p)
	stop = func() { end() }
	if t.Cleanup(stop); url == "" {
		t.Fatal("the server did not start")
	}
	return stop
}

func noEnvironment(string) string { return "" }

func wantText(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("no %q in: %s", part, output)
		}
	}
}
