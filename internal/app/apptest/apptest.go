// Package apptest writes, edits and loads apps for tests. Only tests import it.
package apptest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/diag/diagtest"
)

// Folder returns a temporary folder with these files, by name.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		Write(t, dir, name, text)
	}
	return dir
}

// Write makes or replaces a file below dir, and makes its folders.
func Write(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	diagtest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	diagtest.Must(t, os.WriteFile(path, []byte(text), 0o600))
}

// Read returns the text of a file below dir.
func Read(t testing.TB, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	diagtest.Must(t, err)
	return string(text)
}

// Edit replaces old wherever a file has it, which must be somewhere.
func Edit(t testing.TB, dir, name, old, replacement string) {
	t.Helper()
	text := Read(t, dir, name)
	if !strings.Contains(text, old) {
		t.Fatalf("%s does not have %q", name, old)
	}
	Write(t, dir, name, strings.ReplaceAll(text, old, replacement))
}

// Load returns an app that must have no errors.
func Load(t testing.TB, files app.Files) *app.App {
	t.Helper()
	a, err := app.Load(files)
	diagtest.Must(t, err)
	return a
}
