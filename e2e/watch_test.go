package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

func TestWatchReloadsAnEditAndKeepsTheOldAppIfItIsBad(t *testing.T) {
	t.Parallel()
	answer := make(chan struct{})
	p := newProvider(t, acceptAfter(answer))
	a := newApp(t, "calls", p)
	s := a.ready(a.start("serve", "--watch", "--listen", "127.0.0.1:0"))
	s.call(http.StatusOK, "POST", "/v1/lineages/main/observations", call("POST", "slow"))
	p.await(1)

	a.write("ontology/more.dh", "relation half(")
	s.await(`(?s)ontology/more\.dh:1:.*goes on with the app as it was`)
	a.write("ontology/more.dh", "")
	manifest := a.read("tarski.toml")
	a.write("tarski.toml", "app_id = \"other\"\n"+manifest)
	s.await(`program\.app_id\.changed`)

	// No request fails while an attempt in flight, and then the reload, go by.
	var clients sync.WaitGroup
	reloaded := make(chan struct{})
	for c := range 2 {
		clients.Go(func() {
			for i := 0; ; i++ {
				s.call(http.StatusOK, "POST", "/v1/lineages/main/observations", observation("withdraw", fields{"name": fmt.Sprint(c, i)}))
				select {
				case <-reloaded:
					return
				default:
				}
			}
		})
	}
	a.write("ontology/.saving", `rule intent.call(concat(n, "2"), "POST", "/again", "", "", "") :- requested(n, _, _, _, _).`)
	must(t, os.Rename(filepath.Join(a.dir, "ontology/.saving"), filepath.Join(a.dir, "ontology/more.dh")))
	a.write("tarski.toml", manifest)
	s.await("waiting for the attempts in flight")
	s.call(http.StatusOK, "GET", "/healthz", "")
	close(answer)
	s.await("session 2 is serving at " + s.url)
	close(reloaded)
	clients.Wait()

	a.work(needsOperator)
	same(t, a.effects("identity.name state code"), "slow succeeded", "slow2 blocked program.backfill")
	same(t, p.paths(), "/slow")
	s.signal(syscall.SIGTERM).exits(fine)
}
