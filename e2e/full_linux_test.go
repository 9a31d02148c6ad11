package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of its files stands for a full disk: the server's writes fail in the kernel.
func TestAServerThatCannotWriteLosesNothingRepeatsNothingAndResumes(t *testing.T) {
	t.Parallel()
	const route = "/v1/lineages/main/observations"
	release := make(chan struct{})
	p := newProvider(t, acceptAfter(release))
	a := newApp(t, "calls", p)
	a.editManifest("concurrency = 64", "concurrency = 2")
	s := a.serve()
	calls, paths := writes(5)
	a.append(calls[:4]...)
	p.await(2)

	wal, err := os.Stat(filepath.Join(a.dir, ".tarski", "store.db-wal"))
	must(t, err)
	var usual unix.Rlimit
	must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(wal.Size()) + 100, Max: usual.Max}, nil))
	close(release)
	s.await("a commit failed")
	s.call(http.StatusServiceUnavailable, "POST", route, call("POST", "refused"))
	if sent := p.paths(); len(sent) != 2 {
		t.Errorf("with no room to record them, it sent %q", sent)
	}

	must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	a.awaitSucceeded(4)
	s.call(http.StatusOK, "POST", route, calls[4])
	a.awaitSucceeded(5)
	same(t, p.paths(), paths...)
	var answered []string
	for _, path := range paths {
		answered = append(answered, fmt.Sprint("id", path))
	}
	same(t, a.facts("answered", "id"), answered...)
}
