package e2e

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

var damagedLineages = []string{"log", "lost", "summary"}

// onDamagedLineages runs a test on each store, with those lineages and "main". They are whole until it calls damage.
func onDamagedLineages(t *testing.T, test func(t *testing.T, a *app, p *provider, damage func())) {
	t.Parallel()
	for store, damage := range map[string]string{
		"sqlite": `UPDATE frames SET data = x'00' WHERE lineage = 'log' AND prev = 0;
			UPDATE lineages SET flags = 1 WHERE name = 'summary'; DELETE FROM lineages WHERE name = 'lost'`,
		"postgres": `DELETE FROM tarski.frames WHERE lineage = 'log' AND first_head = 1;
			UPDATE tarski.lineages SET flags = 1 WHERE name = 'summary'; DELETE FROM tarski.lineages WHERE name = 'lost'`,
	} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t, accept)
			a := newApp(t, "calls", p)
			var url string
			if store == "postgres" {
				url = pgtest.URL(t)
				a.env = append(a.env, "TARSKI_STORE="+url)
			}
			for _, name := range append(damagedLineages, "main") {
				a.feed(call("POST", name), "run", "-", "--lineage", name).exits(fine)
			}
			test(t, a, p, func() {
				if url != "" {
					pgtest.Exec(t, url, damage)
					return
				}
				db, err := sql.Open("sqlite", filepath.Join(a.dir, ".tarski/store.db"))
				must(t, err)
				_, err = db.Exec(damage)
				must(t, err)
				must(t, db.Close())
			})
		})
	}
}

func TestALineageWhoseSummaryIsDamagedIsDeletedOnlyIfThatIsAskedFor(t *testing.T) {
	onDamagedLineages(t, func(t *testing.T, a *app, p *provider, damage func()) {
		log := a.run(fine, "log", "--json").output()
		damage()
		a.run(failed, "lineage", "delete", "summary").says("store.corrupt", "--damaged")
		for _, name := range damagedLineages {
			a.run(fine, "lineage", "delete", "--damaged", name)
			a.feed(call("POST", name), "run", "-", "--lineage", name).exits(badInput).says("lineage.deleted")
		}
		same(t, p.paths(), strings.Fields("/log /lost /main /summary")...)
		same(t, []string{a.run(fine, "log", "--json").output()}, log)
		a.run(fine, "backup", "whole.db")
	})
}

func TestABackupLeavesOutDamagedLineagesAndSaysSo(t *testing.T) {
	onDamagedLineages(t, func(t *testing.T, a *app, p *provider, damage func()) {
		log := a.run(fine, "log", "--json").output()
		a.run(fine, "backup", "backup.db")
		whole := a.read("backup.db")
		damage()
		a.run(failed, "backup", "--force", "backup.db").says("backup.partial", `"log" is left out`, `"lost" is left out`, `"summary" is left out`)
		if a.read("backup.db") != whole {
			t.Error("the last whole backup was replaced")
		}
		a.run(fine, "restore", "backup.db.partial").says(`["log" "lost" "summary"]`)
		a.run(fine, "restore", "--end", "--reason", "nothing was lost")
		same(t, []string{a.run(fine, "log", "--json").output()}, log)
		for _, name := range damagedLineages {
			a.feed(call("POST", name), "run", "-", "--lineage", name).exits(badInput).says("lineage.deleted", "damaged")
		}
		same(t, p.paths(), strings.Fields("/log /lost /main /summary")...)
		a.run(fine, "replay")
		a.run(fine, "backup", "later.db")
	})
}
