//go:build unix

package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

var damageTrials = flag.Int("damage", 20, "how many damaged copies of each SQLite store are tried; PostgreSQL gets a tenth as many")

// specimen is a store with finished, parked and queued writes, and what it answers while it is whole.
type specimen struct {
	*app
	provider *provider
	store    string
	// orders has what each lineage was sent, but for "later", whose one order is still queued.
	orders  map[string][]string
	reads   [][]string
	answers []string
}

func newSpecimen(t *testing.T, store func(*app) string) *specimen {
	p := newProvider(t, func(w http.ResponseWriter, r request) {
		switch r.URL.Path {
		case "/parked":
			w.WriteHeader(http.StatusInternalServerError)
		case "/cut-short":
			hang(w, r)
		default:
			accept(w, r)
		}
	})
	s := &specimen{app: newApp(t, "calls", p), provider: p, orders: map[string][]string{}}
	s.store = store(s.app)
	s.env = append(s.env, "TARSKI_STORE="+s.store)
	calls, _ := writes(12)
	large := strings.Repeat("so large that it is kept in chunks, ", 1000)
	s.orders["main"], s.orders["other"] = append(calls[:6:6], call("POST", "large", "body", large)), append(calls[6:], call("POST", "parked"))
	s.work(fine, s.orders["main"]...)
	s.feed(strings.Join(s.orders["other"], "\n"), "run", "-", "--lineage", "other").exits(needsOperator)
	s.write("blob", large+"and a blob")
	s.reads = [][]string{
		{"log"}, {"log", "--lineage", "other"}, {"log", "--lineage", "later"}, {"facts", "answered"},
		{"blobs", "get", s.rows("blobs", "put", "blob")[0].at("ref")},
		{"effects", "list"}, {"replay"}, {"lineage", "list"}, {"reconcile", "inspect"},
	}
	return s
}

// command runs in this process, which is what makes thousands of trials quick.
func (s *specimen) command(stdin []string, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	ctx, cancel := context.WithTimeout(s.t.Context(), patience/4)
	defer cancel()
	status = cli.Run(ctx, cli.Process{
		Args:  append([]string{"--json", "--app", s.dir, "--store", s.store}, args...),
		Stdin: strings.NewReader(strings.Join(stdin, "\n")), Stdout: &out, Stderr: &errs, Getenv: func(string) string { return "" },
	})
	return status, out.String(), errs.String()
}

func (s *specimen) queueOne() {
	s.feed(call("POST", "later"), "append", "-", "--lineage", "later").exits(fine)
}

func (s *specimen) noteAnswers() {
	for _, args := range s.reads {
		status, answer, errs := s.command(nil, args...)
		if status != fine || answer == "" {
			s.t.Fatalf("%v on the whole store: status %d, %s", args, status, errs)
		}
		s.answers = append(s.answers, answer)
	}
}

var damageCode = regexp.MustCompile(`store\.(corrupt|foreign|schema\.newer)|blob\.corrupt`)

// try reads a damaged store, and then sends every order again. It returns whether the damage was reported.
func (s *specimen) try(damage string) (reported bool) {
	s.t.Helper()
	for i, args := range s.reads {
		status, answer, errs := s.command(nil, args...)
		if status != fine && damageCode.MatchString(answer+errs) {
			reported = true
		} else if status != fine || answer != s.answers[i] {
			s.t.Errorf("%s: %v ended with %d, and read it as:\n%.600s\n%.600s", damage, args, status, answer, errs)
			return false
		}
	}
	sent, refused := s.resend(damage)
	if reported = reported || refused; sent != "/later" && (sent != "" || !reported) {
		s.t.Errorf("%s: with only /later queued, it sent %q", damage, sent)
	}
	return reported
}

// resend gives every order again, and returns the paths of the requests that follow.
func (s *specimen) resend(damage string) (sent string, reported bool) {
	s.t.Helper()
	before := len(s.provider.received())
	for name, orders := range s.orders {
		status, answer, errs := s.command(orders, "run", "-", "--lineage", name)
		if status != fine && damageCode.MatchString(answer+errs) && !strings.Contains(errs, "run.interrupted") {
			reported = true
		} else if status != needsOperator && status != fine {
			s.t.Errorf("%s: run ended with %d: %s%.600s", damage, status, answer, errs)
		}
	}
	return strings.Join(s.provider.paths()[before:], " "), reported
}

// mangle flips one bit of a file or cuts it short. Most of a page is unused, so most flips aim at what is not.
func mangle(random *rand.Rand, good []byte) (damaged []byte, how string) {
	const page = 8192
	at := random.IntN(len(good))
	switch random.IntN(8) {
	case 0:
		return good[:at], fmt.Sprint("cut at ", at)
	case 1:
		return good[:at/page*page], fmt.Sprint("cut at ", at/page*page)
	case 2, 3:
		at = min(at/page*page+random.IntN(16), len(good)-1)
	case 4, 5, 6:
		for good[at] == 0 {
			at = random.IntN(len(good))
		}
	}
	bit := random.IntN(8)
	damaged = bytes.Clone(good)
	damaged[at] ^= 1 << bit
	return damaged, fmt.Sprintf("bit %d of byte %d", bit, at)
}

func TestADamagedStoreIsACodedErrorAndIsNeverMisread(t *testing.T) {
	t.Parallel()
	for name, targets := range map[string][]string{"closed": {""}, "crashed": {"", "", "-wal", "-wal", "-wal", "-shm"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSpecimen(t, func(a *app) string { return filepath.Join(a.dir, "store.db") })
			if name == "crashed" {
				s.crashWithCommitsInTheWAL()
			} else {
				s.queueOne()
			}
			good := map[string][]byte{}
			for _, suffix := range targets {
				good[suffix] = []byte(s.read("store.db" + suffix))
			}
			lay := func(target string, damaged []byte) {
				for _, suffix := range []string{"-wal", "-shm"} {
					must(t, os.RemoveAll(s.store+suffix))
				}
				for suffix, content := range good {
					must(t, os.WriteFile(s.store+suffix, content, 0o600))
				}
				must(t, os.WriteFile(s.store+target, damaged, 0o600))
			}
			s.noteAnswers()
			if s.try("nothing") {
				t.Fatal("the whole store is reported as damaged")
			}
			for how, damaged := range map[string][]byte{
				"emptied": nil, "cut in its header": good[""][:50], "cut in half": good[""][:len(good[""])/2],
				"a changed order": bytes.ReplaceAll(good[""], []byte("order-3"), []byte("order-2")),
			} {
				if lay("", damaged); !s.try(how) {
					t.Errorf("%s: it was not reported", how)
				}
			}
			random, reported := rand.New(rand.NewPCG(*tortureSeed, 0)), 0
			for range *damageTrials {
				target := targets[random.IntN(len(targets))]
				damaged, how := mangle(random, good[target])
				if lay(target, damaged); s.try("store.db" + target + ", " + how) {
					reported++
				}
			}
			t.Logf("%d trials: %d reported, and the others changed nothing", *damageTrials, reported)
		})
	}
}

// crashWithCommitsInTheWAL leaves finished writes, one in flight and one queued behind it.
func (s *specimen) crashWithCommitsInTheWAL() {
	s.editManifest("concurrency = 64", "concurrency = 1")
	server := s.start("serve", "--listen", "127.0.0.1:0")
	server.await(loopbackURL)
	for _, name := range []string{"recent-1", "recent-2", "cut-short"} {
		sent := len(s.provider.received())
		s.orders["main"] = append(s.orders["main"], call("POST", name))
		s.append(call("POST", name))
		s.provider.await(sent + 1)
	}
	s.queueOne()
	server.signal(syscall.SIGKILL).exits(killed)
}

func TestAlteredRowsOnPostgreSQLAreACodedErrorAndAreNeverMisread(t *testing.T) {
	t.Parallel()
	s := newSpecimen(t, func(*app) string { return pgtest.URL(t) })
	s.queueOne()
	s.noteAnswers()
	tables := []struct{ name, bytes, numbers string }{
		{"frames", "data hash lineage", "first_head last_head version"},
		{"lineages", "hash name program sum", "head flags wake time open shard"},
		{"entries", "value", ""},
		{"chunks", "data id", ""},
	}
	restore, written := "", map[string]string{"lineages": "(head, wake, time, open, flags, shard, name, hash, program, sum)"}
	for _, table := range tables {
		pgtest.Exec(t, s.store, fmt.Sprintf("CREATE TABLE public.%[1]s AS TABLE tarski.%[1]s", table.name))
		restore += fmt.Sprintf("DELETE FROM tarski.%[1]s; INSERT INTO tarski.%[1]s %[2]s TABLE public.%[1]s;", table.name, written[table.name])
	}
	pgtest.Exec(t, s.store, "ALTER TABLE public.lineages DROP rested; ALTER TABLE public.entries DROP sum")
	const earlierTip = "(SELECT last_head, hash FROM tarski.frames WHERE lineage = name AND first_head = 1)"
	for _, change := range []string{
		"DELETE FROM tarski.lineages WHERE name = 'main'",
		"UPDATE tarski.lineages SET head = 0 WHERE name = 'main'",
		"UPDATE tarski.lineages SET (head, hash) = " + earlierTip + " WHERE name = 'main'",
		"UPDATE tarski.lineages SET flags = 0 WHERE name IN ('later', 'other')",
	} {
		if pgtest.Exec(t, s.store, restore+change); !s.try(change) {
			t.Errorf("%s: it was not reported", change)
		}
	}
	random, trials := rand.New(rand.NewPCG(*tortureSeed, 0)), max(*damageTrials/10, 4)
	reported := 0
	for trial := range trials {
		table := tables[trial%len(tables)]
		changes := []string{"DELETE FROM tarski." + table.name}
		for column := range strings.FieldsSeq(table.bytes) {
			bit := fmt.Sprintf("%[1]s, %[2]d %% (8 * length(%[1]s))", column, random.Int32())
			changes = append(changes,
				fmt.Sprintf("UPDATE tarski.%s SET %s = set_bit(%[3]s, 1 - get_bit(%[3]s))", table.name, column, bit),
				fmt.Sprintf("UPDATE tarski.%s SET %[2]s = substr(%[2]s, 1, length(%[2]s) / 2)", table.name, column))
		}
		for column := range strings.FieldsSeq(table.numbers) {
			bit := random.IntN(8)
			if column == "first_head" {
				bit += 8 // so that it is not another frame's
			}
			changes = append(changes, fmt.Sprintf("UPDATE tarski.%s SET %[2]s = %[2]s # %d", table.name, column, 1<<bit))
		}
		change := fmt.Sprintf("%s WHERE ctid = (SELECT ctid FROM tarski.%[2]s ORDER BY %[3]s OFFSET %[4]d %% (SELECT count(*) FROM tarski.%[2]s) LIMIT 1)",
			changes[random.IntN(len(changes))], table.name, strings.Fields(table.bytes)[0], random.Int32())
		if strings.HasPrefix(change, "DELETE FROM tarski.entries") {
			change += " AND key NOT LIKE 'blob/%'" // nothing refers to a blob that a user put, so its loss leaves no trace
		}
		pgtest.Exec(t, s.store, restore+change)
		if s.try(change) {
			reported++
		}
	}
	t.Logf("%d trials: %d reported, and the others changed nothing", trials, reported)
}
