package seal

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/private"
)

// Variable is the environment variable that gives the key.
const Variable = "TARSKI_KEY"

// Source is where a key is. With neither field, one lasts as long as the process.
type Source struct {
	// Text is the value of Variable, and comes before File.
	Text, File string
	// Shared is true if other processes use the store, for whom a key made here would be no use.
	Shared bool
}

// String names the place, and keeps the key out of anything formatted.
func (s Source) String() string {
	if s.Text != "" || s.File == "" {
		return Variable
	}
	return s.File
}

// FileOf returns where the key of a store is kept: beside its token.
func FileOf(store string) string {
	if folder := filepath.Dir(store); filepath.Base(folder) == ".tarski" {
		return filepath.Join(folder, "key")
	}
	return store + ".key"
}

func (s Source) missing() error {
	return diag.New("key.missing", "there is encrypted data, and no key in %s", s).WithClass(diag.Failed).
		WithHint("give the key that it was written under as %s, or put its file back; a new key could not read it", Variable)
}

func (s Source) unusable(cause error) error {
	return diag.New("key.unusable", "the key in %s cannot be used: %w", s, cause).WithClass(diag.Failed)
}

// find returns the zero Cipher if there is no key.
func (s Source) find() (Cipher, error) {
	text := s.Text
	if text == "" {
		var err error
		if text, err = private.Read(s.File); errors.Is(err, fs.ErrNotExist) {
			return Cipher{}, nil
		} else if err != nil {
			return Cipher{}, s.unusable(err)
		}
	}
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if key, err := decode(strings.TrimSpace(text)); err == nil && len(key) == len(material{}) {
			return newCipher(material(key)), nil
		}
	}
	return Cipher{}, s.unusable(errors.New("a key is 32 random bytes in hexadecimal or base64, as from `openssl rand -hex 32`"))
}

func (s Source) findOrMake() (Cipher, error) {
	if c, err := s.find(); err != nil || c.aead != nil {
		return c, err
	}
	if s.Shared {
		return Cipher{}, diag.New("key.missing", "a sensitive value needs a key, and %s is not set", Variable).WithClass(diag.Failed).
			WithHint("give every node the same one, as from `openssl rand -hex 32`")
	}
	key := random()
	if s.File != "" {
		if err := private.Create(s.File, hex.EncodeToString(key[:])+"\n"); err != nil {
			return Cipher{}, s.unusable(err)
		}
	}
	return newCipher(key), nil
}
