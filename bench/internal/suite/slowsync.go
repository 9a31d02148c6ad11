package suite

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const slowed = "TARSKI_BENCH_SLOWED"

// slowSyncs starts this command again under strace, which holds back the return of every sync, in child
// processes too. So the peers and their servers get the same disk, and no contender needs a hook.
func slowSyncs(delay time.Duration) error {
	if delay == 0 || os.Getenv(slowed) != "" {
		return nil
	}
	strace, err := exec.LookPath("strace")
	if err != nil {
		return fmt.Errorf("-sync-delay needs strace, on Linux: %w", err)
	}
	const syncs = "fsync,fdatasync"
	args := []string{
		"strace", "-f", "-qq", "--seccomp-bpf", "-o", os.DevNull, "-e", "signal=none", "-e", "trace=" + syncs,
		"-e", fmt.Sprintf("inject=%s:delay_exit=%d", syncs, delay.Microseconds()),
	}
	return syscall.Exec(strace, append(args, os.Args...), append(os.Environ(), slowed+"=1"))
}
