package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestAMovedStoreGoesOnWhereItLeftOffAndItsFileSendsNothing(t *testing.T) {
	url, s := pgtest.URL(t)+"&password=hunter2", newShop(t)
	wantText(t, s.want(t, 2, "", "store", "move", url), "store.missing")

	// One charge is done, one parked, and one queued.
	s.want(t, 3, placed(1, 1)+`{"kind":"order.placed","payload":{"order":"lost","cents":2}}`, "run", "-")
	s.want(t, 0, placed(3, 3), "append", "-")
	content := strings.Repeat("a blob\n", 10_000)
	ref := strings.Fields(s.want(t, 0, content, "blobs", "put", "-"))[0]
	log := s.want(t, 0, "", "log", "--json")
	token, err := os.ReadFile(filepath.Join(s.dir, ".tarski", "token"))
	must(t, err)

	wantText(t, s.want(t, 2, "", "store", "move", "other.db"), "postgres://")
	out := s.want(t, 0, "", "store", "move", url)
	wantText(t, out, "2 open effects", "TARSKI_TOKEN")
	if strings.Contains(out, "hunter2") || strings.Contains(out, strings.TrimSpace(string(token))) {
		t.Errorf("a secret is in: %s", out)
	}
	wantText(t, s.want(t, 0, "", "store", "move", url, "--json"), `"resumed":true`)
	wantText(t, s.want(t, 1, "", "run"), "store.moved")

	s.env["TARSKI_STORE"], s.env["TARSKI_TOKEN"] = url, string(token)
	if s.want(t, 0, "", "log", "--json") != log || s.want(t, 0, "", "blobs", "get", ref) != content {
		t.Error("the log or the blob has changed")
	}
	s.want(t, 3, "", "run")
	wantText(t, s.want(t, 0, "", "facts", "charged"), "o1", "o3")
	wantText(t, s.want(t, 0, "", "reconcile", "inspect"), "lost")
	s.want(t, 0, "", "replay")
	if len(s.charges) != 3 {
		t.Errorf("the bank had %q", s.charges)
	}
}
