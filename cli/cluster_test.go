package cli_test

import (
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestNoCommandRepeatsADatabasesPassword(t *testing.T) {
	s, url := newShop(t), pgtest.URL(t)+"&password=hunter2"
	said := s.want(t, 0, "", "run", "--store", url) + s.want(t, 0, "", "cluster", "status", "--store", url) +
		s.want(t, 1, "", "run", "--store", strings.Replace(url, "?", "_missing?", 1)) +
		s.want(t, 2, "", "run", "--store", "mysql://u:hunter2@127.0.0.1/db")
	if strings.Contains(said, "hunter2") || !strings.Contains(said, "next: tarski effects list") || !strings.Contains(said, "no nodes") {
		t.Error(said)
	}
}
