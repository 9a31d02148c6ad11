package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Aside returns a free name beside a store, for what a restore replaces.
func Aside(path string) string {
	name := path + ".replaced-" + time.Now().UTC().Format("20060102T150405Z")
	for n, free := 2, name; ; n++ {
		if !exists(free) && !exists(free+"-wal") && !exists(free+"-shm") {
			return free
		}
		free = fmt.Sprint(name, "-", n)
	}
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// size is 0 for a file that is not there.
func size(file string) int64 {
	info, err := os.Stat(file)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Gather moves the commits in a store's WAL, if it has one, into its file. Until then the file's
// bytes are only a part of the store.
func Gather(ctx context.Context, path string) error {
	if file, err := resolve(path); err != nil || size(file+"-wal") == 0 {
		return nil //nolint:nilerr // a pipe has no name to resolve, and no WAL
	}
	s, err := Open(ctx, path, Options{})
	if err != nil {
		return err
	}
	return s.Close()
}

// Replace makes the draft the store at path, waiting so long for its holder to leave. It does not
// open what is there, but keeps it under the name that it returns, if there was anything.
func (d Draft) Replace(ctx context.Context, path string, wait time.Duration) (aside string, err error) {
	defer func() { err = (&Store{path: path}).explain(err) }()
	file, err := prepareFolder(path)
	if err == nil {
		err = d.sync()
	}
	if err != nil {
		return "", err
	}
	held, err := acquire(ctx, file, wait)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, held.release()) }()
	aside = Aside(file)
	for _, step := range d.replacement(file, aside) {
		if err := errors.Join(step(), syncFolder(filepath.Dir(file))); err != nil {
			return "", err
		}
	}
	if !exists(aside) {
		return "", nil
	}
	return aside, nil
}

// replacement returns the steps of Replace. After each the old store is whole, under one name or the
// other, and what is at file is that, the draft, or refused by Open. It is never taken for a new store,
// and never has the WAL of another file.
func (d Draft) replacement(file, aside string) []func() error {
	wal, index := file+"-wal", file+"-shm"
	return []func() error{
		func() error { return duplicate(wal, aside+"-wal") },
		func() error { return duplicate(index, aside+"-shm") },
		func() error { return d.plant(wal, []byte{0}) }, // a file that is missing beside a WAL is refused
		func() error {
			if size(file) == 0 {
				return nil
			}
			return os.Rename(file, aside)
		},
		func() error { return d.plant(file, nil) }, // and so is an empty one
		func() error { return os.RemoveAll(index) },
		func() error { return os.RemoveAll(wal) },
		func() error { return d.Publish(file, true) },
	}
}

// plant gives a file some content, unless it has any.
func (d Draft) plant(file string, content []byte) error {
	if size(file) > 0 {
		return nil
	}
	planted := Draft{d.Path + ".planted"}
	if err := planted.Fill(bytes.NewReader(content)); err != nil {
		return err
	}
	return planted.Publish(file, true)
}

func duplicate(from, to string) error {
	f, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	twin := Draft{to}
	if err := twin.Fill(f); err != nil {
		return errors.Join(err, os.RemoveAll(to))
	}
	return twin.sync()
}
