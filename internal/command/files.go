package command

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/tarski/tarski/internal/diag"
)

func fileError(code, name string, err error) *diag.Error {
	return diag.New(code, "%w", cmp.Or(errors.Unwrap(err), err)).At(diag.Pos{File: name})
}

func unwritable(err error) error {
	return diag.New("file.unwritable", "%w", err).WithClass(diag.Failed)
}

// inFile names the file in an error that has only a line, as the server's about a body has.
func inFile(name string, err error) error {
	if problem, ok := errors.AsType[*diag.Error](err); ok && problem.Pos.File == "" && problem.Pos.Line > 0 {
		problem.Pos.File = name
	}
	return err
}

// sizeOf is the length of a regular file, and 0 for anything else.
func sizeOf(r io.Reader) int64 {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

// watched remembers why one end of a copy failed, which the copy's own error does not say.
type watched struct {
	from io.Reader
	// err may be set by a transport that is still sending after its answer.
	err atomic.Pointer[error]
}

func (w *watched) failure() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err.Store(new(err))
	}
	return n, err
}

// writeWhole replaces a file only once write has succeeded. A device or a pipe is written as it is.
func writeWhole(name string, write func(io.Writer) error) error {
	target, _ := filepath.EvalSymlinks(name) // a new file has no target
	target = cmp.Or(target, name)
	info, err := os.Stat(name)
	inPlace := err == nil && !info.Mode().IsRegular()
	var f *os.File
	if inPlace {
		f, err = os.OpenFile(name, os.O_WRONLY, 0)
	} else if f, err = os.CreateTemp(filepath.Dir(target), ".tarski-*"); err == nil {
		defer os.Remove(f.Name())
	}
	if err != nil {
		return fileError("file.unwritable", name, err)
	}
	defer f.Close()
	if err := write(f); err != nil || inPlace {
		return err
	}
	if err = cmp.Or(f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), target)
	}
	if err != nil {
		return fileError("file.unwritable", name, err).WithClass(diag.Failed)
	}
	return nil
}
