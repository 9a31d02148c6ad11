//go:build unix

package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/tarski/tarski/cli"
)

// onTerminal runs a command on a pseudo-terminal, against a server that answers only once the screen has shown awaited.
func onTerminal(t *testing.T, awaited string, answer http.HandlerFunc, args ...string) string {
	t.Helper()
	screen, terminal, err := pty.Open()
	must(t, err)
	defer screen.Close()
	seen := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path != "/v1/work-queues" {
			<-seen
		}
		answer(w, r)
	}))
	defer server.Close()
	go func() {
		defer terminal.Close()
		cli.Run(t.Context(), cli.Process{
			Args: append(args, "--server", server.URL), Stdout: terminal, Stderr: terminal,
			Getenv: func(name string) string { return map[string]string{"TARSKI_TOKEN": "t"}[name] },
		})
	}()
	var shown strings.Builder
	bytes := bufio.NewReader(screen)
	for !strings.Contains(shown.String(), awaited) {
		b, err := bytes.ReadByte()
		if err != nil {
			t.Fatalf("the screen never showed %q: %q", awaited, &shown)
		}
		shown.WriteByte(b)
	}
	close(seen)
	_, _ = io.Copy(&shown, bytes) // it ends with an error on Linux
	return shown.String()
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestASlowCommandShowsItsCountAndErasesItBeforeItsResult(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "content")
	must(t, os.WriteFile(file, make([]byte, 2048), 0o600))
	shown := onTerminal(t, "storing: 2.0 KiB", answering(`{"ref":"sha256:00"}`), "blobs", "put", file)
	if !regexp.MustCompile(`\r {20,}\rsha256:00\r\n$`).MatchString(shown) {
		t.Errorf("the screen has %q", shown)
	}
}

func TestRunShowsWhatIsLeft(t *testing.T) {
	t.Parallel()
	onTerminal(t, "running: 3 in flight, 12 queued", answering(`{"queues":[{"queued":5,"in_flight":1},{"queued":7,"in_flight":2}]}`), "run")
}

func TestPruneShowsWhatItHasTaken(t *testing.T) {
	t.Parallel()
	if shown := onTerminal(t, "lineages", answering(`{}`), "store", "prune"); !strings.Contains(shown, "pruning: 0 lineages") {
		t.Errorf("the screen has %q", shown)
	}
}

func TestProgressStaysOutOfJSONAndOutOfPipes(t *testing.T) {
	t.Parallel()
	// Two commands that must stay quiet wait for as long as a third takes to show its progress.
	arrived, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-release
		answering(`{}`)(w, r)
	}))
	defer server.Close()
	printed := make(chan string)
	for flag, open := range map[string]func() (*os.File, *os.File, error){"--json": pty.Open, "--json=false": os.Pipe} {
		from, stderr, err := open()
		must(t, err)
		defer from.Close()
		go func() {
			defer stderr.Close()
			cli.Run(t.Context(), cli.Process{
				Args: []string{"replay", flag, "--server", server.URL}, Stdout: io.Discard, Stderr: stderr,
				Getenv: func(name string) string { return map[string]string{"TARSKI_TOKEN": "t"}[name] },
			})
		}()
		go func() {
			text, _ := io.ReadAll(from)
			printed <- string(text)
		}()
		<-arrived
	}
	onTerminal(t, "replaying", answering(`{}`), "replay")
	close(release)
	if text := <-printed + <-printed; text != "" {
		t.Errorf("standard error has %q", text)
	}
}
