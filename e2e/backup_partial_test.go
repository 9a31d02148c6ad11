package e2e

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

func TestABackupLeavesOutDamagedLineagesAndSaysSo(t *testing.T) {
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
			damaged := []string{"log", "lost", "summary"}
			for _, name := range append(damaged, "main") {
				a.feed(call("POST", name), "run", "-", "--lineage", name).exits(fine)
			}
			log := a.run(fine, "log", "--json").output()
			a.run(fine, "backup", "backup.db")
			whole := a.read("backup.db")
			if url != "" {
				pgtest.Exec(t, url, damage)
			} else {
				db, err := sql.Open("sqlite", filepath.Join(a.dir, ".tarski/store.db"))
				must(t, err)
				_, err = db.Exec(damage)
				must(t, err)
				must(t, db.Close())
			}

			a.run(failed, "backup", "--force", "backup.db").says("backup.partial", `"log" is left out`, `"lost" is left out`, `"summary" is left out`)
			if a.read("backup.db") != whole {
				t.Error("the last whole backup was replaced")
			}
			a.run(fine, "restore", "backup.db.partial").says(`["log" "lost" "summary"]`)
			a.run(fine, "restore", "--end", "--reason", "nothing was lost")
			same(t, []string{a.run(fine, "log", "--json").output()}, log)
			for _, name := range damaged {
				a.feed(call("POST", name), "run", "-", "--lineage", name).exits(badInput).says("lineage.deleted", "damaged")
			}
			same(t, p.paths(), strings.Fields("/log /lost /main /summary")...)
			a.run(fine, "replay")
			a.run(fine, "backup", "later.db")
		})
	}
}
