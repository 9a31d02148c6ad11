package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski/cli"
)

// shop is a copy of testdata/shop, and the bank that it charges.
type shop struct {
	dir string
	env map[string]string

	mu      sync.Mutex
	charges []string
}

// openShop's bank echoes each charge. The first for an order named "lost…" gets a 500, and for "refused…" a 402.
func openShop(dir string, cleanup func(func())) (*shop, error) {
	s := &shop{dir: dir, env: map[string]string{}}
	bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		switch first := !slices.Contains(s.charges, string(body)); {
		case first && bytes.Contains(body, []byte(`"lost`)):
			w.WriteHeader(http.StatusInternalServerError)
		case first && bytes.Contains(body, []byte(`"refused`)):
			w.WriteHeader(http.StatusPaymentRequired)
		}
		s.charges = append(s.charges, string(body))
		_, _ = w.Write(body)
	}))
	cleanup(bank.Close)
	if err := os.CopyFS(dir, os.DirFS("testdata/shop")); err != nil {
		return nil, err
	}
	manifest := filepath.Join(dir, "tarski.toml")
	text, err := os.ReadFile(manifest)
	if err != nil {
		return nil, err
	}
	return s, os.WriteFile(manifest, bytes.Replace(text, []byte("http://127.0.0.1:1"), []byte(bank.URL), 1), 0o600)
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s, err := openShop(t.TempDir(), t.Cleanup)
	must(t, err)
	return s
}

func (s *shop) process(args ...string) cli.Process {
	return cli.Process{Args: append([]string{"--app", s.dir}, args...), Getenv: func(name string) string { return s.env[name] }}
}

// want runs a command, requires its exit status, and returns all that it printed.
func (s *shop) want(t *testing.T, status int, stdin string, args ...string) string {
	t.Helper()
	p := s.process(args...)
	p.Stdin = strings.NewReader(stdin)
	stdout, stderr := runTo(t, status, p)
	return stdout + stderr
}

func (s *shop) serve(args ...string) (url string, stop func() int) {
	return startServer(s.process(args...))
}

func placed(order, cents int) string {
	return fmt.Sprintf(`{"kind":"order.placed","payload":{"order":"o%d","cents":%d}}`+"\n", order, cents)
}
