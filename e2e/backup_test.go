package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
	"github.com/tarski/tarski/internal/journal/sqlite"
)

const restored = "store.restored"

func (a *app) exists(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(a.dir, pattern))
	must(a.t, err)
	return found
}

func TestAWriteThatWentOutAfterTheBackupIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"sqlite", "sqlite serving", "postgres", "postgres serving"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			p := newProvider(t, accept)
			a := newApp(t, "calls", p)
			if strings.HasPrefix(way, "postgres") {
				a.env = append(a.env, "TARSKI_STORE="+pgtest.URL(t))
			}
			a.append(call("POST", "queued"))
			a.run(fine, "work-queue", "pause", "calls")
			var s *server
			restore := []string{"restore", "backup.db"}
			if strings.HasSuffix(way, "serving") {
				s = a.serve()
			}
			a.run(fine, "backup", "backup.db").says("1 open effect")
			a.run(fine, "work-queue", "resume", "calls")
			a.work(fine, call("POST", "lost"))
			if way == "postgres serving" {
				a.run(failed, restore...).says("store.restore.in_use")
				restore = append(restore, "--server", s.url)
			}

			a.run(fine, restore...).says("1 effect parked", "store.db.replaced-")
			a.run(fine, "work-queue", "resume", "calls")
			a.work(needsOperator, call("POST", "lost"), call("POST", "new")).says("restore --end")
			a.run(fine, "restore", "--end", "--reason", "all redelivered").says("2 effects blocked", "effects unblock --code "+restored)
			a.run(fine, "effects", "unblock", "--all").says("skipped")
			a.work(needsOperator)
			same(t, p.paths(), "/lost", "/queued")
			same(t, a.effects("identity.name state code"), "queued reconcile_required "+restored, "lost blocked "+restored, "new blocked "+restored)

			for _, e := range a.rows("effects", "list") {
				if e.at("identity.name") != "new" {
					a.run(fine, "reconcile", "resolve", e.at("attempt_id"), "--outcome", "succeeded", "--result", `{"id":"found"}`)
				}
			}
			a.run(fine, "effects", "unblock", "--code", restored)
			a.work(fine)
			same(t, p.paths(), "/lost", "/new", "/queued")
			a.run(fine, "replay")
			a.run(fine, "log", "--lineage", "_system", "--json").says("runtime.restore_ended", "all redelivered")
			if s != nil {
				s.says(restored).signal(syscall.SIGTERM).exits(fine)
			}
		})
	}
}

func TestABackupCarriesEverythingBetweenStores(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, accept))
	database := "--store=" + pgtest.URL(t)
	a.work(fine, call("POST", "large", "body", strings.Repeat("0123456789", 9000)))
	ref := strings.TrimSpace(a.feed("some bytes", "blobs", "put", "-").exits(fine).output())
	open := func(path string) *sqlite.Store {
		store, err := sqlite.Open(t.Context(), filepath.Join(a.dir, path), sqlite.Options{})
		must(t, err)
		return store
	}
	store := open(".tarski/store.db")
	must(t, store.Delete(t.Context(), []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: "gone", Time: 1, Actor: "admin"}}}))
	must(t, store.Close())
	log := a.run(fine, "log", "--json").output()
	a.run(fine, "backup", "first.db")
	a.run(fine, "restore", "first.db", database)
	a.run(fine, "backup", "second.db", database)
	a.run(fine, "restore", "second.db", "--store=elsewhere/store.db")
	a.env = append(a.env, "TARSKI_STORE=elsewhere/store.db")
	same(t, []string{a.run(fine, "log", "--json").output()}, log)
	a.run(fine, "blobs", "get", ref).says("some bytes")
	a.work(needsOperator)
	store = open("elsewhere/store.db")
	defer store.Close()
	if _, err := store.Lineage(t.Context(), "gone"); !journal.IsDeleted(err) {
		t.Errorf("a deleted name gives %v", err)
	}
}

func TestABadBackupChangesNothingAndABadStoreIsNoObstacle(t *testing.T) {
	t.Parallel()
	p := newProvider(t, accept)
	a := newApp(t, "calls", p)
	a.run(badInput, "backup", "backup.db").says("store.missing")
	a.append(call("POST", "conspicuous"))
	a.run(fine, "backup", "backup.db")
	if info, err := os.Stat(filepath.Join(a.dir, "backup.db")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatal(info, err)
	}
	a.run(badInput, "backup", "backup.db").says("backup.exists")
	a.run(badInput, "backup", "--force", ".tarski/store.db").says("backup.exists")
	a.run(fine, "backup", "--force", "backup.db")
	a.work(fine)

	good, store := a.read("backup.db"), a.read(".tarski/store.db")
	for _, bad := range []string{"", "text", good[:len(good)/2], strings.Replace(good, "conspicuous", "conspicuouS", 1)} {
		a.write("bad.db", bad)
		a.run(badInput, "restore", "bad.db").says("restore.file.invalid")
	}
	manifest := a.read("tarski.toml")
	a.write("tarski.toml", "app_id = \"other\"\n"+manifest)
	a.run(badInput, "restore", "backup.db").says("restore.app.differs")
	a.write("tarski.toml", manifest)
	if a.read(".tarski/store.db") != store {
		t.Fatal("a refused restore changed the store")
	}

	// A killed server leaves commits in the WAL, which belong to the file that is set aside.
	s := a.serve()
	a.work(fine, call("POST", "last"))
	s.signal(syscall.SIGKILL).exits(killed)
	aside := a.rows("restore", "backup.db")[0].at("replaced")
	a.run(fine, "restore", aside)
	a.run(fine, "effects", "list").says("last")
	a.write(".tarski/store.db", "ruined")
	a.run(fine, "restore", "backup.db")
	a.work(needsOperator)
	a.run(needsOperator, "run", "--store", "backup.db")
	same(t, p.paths(), "/conspicuous", "/last")
	same(t, append(a.exists(".tarski-*"), a.exists(".tarski/.tarski-*")...))
}

func TestOnlyAnOperatorOfEveryLineageMayBackUpAndNoPrincipalMayRestore(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, accept), `
[principals.blind]
token_ref = "BLIND"
allow = ["operate"]
lineages = ["*"]
[principals.narrow]
token_ref = "NARROW"
allow = ["operate", "read"]
lineages = ["main"]
[principals.keeper]
token_ref = "KEEPER"
allow = ["operate", "read"]
lineages = ["*"]`, fmt.Sprintf(patientMapper, "internal"))
	a.env = append(a.env, "BLIND=blind-token", "NARROW=narrow-token", "KEEPER=keeper-token")
	s := a.serve()
	for _, s.token = range []string{"blind-token", "narrow-token"} {
		s.call(http.StatusForbidden, "GET", "/v1/backup", "")
		s.call(http.StatusForbidden, "POST", "/v1/restore", "")
	}
	s.token = "keeper-token"
	s.call(http.StatusForbidden, "POST", "/v1/restore", s.call(http.StatusOK, "GET", "/v1/backup", ""))
	a.append(observation("patient", fields{"name": "risky"}))
	s.call(http.StatusForbidden, "GET", "/v1/backup", "")
}

const patientMapper = `
[[mappers]]
kind = "patient"
relation = "withdrawn"
columns = { name = "name" }
%s = ["name"]`

func TestABackupOfSealedDataNeedsItsKey(t *testing.T) {
	t.Parallel()
	a := newApp(t, "calls", newProvider(t, accept), fmt.Sprintf(patientMapper, "sensitive"))
	a.append(observation("patient", fields{"name": "conspicuous"}))
	a.run(fine, "backup", "backup.db").says("backup.key.apart")
	key := strings.TrimSpace(a.read(".tarski/key"))
	if backup := a.read("backup.db"); strings.Contains(backup, key) || strings.Contains(backup, "conspicuous") {
		t.Error("the backup has the key, or a sensitive value")
	}
	must(t, os.RemoveAll(filepath.Join(a.dir, ".tarski")))
	a.run(failed, "restore", "backup.db").says("key.missing")
	same(t, a.exists(".tarski/*"))
	a.env = append(a.env, "TARSKI_KEY="+key)
	a.run(fine, "restore", "backup.db")
	a.run(fine, "facts", "withdrawn", "--reveal").says("conspicuous")
}
