package cli_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

type shopKey struct{}

// TestScripts runs each script on the shop, on each kind of store, with and without a server.
func TestScripts(t *testing.T) {
	for _, c := range []struct{ shared, served bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			if c.shared {
				pgtest.Require(t)
			}
			testscript.Run(t, testscript.Params{
				Dir:  "testdata",
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"tarski": scriptTarski, "capture": scriptCapture, "charges": scriptCharges},
				Setup: func(env *testscript.Env) error {
					s, err := openShop(env.WorkDir, env.Defer)
					if err == nil && c.shared {
						s.env["TARSKI_STORE"] = pgtest.URL(t)
					}
					if env.Values[shopKey{}] = s; err != nil || !c.served {
						return err
					}
					url, stop := s.serve()
					if env.Defer(func() { stop() }); url == "" {
						return errors.New("the server did not start")
					}
					return nil
				},
			})
		})
	}
}

// scriptTarski is `tarski [=STATUS] ARGS`. The status is 0 unless one is given.
func scriptTarski(ts *testscript.TestScript, _ bool, args []string) {
	want := 0
	if len(args) > 0 && strings.HasPrefix(args[0], "=") {
		want, _ = strconv.Atoi(args[0][1:])
		args = args[1:]
	}
	p := ts.Value(shopKey{}).(*shop).process(args...)
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(""), ts.Stdout(), ts.Stderr()
	if got := cli.Run(context.Background(), p); got != want {
		ts.Fatalf("exit status %d, not %d", got, want)
	}
}

// scriptCapture is `capture NAME REGEXP`: it sets a variable to the first match in the last output.
func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("nothing matches %s", args[1])
	}
	ts.Setenv(args[0], match)
}

// scriptCharges is `charges N`: the bank has had exactly so many requests.
func scriptCharges(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value(shopKey{}).(*shop)
	s.mu.Lock()
	defer s.mu.Unlock()
	if strconv.Itoa(len(s.charges)) != args[0] {
		ts.Fatalf("the bank had %q", s.charges)
	}
}
