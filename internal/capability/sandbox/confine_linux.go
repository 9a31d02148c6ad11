package sandbox

import (
	"fmt"
	"os"
	"syscall"
)

// executable is the one that is running, even if a deploy has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// confine has the kernel refuse an allocation that is too quick for the watchdog. The room is
// address space, of which the heap reserves more than it uses.
func confine() error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	var space syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &space); err != nil {
		return err
	}
	space.Cur = min(space.Cur, pages*uint64(os.Getpagesize())+3*maxMemory)
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &space); err != nil {
		return err
	}
	// If the machine runs short, the kernel should pick this process. Some containers do not allow saying so.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0o600)
	return syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
}
