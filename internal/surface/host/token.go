package host

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tarski/tarski/internal/diag"
)

// TokenVariable is the environment variable that gives the token.
const TokenVariable = "TARSKI_TOKEN"

const maxTokenBytes = 4096

// TokenFile returns where the token of a store is kept. Outside a .tarski folder it is named after
// the store, since the folder may have other stores, or another program's "token".
func TokenFile(store string) string {
	if folder := filepath.Dir(store); filepath.Base(folder) == ".tarski" {
		return filepath.Join(folder, "token")
	}
	return store + ".token"
}

// FindToken returns the given token, or else that in the store's token file, or else "".
func FindToken(given, store string) (string, error) {
	if strings.TrimSpace(given) != "" {
		return CheckToken(given)
	}
	path := TokenFile(store)
	text, err := readPrivate(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", diag.New("token.unusable", "%w", err).WithClass(diag.Failed).At(diag.Pos{File: path}).
			WithHint("delete the file while no server runs, to have a new one made, or set %s", TokenVariable)
	}
	return CheckToken(text)
}

// CheckToken trims a token, and fails unless a header can carry it.
func CheckToken(token string) (string, error) {
	token = strings.TrimSpace(token)
	if len(token) > maxTokenBytes || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", diag.New("token.invalid", "a token is one line of at most %d printable ASCII characters", maxTokenBytes)
	}
	return token, nil
}

func readPrivate(path string) (string, error) {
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
		return "", errors.New("other users can read or change the token file: its mode must be 0600")
	}
	text, err := io.ReadAll(io.LimitReader(diag.Text(f), 2*maxTokenBytes))
	return string(text), err
}

// EnsureToken is FindToken, but makes the token file if need be.
func EnsureToken(given, store string) (string, error) {
	token, err := FindToken(given, store)
	if token != "" || err != nil {
		return token, err
	}
	if err := writePrivate(TokenFile(store), rand.Text()+"\n"); err != nil {
		return "", diag.New("token.unusable", "the token file cannot be written: %w", err).WithClass(diag.Failed)
	}
	return FindToken(given, store)
}

// writePrivate makes the file whole or not at all, and never readable by others. If another node
// in the same folder has just made it, that one stands.
func writePrivate(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".token-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(text)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if os.Link(draft.Name(), path) == nil {
		return nil
	}
	if made, _ := readPrivate(path); strings.TrimSpace(made) != "" {
		return nil
	}
	return os.Rename(draft.Name(), path)
}
