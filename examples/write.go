package examples

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarski/tarski/internal/diag"
)

// Write copies the named example into dir, which it makes if need be. If any of the example's
// files is there already, it writes nothing.
func Write(name, dir string) error {
	files, err := App(name)
	if err != nil {
		return err
	}
	var taken []string
	err = fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && inTheWay(filepath.Join(dir, path), entry) {
			taken = append(taken, path)
		}
		return err
	})
	if len(taken) > 0 {
		return diag.New("init.exists", "%s already has %s", dir, taken[len(taken)-1]).
			WithHint("nothing was written; name a new folder")
	}
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err == nil {
		err = ignoreState(filepath.Join(dir, ".gitignore"))
	}
	if err != nil {
		return diag.New("init.unwritable", "%w", err).WithClass(diag.Failed)
	}
	return nil
}

// inTheWay reports whether something is at path, other than a folder where one is wanted.
func inTheWay(path string, wanted fs.DirEntry) bool {
	if info, err := os.Stat(path); err == nil && info.IsDir() && wanted.IsDir() {
		return false
	}
	_, err := os.Lstat(path)
	return err == nil
}

// ignoreState keeps the store and the API token out of Git, and keeps what the file already says.
func ignoreState(path string) error {
	const pattern = ".tarski/"
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	addition := pattern + "\n"
	for line := range strings.Lines(string(old)) {
		if strings.TrimSpace(line) == pattern {
			return nil
		}
		if !strings.HasSuffix(line, "\n") {
			addition = "\n" + addition
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = f.WriteString(addition)
	return errors.Join(err, f.Close())
}
