package cli_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/tarski/tarski/cli"
)

// follow starts a command. want requires its next lines, with spaces squeezed, and stop that it ends well.
func (s *shop) follow(t *testing.T, args ...string) (want func(lines ...string), stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	var stderr strings.Builder
	p := s.process(append(args, "--follow")...)
	p.Stdout, p.Stderr = stdout, &stderr
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- cli.Run(ctx, p)
	}()
	lines := bufio.NewScanner(output)
	want = func(wanted ...string) {
		t.Helper()
		for _, line := range wanted {
			if !lines.Scan() {
				t.Fatalf("%v ended before %q: %s", args, line, &stderr)
			}
			if got := strings.Join(strings.Fields(lines.Text()), " "); !strings.Contains(got, line) {
				t.Fatalf("%v printed %q, not %q", args, got, line)
			}
		}
	}
	return want, func() {
		t.Helper()
		cancel()
		if rest, _ := io.ReadAll(output); <-status != 0 || len(rest) > 0 {
			t.Errorf("%v ended with %q: %s", args, rest, &stderr)
		}
	}
}

func TestFactsAreFollowedAsServersComeAndGo(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.want(t, 0, placed(1, 10), "append", "-")
	rows, stopRows := s.follow(t, "facts", "placed")
	rows("HEAD CHANGE order cents", "3 added o1 10")
	open, stopOpen := s.follow(t, "facts", "effect.open", "--json")
	open(`{"head":3,"change":"added","row":{"effect":"eff_`)
	s.want(t, 0, placed(2, 0), "append", "-")
	rows("4 added o2 0")

	_, stopServer := s.serve()
	open(`"change":"removed","row":{"effect":"eff_`)
	s.want(t, 0, placed(3, 0), "append", "-")
	rows("added o3 0")
	stopServer()
	s.want(t, 0, placed(4, 0), "append", "-")
	rows("added o4 0")
	stopRows()
	stopOpen()
}

func TestTheLogIsFollowed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	url, stopServer := s.serve()
	defer stopServer()
	s.want(t, 0, placed(1, 0), "append", "-")
	records, stop := s.follow(t, "log", "--after", "1", "--server", url)
	records("HEAD TIME KIND", `order.placed {"order":"o1"`)
	s.want(t, 0, placed(2, 0), "append", "-")
	records(`order.placed {"order":"o2"`)
	stop()

	if got, want := s.want(t, 0, "", "log", "--json", "-f", "--limit", "3"), s.want(t, 0, "", "log", "--json"); got != want {
		t.Errorf("followed:\n%s\nprinted:\n%s", got, want)
	}
	wantText(t, s.want(t, 2, "", "facts", "placed", "-f", "--at", "1"), "--at")
	wantText(t, s.want(t, 2, "", "log", "-f", "--after", "9"), "events.position.ahead")
}
