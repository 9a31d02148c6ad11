package sandbox_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tarski/tarski/internal/capability/sandbox"
)

// beParent prints the id of its worker, and then keeps it busy.
func beParent(t *testing.T) {
	pool := open(t)
	eval(t.Context(), pool, sandbox.Job{Script: returning("1")})
	all, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range all {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			fmt.Println(filepath.Base(filepath.Dir(path)))
		}
	}
	eval(t.Context(), pool, sandbox.Job{Script: returning("max(range(1 << 60))"), TimeoutMS: 60_000})
}

func TestAWorkerHasNoEnvironmentAndDiesWithItsParent(t *testing.T) {
	if os.Getenv("BE_PARENT") != "" {
		beParent(t)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	parent.Env = []string{"BE_PARENT=1", "GOMAXPROCS=2"} // a pool of one
	out, err := parent.StdoutPipe()
	if err != nil || parent.Start() != nil {
		t.Fatal("the parent did not start", err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	pid, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	if environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); err != nil || len(environment) > 0 {
		t.Errorf("the environment is %q, %v", environment, err)
	}
	worker, err := unix.PidfdOpen(pid, 0)
	_, _ = parent.Process.Kill(), parent.Wait()
	if err != nil {
		t.Skip("this kernel cannot wait for another's child:", err)
	}
	defer unix.Close(worker)
	ended, err := 0, error(unix.EINTR)
	for err == unix.EINTR { //nolint:errorlint // a bare errno
		ended, err = unix.Poll([]unix.PollFd{{Fd: int32(worker), Events: unix.POLLIN}}, 30_000)
	}
	if ended != 1 {
		_ = unix.PidfdSendSignal(worker, unix.SIGKILL, nil, 0)
		t.Fatal("the worker outlived its parent", err)
	}
}
