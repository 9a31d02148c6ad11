package sqlite_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/journal/storetest"
)

const (
	childStore = "TARSKI_TEST_CHILD_STORE"
	childURL   = "http://127.0.0.1:8787"
	// childStarts is how many lineages each of the child's commits starts.
	childStarts = 40
)

func TestMain(m *testing.M) {
	if path := os.Getenv(childStore); path != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(path))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// writeUntilKilled commits to "main" and to new lineages together, and prints each head once it has landed.
func writeUntilKilled(path string) error {
	ctx := context.Background()
	s, err := sqlite.Open(ctx, path, sqlite.Options{})
	if err == nil {
		err = s.Advertise(childURL)
	}
	for err == nil {
		var main journal.Summary
		if main, err = s.Lineage(ctx, "main"); err != nil {
			break
		}
		fmt.Println(main.Tip.Head)
		writes := []journal.Write{storetest.Next(main, make([]byte, 40_000), journal.Status{})}
		for i := range childStarts {
			writes = append(writes, storetest.Next(journal.Summary{Name: fmt.Sprint(i, "-", main.Tip.Head)}, nil, journal.Status{Active: true}))
		}
		err = s.Append(ctx, writes)
	}
	return err
}

// startChild returns once another process has written up to head. Killing it returns the last head that it acknowledged.
func startChild(t *testing.T, path string, head int) (pid int, kill func() int) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), childStore+"="+path), os.Stderr
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	lines, acknowledged := bufio.NewScanner(out), -1
	next := func() bool {
		if !lines.Scan() {
			return false
		}
		acknowledged, err = strconv.Atoi(lines.Text())
		return err == nil
	}
	for acknowledged < head {
		if !next() {
			t.Fatal("the child stopped")
		}
	}
	return child.Process.Pid, func() int {
		must(t, child.Process.Kill())
		for next() {
			continue
		}
		_ = child.Wait() // it reports the kill
		return acknowledged
	}
}

func TestAKillLosesNoAcknowledgedCommitAndSplitsNone(t *testing.T) {
	path, head := newPath(t), 0
	for _, commits := range []int{0, 3, 25, 1, 80} {
		_, kill := startChild(t, path, head+commits)
		acknowledged := kill()

		s := open(t, path)
		main, err := s.Lineage(t.Context(), "main")
		must(t, err)
		frames, err := storetest.ReadAll(t.Context(), s, main)
		must(t, err)
		started, err := s.Lineages(t.Context(), journal.Query{Only: journal.Active})
		must(t, err)
		if head = len(frames); head < acknowledged || len(started) != head*childStarts {
			t.Fatalf("%d commits acknowledged, %d found, and %d lineages started", acknowledged, head, len(started))
		}
		must(t, s.Close())
	}
}

func TestASecondOpenNamesTheFirstUntilItDies(t *testing.T) {
	path := newPath(t)
	pid, kill := startChild(t, path, 0)
	host, err := os.Hostname()
	must(t, err)

	holder, held := sqlite.Holder(path)
	if !held || holder.PID != pid || holder.Host != host || holder.URL != childURL || holder.Since.IsZero() {
		t.Errorf("got holder %+v, %v", holder, held)
	}
	_, err = sqlite.Open(t.Context(), path, sqlite.Options{Wait: 10 * time.Millisecond})
	for _, part := range []string{path, "store.locked", fmt.Sprint("process ", pid), host, childURL, holder.Since.Format(time.RFC3339)} {
		if err == nil || diag.From(err).Class != diag.Conflict || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want a conflict that names %s", err, part)
		}
	}

	kill()
	if holder, held := sqlite.Holder(path); held {
		t.Errorf("%v is dead", holder)
	}
	open(t, path)
	if holder, _ := sqlite.Holder(path); holder.PID != os.Getpid() || holder.URL != "" {
		t.Errorf("got holder %+v, want this process with no URL", holder)
	}
}

func TestSymbolicLinksShareTheLock(t *testing.T) {
	folder, links := t.TempDir(), t.TempDir()
	toFile, toFolder := filepath.Join(links, "file"), filepath.Join(links, "folder")
	if err := errors.Join(os.Symlink(folder, toFolder), os.Symlink("folder/store.db", toFile)); err != nil {
		t.Skip("cannot make symbolic links here:", err)
	}
	open(t, toFile) // which points at nothing yet
	for _, path := range []string{toFile, filepath.Join(toFolder, "store.db"), filepath.Join(folder, "store.db")} {
		_, err := sqlite.Open(t.Context(), path, sqlite.Options{})
		if _, held := sqlite.Holder(path); !held || diag.Code(err) != "store.locked" {
			t.Errorf("%s: held is %v, and Open gave %v", path, held, err)
		}
	}
}

func TestOpensThatWaitTakeTurns(t *testing.T) {
	const commands = 8
	path := newPath(t)
	var all sync.WaitGroup
	for i := range commands {
		all.Go(func() {
			s, err := sqlite.Open(t.Context(), path, sqlite.Options{Wait: time.Minute})
			if err == nil {
				err = errors.Join(s.Put(t.Context(), strconv.Itoa(i), nil), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if keys, err := open(t, path).Keys(t.Context(), ""); len(keys) != commands {
		t.Errorf("got keys %q, %v", keys, err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sqlite.Open(ctx, path, sqlite.Options{Wait: time.Hour}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the wait cancelled", err)
	}
}

func TestProbingFailsNoOpenAndCreatesNothing(t *testing.T) {
	path := newPath(t)
	_, held := sqlite.Holder(path)
	if files, _ := os.ReadDir(filepath.Dir(path)); held || len(files) > 0 {
		t.Fatalf("held is %v, with files %v", held, files)
	}
	var probing sync.WaitGroup
	t.Cleanup(probing.Wait)
	probing.Go(func() {
		for t.Context().Err() == nil {
			sqlite.Holder(path)
		}
	})
	for range 50 {
		must(t, open(t, path).Close())
	}
}
