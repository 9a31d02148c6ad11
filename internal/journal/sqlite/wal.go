package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
)

const (
	// walSize is how large the WAL gets before SQLite copies it into the file. It is then overwritten
	// from its start, which syncs faster than growing.
	walSize = 4 << 20
	// walLimit is the size that an overgrown WAL is cut back to.
	walLimit = 4 * walSize
	// walCheckEvery is how many commits pass between looks at its size.
	walCheckEvery = 16
)

// restrainWAL runs after a commit. SQLite goes back to the start of the WAL only if no read is using it at
// that moment, so reads that always overlap would let it grow without end. Past the limit, wait for them.
func (w *writer) restrainWAL() {
	// Once a file's times have been read, Linux renews them at the next write, and its sync takes longer.
	if w.commits++; w.commits%walCheckEvery != 0 || w.copying.Load() > 0 {
		return
	}
	info, err := os.Stat(w.wal)
	if err == nil && w.commits == walCheckEvery {
		w.layOutWAL(info.Size())
	}
	if err != nil || info.Size() <= walLimit {
		w.restrainedAt = 0
		return
	}
	// A reader that does not leave, such as someone's SQLite shell, must not slow every commit.
	if info.Size() < w.restrainedAt+walSize {
		return
	}
	w.restrainedAt = info.Size()
	_, _ = w.checkpoint("RESTART") // the commit is durable whatever comes of it
}

// checkpoint copies the WAL into the file, unless a read keeps using it for longer than a commit should wait.
func (w *writer) checkpoint(mode string) (inUse bool, err error) {
	ctx := context.Background()
	if _, err := w.conn.ExecContext(ctx, "PRAGMA busy_timeout=250"); err != nil {
		return false, err
	}
	err = w.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint("+mode+")").Scan(&inUse, new(int), new(int))
	_, restored := w.conn.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout=", busyMillis))
	return inUse, errors.Join(err, restored)
}

// layOutWAL grows the WAL to its usual size in one step, once this process has shown that it will go on
// writing. A sync that grows a file takes twice as long, and SQLite reads zeros as the end of the log.
func (w *writer) layOutWAL(size int64) {
	f, err := os.OpenFile(w.wal, os.O_WRONLY|os.O_APPEND, 0) // SQLite locks other files, so closing this one drops no lock
	if err != nil {
		return
	}
	defer f.Close()
	// A page at a time: the kernel may cache a large write in large pieces, and writes such a piece back whole.
	page := make([]byte, 4096)
	for ; size < walSize+walSize/32 && err == nil; size += int64(len(page)) {
		_, err = f.Write(page) // without the room, the WAL grows as it goes
	}
}
