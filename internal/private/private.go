// Package private owns the small files that hold a secret, which only their user may read.
package private

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tarski/tarski/internal/diag"
)

const maxSize = 8 << 10

// Read returns the text of a file, unless other users have access to it.
func Read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", errors.New("other users can read or change the file: its mode must be 0600")
	}
	text, err := io.ReadAll(io.LimitReader(diag.Text(f), maxSize))
	return string(text), err
}

// Create makes a file durably, whole or not at all. If there is one already, the error is fs.ErrExist.
func Create(path, text string) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil || runtime.GOOS == "windows" {
		return err
	}
	entries, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(entries.Sync(), entries.Close())
}
