package postgres_test

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/postgres"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestNoErrorHoldsThePassword(t *testing.T) {
	live, err := url.Parse(pgtest.NewProxy(t, pgtest.URL(t)).URL)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	for location, code := range map[string]string{
		"postgres://tarski:hunter2@" + live.Host + "/absent":               "store.unavailable",
		"POSTGRESQL://nobody@" + live.Host + "/postgres?password=hunter2":  "store.unavailable",
		"postgres://tarski:hunter2@" + listener.Addr().String():            "store.unavailable",
		"postgres://tarski:hunter2@" + live.Host + "/absent?sslmode=maybe": "store.url.invalid",
		"postgres://tarski:hunter2%zz@" + live.Host:                        "store.url.invalid",
		"postgres://tarski:x@" + live.Host + "/hunter2@" + live.Host:       "store.url.invalid",
		"postgres://" + live.Host + "/hunter2@" + live.Host:                "store.url.invalid",
		"postgres://127.0.0.1:hunter2":                                     "store.url.invalid",
	} {
		_, err := postgres.Open(t.Context(), location, postgres.Options{})
		if shown := fmt.Sprintf("%+v %s", err, postgres.Redact(location)); diag.Code(err) != code || strings.Contains(shown, "hunter2") {
			t.Errorf("%s: got %s, want %s and no password", location, shown, code)
		}
	}
}
