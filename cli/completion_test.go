package cli_test

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarski/tarski/cli"
)

// complete returns what a shell is offered for the last word.
func (s *shop) complete(t *testing.T, typed ...string) []string {
	t.Helper()
	var stdout, stderr strings.Builder
	p := s.process(typed...)
	p.Args, p.Stdout, p.Stderr = append([]string{"__completeNoDesc"}, p.Args...), &stdout, &stderr
	if status := cli.Run(t.Context(), p); status != 0 {
		t.Fatalf("%q exited %d: %s", typed, status, &stderr)
	}
	offered := strings.Split(strings.TrimSpace(stdout.String()), "\n")
	return offered[:len(offered)-1] // the last is a directive
}

// contents has every file below dir, with the time that it was last written.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil {
			text, _ := os.ReadFile(path) // a folder has none
			files[path] = info.ModTime().String() + string(text)
		}
		return err
	})
	must(t, err)
	return files
}

func TestCompletionOffersWhatIsStoredAndChangesNothing(t *testing.T) {
	s := newShop(t)
	before := contents(t, s.dir)
	if got := s.complete(t, "effects", "inspect", ""); len(got) > 0 || !maps.Equal(before, contents(t, s.dir)) {
		t.Errorf("with no store it offered %q, or made something", got)
	}
	s.want(t, 3, placed(1, 5)+`{"kind":"order.placed","payload":{"order":"lost","cents":5}}`, "run", "-", "--lineage", "acme:1")
	attempt := regexp.MustCompile(`eff_\w+\.1`).FindString(s.want(t, 0, "", "reconcile", "inspect"))
	check := func() {
		t.Helper()
		for typed, want := range map[string]string{
			"facts charge": "charged", "log --lineage ": "acme:1", "lineage export a": "acme:1", "reconcile resolve ": attempt,
			"effects cancel ": strings.TrimSuffix(attempt, ".1"), "effects retry ": "", "effects list --code ": "http.status.500",
			"effects list --state rec": "reconcile_required", "workflows list --state st": "stalled", "effects list --intent intent.ch": "intent.charge",
			"reconcile resolve --outcome ": "failed retry succeeded", "init --template refund": "refund-agent refunds", "work-queue pause ": "bank",
			"reconcile resolve " + attempt + " ": "",
		} {
			if got := s.complete(t, strings.Split(typed, " ")...); strings.Join(got, " ") != want {
				t.Errorf("%q offers %q, not %q", typed, got, want)
			}
		}
	}
	before = contents(t, s.dir)
	if check(); !maps.Equal(before, contents(t, s.dir)) {
		t.Error("completing changed the app's folder")
	}
	_, stop := s.serve()
	defer stop()
	check()
}

func TestCompletionOffersNothingThatAShellWouldActOn(t *testing.T) {
	s := newShop(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"lineages":[{"name":"$(id)"},{"name":"a b"},{"name":"a\nb"},{"name":"a\u001b[2J"},{"name":"--all"},{"name":":1"},{"name":"a*"},{"name":"é:1"}]}`))
	}))
	defer server.Close()
	s.env["TARSKI_TOKEN"] = "t"
	if got := s.complete(t, "log", "--server", server.URL, "--lineage", ""); !slices.Equal(got, []string{"é:1"}) {
		t.Errorf("it offered %q", got)
	}
}

func TestCompletionGivesUpOnASilentServer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	s.env["TARSKI_TOKEN"] = "t"
	if got := s.complete(t, "effects", "inspect", "--server", server.URL, ""); len(got) > 0 {
		t.Errorf("it offered %q", got)
	}
}

func TestEachShellHasAScript(t *testing.T) {
	s := newShop(t)
	for _, shell := range s.complete(t, "completion", "") {
		wantText(t, s.want(t, 0, "", "completion", shell), "# "+shell+" completion", "__complete")
	}
	wantText(t, s.want(t, 2, "", "completion", "bsh"), `"bash"`)
	if _, err := exec.LookPath("bash"); err == nil {
		if out, err := exec.Command("bash", "-c", s.want(t, 0, "", "completion", "bash")+"\ncomplete -p tarski").CombinedOutput(); err != nil {
			t.Errorf("bash: %v: %s", err, out)
		}
	}
}
