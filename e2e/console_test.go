//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestAnOperatorFindsAParkedAttemptReadsItsProofAndResolvesItByKeyboard(t *testing.T) {
	needPeers(t, "chromium")
	const hostile = `<img src=x onerror="document.title='run'">`
	p := newProvider(t, respond(500, `<script>document.title='run'</script>`))
	a := newApp(t, "orders", p)
	a.work(3, observation("order", fields{"name": hostile}))
	s := a.serve()
	s.await("the console is at " + s.url + "/")
	chromium, _ := exec.LookPath("chromium")
	browser := script(t, []string{"CHROMIUM=" + chromium, "CONSOLE=" + s.url, "TOKEN=" + s.token, "HOSTILE=" + hostile}, "console.js")
	browser.exits(fine)
	same(t, a.effects("identity.name state attempts"), hostile+" succeeded 1", "second reconcile_required 2")
	a.run(fine, "log", "--json").says(`"reason":"it is in their books"`)
}

func TestTheDemoServesAConsoleWithOneOfEverything(t *testing.T) {
	t.Parallel()
	a := demoFolder(t)
	demo := a.start("demo", "--serve")
	link, err := url.Parse(strings.TrimSpace(demo.await(`http://\S+\s`)))
	must(t, err)
	jar, err := cookiejar.New(nil)
	must(t, err)
	for _, page := range [][]string{
		{link.String(), "<b>2</b> Parked", "<b>1</b> Blocked", "<b>1</b> Held", "<b>1</b> Quarantined"},
		{"approvals", "o-1045"}, {"runs", "exchange-o-1038"}, {"queues", "refunds"},
	} {
		address, err := link.Parse(page[0])
		must(t, err)
		response, err := (&http.Client{Jar: jar}).Get(address.String())
		must(t, err)
		body, err := io.ReadAll(response.Body)
		must(t, err)
		response.Body.Close()
		for _, text := range page[1:] {
			if !strings.Contains(string(body), text) {
				t.Errorf("%s has no %q:\n%s", address.Path, text, body)
			}
		}
	}
	a.leftNothing(demo.signal(syscall.SIGINT).exits(fine))
}

// consoleShows checks that a node's console has attempts that parked anywhere in its cluster.
func consoleShows(t *testing.T, s *server, attempts []fields) {
	t.Helper()
	s.call(http.StatusOK, "GET", "/queues", "")
	first := s.call(http.StatusOK, "GET", "/", "")
	if !strings.Contains(first, fmt.Sprintf("<b>%d</b> Parked", len(attempts))) {
		t.Errorf("the first page does not count %d:\n%s", len(attempts), first)
	}
	effect := url.Values{"lineage": {attempts[0].at("lineage")}, "id": {attempts[0].at("id")}}
	if page := s.call(http.StatusOK, "GET", "/effect?"+effect.Encode(), ""); !strings.Contains(page, "went silent") {
		t.Errorf("the effect's page gives no cause:\n%s", page)
	}
}
