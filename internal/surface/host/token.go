package host

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/private"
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
	text, err := private.Read(path)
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

// EnsureToken is FindToken, but makes the token file if need be.
func EnsureToken(given, store string) (string, error) {
	token, err := FindToken(given, store)
	if token != "" || err != nil {
		return token, err
	}
	path := TokenFile(store)
	if text, err := private.Read(path); err == nil && strings.TrimSpace(text) == "" {
		if err := os.Remove(path); err != nil {
			return "", diag.New("token.unusable", "the token file is blank: %w", err).WithClass(diag.Failed)
		}
	}
	// If another node in the same folder has just made the file, that one stands.
	if err := private.Create(path, rand.Text()+"\n"); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", diag.New("token.unusable", "the token file cannot be written: %w", err).WithClass(diag.Failed)
	}
	return FindToken(given, store)
}
