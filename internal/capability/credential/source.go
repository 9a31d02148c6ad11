package credential

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarski/tarski/internal/diag"
)

const (
	maxSize   = 64 << 10
	maxCached = 4096
)

// Source resolves an app's references. It looks every time, so a rotation needs no restart.
type Source struct {
	refs   []Ref
	dir    string
	getenv func(string) string

	mu sync.Mutex
	// cached saves working out the encodings of a secret that has not changed.
	cached map[holder]held
}

type holder struct {
	ref    Ref
	tenant string
}

type held struct {
	name, raw string
	secret    *Secret
}

// NewSource returns a source for all of an app's references. Relative paths start at dir.
func NewSource(refs []Ref, dir string, getenv func(string) string) *Source {
	return &Source{refs: refs, dir: dir, getenv: getenv, cached: map[holder]held{}}
}

// Resolve returns the secret that ref names for a tenant, or nil for the zero Ref.
func (s *Source) Resolve(ref Ref, tenant string) (*Secret, error) {
	if ref == (Ref{}) {
		return nil, nil
	}
	key := holder{ref: ref}
	if ref.perTenant {
		key.tenant = tenant
	}
	s.mu.Lock()
	last, known := s.cached[key]
	s.mu.Unlock()

	name := last.name
	var err error
	if !known {
		if name, err = s.name(ref, tenant); err != nil {
			return nil, err
		}
	}
	raw, err := s.read(ref, name)
	if err != nil {
		return nil, err
	}
	if known && raw == last.raw {
		return last.secret, nil
	}
	text, err := clean(raw)
	if err != nil {
		return nil, fmt.Errorf("the credential in %s %w", name, err)
	}
	secret := newSecret(name, text)

	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.cached) >= maxCached {
		clear(s.cached)
	}
	s.cached[key] = held{name, raw, secret}
	return secret, nil
}

func (s *Source) name(ref Ref, tenant string) (string, error) {
	name, err := ref.name(tenant)
	if err == nil && slices.ContainsFunc(s.refs, func(other Ref) bool { return other.outranks(ref, name) }) {
		return "", fmt.Errorf("the tenant %q would use %s, which belongs to another credential_ref", tenant, name)
	}
	return name, err
}

func (s *Source) read(ref Ref, name string) (string, error) {
	if !ref.file {
		if raw := s.getenv(name); raw != "" {
			return raw, nil
		}
		return "", fmt.Errorf("the environment variable %s is unset or empty", name)
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.dir, name)
	}
	// Opening a pipe would wait for a writer.
	if info, err := os.Stat(name); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize) {
		return "", fmt.Errorf("%s is not a regular file of at most %d KiB", name, maxSize>>10)
	}
	raw, err := os.ReadFile(name)
	if err != nil {
		return "", fmt.Errorf("the credential file cannot be read: %w", err)
	}
	return string(raw), nil
}

// clean drops what an editor or a shell adds around a secret.
func clean(raw string) (string, error) {
	decoded, err := io.ReadAll(diag.Text(strings.NewReader(raw)))
	text := strings.TrimSpace(string(decoded))
	switch {
	case err != nil:
		return "", fmt.Errorf("is not text: %w", err)
	case text == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return "", errors.New("holds a line break or another control character")
	}
	return text, nil
}
