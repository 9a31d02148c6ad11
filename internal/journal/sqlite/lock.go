package sqlite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tarski/tarski/internal/diag"
)

// The holder has an exclusive lock on the first file, and describes itself in the second. Anyone may
// take the lock shared for an instant, to learn that there is no holder. The lock file is never removed:
// two processes could then each lock a file of that name.
const (
	lockSuffix   = ".lock"
	holderSuffix = ".holder"
)

// HolderInfo describes the process that has a store open.
type HolderInfo struct {
	PID   int       `json:"pid"`
	Host  string    `json:"host"`
	Since time.Time `json:"since"`
	// URL is where it serves, or empty if it has not said so.
	URL string `json:"url,omitempty"`
}

func (h HolderInfo) String() string {
	if h.PID == 0 {
		return "another process"
	}
	who := fmt.Sprintf("process %d on %q since %s", h.PID, h.Host, h.Since.Format(time.RFC3339))
	if h.URL != "" {
		who += fmt.Sprintf(", serving at %q", h.URL)
	}
	return who
}

// Holder reports whether a live process has the store at path open, and which. The description is zero
// in the instant that a process takes or leaves the lock. Asking creates nothing and fails no Open.
func Holder(path string) (HolderInfo, bool) {
	file, err := resolve(path)
	if err != nil {
		return HolderInfo{}, false
	}
	probe := flock.New(file+lockSuffix, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	if free, err := probe.TryRLock(); free || err != nil {
		return HolderInfo{}, false
	}
	return readHolder(file), true
}

func readHolder(file string) (h HolderInfo) {
	text, err := os.ReadFile(file + holderSuffix)
	if err != nil || json.Unmarshal(text, &h) != nil {
		return HolderInfo{}
	}
	return h
}

// Advertise tells callers of Holder where this process serves the store. An empty url withdraws it.
func (s *Store) Advertise(url string) error {
	return s.use(context.Background(), func() error { return s.lock.describe(url) })
}

type lock struct {
	file  string
	flock *flock.Flock
	since time.Time
	// describing keeps two descriptions from sharing a draft.
	describing sync.Mutex
}

// acquire takes the lock of a store, waiting at most wait for another holder to leave.
func acquire(ctx context.Context, file string, wait time.Duration) (*lock, error) {
	const (
		poll = 2 * time.Millisecond
		// grace is the extra time given to a holder that has yet to describe itself.
		grace = 250 * time.Millisecond
	)
	l := &lock{file: file, flock: flock.New(file+lockSuffix, flock.SetPermissions(0o600))}
	for start := time.Now(); ; {
		got, held, err := l.try()
		if err != nil {
			return nil, errors.Join(err, l.flock.Close())
		}
		if got {
			l.since = time.Now().Truncate(time.Second)
			// The lock holds without the description, so a full disk is left for SQLite to report.
			_ = l.describe("")
			return l, nil
		}
		if over := time.Since(start) - wait; held && over >= 0 {
			if holder := readHolder(file); holder.PID != 0 || over > grace {
				return nil, diag.New("store.locked", "the store is open in %s", holder).WithClass(diag.Conflict).
					WithHint("a SQLite store has one process at a time: use that one, stop it, or name another store")
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(poll):
		}
	}
}

// try takes the lock if it can. If it neither got it nor found it held, someone was only probing.
func (l *lock) try() (got, held bool, err error) {
	free, err := l.flock.TryRLock()
	if !free {
		return false, true, err
	}
	// No one is the holder now, so any description is a dead process's. It must go before we look alive.
	if err := l.release(); err != nil {
		return false, false, err
	}
	got, err = l.flock.TryLock()
	return got, false, err
}

func (l *lock) describe(url string) error {
	l.describing.Lock()
	defer l.describing.Unlock()
	host, _ := os.Hostname() // the pid says enough without it
	text, err := json.Marshal(HolderInfo{PID: os.Getpid(), Host: host, Since: l.since, URL: url})
	if err != nil {
		return err
	}
	draft := l.file + holderSuffix + ".new"
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, l.file+holderSuffix)
}

func (l *lock) release() error {
	err := os.Remove(l.file + holderSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, l.flock.Unlock())
}
