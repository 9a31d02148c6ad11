package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/app/apptest"
	"github.com/tarski/tarski/internal/surface/api"
)

func TestASecondServerIsRefusedAndNamesTheFirst(t *testing.T) {
	s := newShop(t)
	url, stop := s.serve()
	defer stop()
	wantText(t, s.want(t, 1, "", "serve", "--listen", "127.0.0.1:0"), "store.locked", url, fmt.Sprint("process ", os.Getpid()))

	// Nothing is executed by a server that cannot listen.
	other := newShop(t)
	other.want(t, 0, placed(1, 1), "append", "-")
	wantText(t, other.want(t, 1, "", "serve", "--listen", strings.TrimPrefix(url, "http://")), "listen.failed")
	wantText(t, other.want(t, 0, "", "effects", "list", "--json"), `"attempts":0`)
	if status := stop(); status != 0 {
		t.Errorf("the first exited %d", status)
	}
}

func TestTheTokenIsPrivateAndNeeded(t *testing.T) {
	s := newShop(t)
	url, stop := s.serve()
	defer stop()
	file := filepath.Join(s.dir, ".tarski", "token")
	token, _ := os.ReadFile(file)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || len(token) < 26 {
		t.Fatalf("the token file: %v, %v", info, err)
	}
	s.want(t, 0, "", "effects", "list", "--server", url+"/")

	elsewhere := &shop{dir: t.TempDir(), env: map[string]string{}}
	wantText(t, elsewhere.want(t, 1, "", "effects", "list", "--server", url), "auth.token.missing")
	elsewhere.env["TARSKI_TOKEN"] = "wrong"
	wantText(t, elsewhere.want(t, 1, "", "effects", "list", "--server", url), "auth.token.invalid")
	elsewhere.env["TARSKI_TOKEN"] = string(token)
	if out := elsewhere.want(t, 0, "", "effects", "list", "--server", url); out != "no effects\n" {
		t.Error(out)
	}

	stop()
	wantText(t, s.want(t, 1, "", "log", "--server", url), "server.unreachable")
	must(t, os.Chmod(file, 0o644))
	wantText(t, s.want(t, 1, "", "run"), "token.unusable")
}

func TestAStoreElsewhereHasItsTokenBesideIt(t *testing.T) {
	s, store := newShop(t), filepath.Join(t.TempDir(), "shop.db")
	_, stop := s.serve("--store", store)
	defer stop()
	s.env["TARSKI_STORE"] = store
	wantText(t, s.want(t, 0, placed(1, 1), "run", "-"), "(the server's)", "1 succeeded")
	if _, err := os.Stat(store + ".token"); err != nil {
		t.Error(err)
	}
}

func TestAServerAnswersWhateverTheFolderNowHolds(t *testing.T) {
	s := newShop(t)
	_, stop := s.serve()
	defer stop()
	if out := s.want(t, 0, placed(1, 1), "append", "-"); strings.Contains(out, "app.differs") {
		t.Error(out)
	}
	must(t, os.WriteFile(filepath.Join(s.dir, "ontology", "draft.dh"), []byte("rule ("), 0o600))
	wantText(t, s.want(t, 0, "", "facts", "placed"), "o1", "app.differs")
	stop()
	wantText(t, s.want(t, 2, "", "facts", "placed"), "draft.dh:1")
}

func TestOverlappingCommandsTakeTurns(t *testing.T) {
	s := newShop(t)
	var wg sync.WaitGroup
	for order := range 6 {
		wg.Go(func() { s.want(t, 0, placed(order, 1), "append", "-") })
	}
	wg.Wait()
	if len(s.charges) > 0 {
		t.Errorf("append executed %q", s.charges)
	}
	for range 4 {
		wg.Go(func() { s.want(t, 0, "", "run") })
		wg.Go(func() { s.want(t, 0, "", "effects", "list") })
		wg.Go(func() { s.want(t, 0, `{"kind":"noise"}`, "append", "-") })
	}
	wg.Wait()
	if out := s.want(t, 0, "", "log", "--json"); strings.Count(out, `"noise"`) != 4 {
		t.Errorf("not four appends: %s", out)
	}
	if out := s.want(t, 0, "", "facts", "charged", "--json"); strings.Count(out, "\n") != 6 || len(s.charges) != 6 {
		t.Errorf("%d charges: %s", len(s.charges), out)
	}
}

func TestAnEmbeddingProgramCanBeReached(t *testing.T) {
	t.Setenv("TARSKI_TOKEN", "")
	s := newShop(t)
	rt, err := tarski.Open(t.Context(), tarski.Config{App: s.dir, Listen: "127.0.0.1:0"})
	must(t, err)
	defer rt.Close()
	s.want(t, 0, placed(1, 7), "run", "-", "--server", rt.URL())
	wantText(t, s.want(t, 0, "", "facts", "charged", "--json"), `{"order":"o1","cents":7}`)
}

func TestFactsAreOfOneHeadWhileTheLineageMoves(t *testing.T) {
	dir := apptest.Folder(t, map[string]string{
		"tarski.toml":   "[[mappers]]\nkind = 'n'\nrelation = 'n'\ncolumns = { n = 'n' }",
		"ontology/n.dh": "relation n(n: int)\nrelation pair(a: int, b: int)\nrule pair(a, b) :- n(a), n(b).",
	})
	rt, err := tarski.Open(t.Context(), tarski.Config{App: dir})
	must(t, err)
	defer rt.Close()
	numbers := 0
	add := func() {
		numbers++
		if _, err := rt.Append(t.Context(), "main", tarski.Observation{Kind: "n", Payload: map[string]int{"n": numbers}}); err != nil {
			t.Error(err)
		}
	}
	for numbers*numbers <= api.MaxRows {
		add()
	}
	want, handler := numbers*numbers, rt.Handler("token")
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		handler.ServeHTTP(w, r)
		add()
	}))
	defer server.Close()

	var rows strings.Builder
	status := cli.Run(t.Context(), cli.Process{
		Args: []string{"facts", "pair", "--server", server.URL}, Stdout: &rows, Stderr: io.Discard,
		Getenv: func(string) string { return "token" },
	})
	if got := strings.Count(rows.String(), "\n") - 1; status != 0 || got != want {
		t.Errorf("status %d, and %d rows where the first head has %d", status, got, want)
	}
}
