package sqlite

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// applicationID is "Trsk". It marks a SQLite file as a store.
const applicationID = 0x5472736b

// resolve returns the one name that all symbolic links to a store share, whether or not the file exists yet.
func resolve(path string) (string, error) {
	file, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		var folder string
		if folder, err = filepath.EvalSymlinks(filepath.Dir(path)); err != nil {
			return "", err
		}
		file = filepath.Join(folder, filepath.Base(path))
		if target, err := os.Readlink(file); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(folder, target)
			}
			return resolve(target)
		}
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(file)
}

// prepareFolder makes the folder of the store at path, and returns the file's resolved name.
func prepareFolder(path string) (string, error) {
	if info, err := os.Stat(filepath.Clean(path)); err == nil && !info.Mode().IsRegular() {
		return "", foreign("this is a folder or a device, and a store is a file")
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return "", err
	}
	return resolve(path)
}

// makeFolder is os.MkdirAll, but durable: a commit must not vanish with the folder that it is in.
func makeFolder(folder string) error {
	parent := filepath.Dir(folder)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(folder string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// ensureFile makes the store if there is none, and otherwise checks that the file is one. The check
// comes before SQLite sees the file, because SQLite may write to a database just by opening it.
func ensureFile(ctx context.Context, file string) error {
	wal, err := os.Stat(file + "-wal")
	hasWAL := err == nil && wal.Size() > 0

	f, err := os.Open(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasWAL:
		return journal.Corrupt("the file is missing, but its latest commits are still in %s-wal", file).
			WithHint("put the file back, or delete that one too to start a new store")
	case errors.Is(err, fs.ErrNotExist):
		return create(ctx, file)
	case err != nil:
		return err
	}
	defer f.Close()
	if err := checkHeader(f, hasWAL); err != nil {
		return err
	}
	return checkWAL(file)
}

// checkHeader reads the header that https://www.sqlite.org/fileformat.html describes.
func checkHeader(f *os.File, hasWAL bool) error {
	const magic = "SQLite format 3\x00"
	info, err := f.Stat()
	if err != nil {
		return err
	}
	var header [100]byte
	n, err := f.ReadAt(header[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	pages := int64(binary.BigEndian.Uint32(header[28:]))
	whole := pages * int64(binary.BigEndian.Uint16(header[16:]))
	switch {
	case n == 0:
		// Taking it for a new store would send again everything that a truncated one had sent.
		return journal.Corrupt("the file is empty").WithHint("restore it from a backup, or delete it to start a new store")
	case !strings.HasPrefix(magic, string(header[:min(n, len(magic))])):
		return foreign("this is not a SQLite file, or its header is damaged")
	case n < len(header):
		return journal.Corrupt("the file is truncated: it has %d bytes", n)
	case binary.BigEndian.Uint32(header[68:]) != applicationID:
		return foreign("this SQLite database is not a tarski store")
	case info.Size() < whole && !hasWAL: // a checkpoint that was cut short leaves the rest in the WAL
		return journal.Corrupt("the file is truncated: it has %d of %d bytes", info.Size(), whole)
	}
	return nil
}

func foreign(message string) error {
	return diag.New("store.foreign", "%s", message).WithHint("name a store, or a file that does not exist yet; this one was left as it is")
}

// create builds a store under another name and renames it, so that no crash leaves half of one.
func create(ctx context.Context, file string) error {
	// A deleted store's index would count commits that this one never had.
	if err := os.RemoveAll(file + "-shm"); err != nil {
		return err
	}
	draft := file + ".new"
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	if err := initialise(ctx, draft); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if err := os.Rename(draft, file); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(file))
}
