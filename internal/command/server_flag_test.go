package command

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tarski/tarski/internal/diag"
)

// This asks only where a request would go, and dials nothing.
func TestTheTokenFileIsOnlyForThisMachine(t *testing.T) {
	e := newEnv(Process{Getenv: func(string) string { return "" }})
	e.store = filepath.Join(t.TempDir(), "store.db")
	if err := os.WriteFile(e.store+".token", []byte("local\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for server, want := range map[string]string{
		"http://127.0.0.1:8787":         "local",
		"http://[::1]:8787/":            "local",
		"http://localhost":              "local",
		"https://tarski.invalid":        "auth.token.missing",
		"http://127.0.0.1.invalid":      "auth.token.missing",
		"http://localhost@host.invalid": "usage",
		"127.0.0.1:8787":                "usage",
	} {
		e.server = server
		if target, err := e.namedServer(); target.Token+diag.Code(err) != want {
			t.Errorf("%s: token %q, %v", server, target.Token, err)
		}
	}
}
