// Package seal owns the key that sensitive values are encrypted under. The store keeps only
// a check that tells the right key from another. The package knows nothing of what it encrypts.
package seal

import (
	"context"
	"crypto/cipher"
	"crypto/rand"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal"
)

// checkKey is where a store that has been given a key keeps an empty message, sealed under it.
const checkKey = "key-check"

// Key seals and opens for one store. It is safe for concurrent use.
type Key struct {
	store  journal.Store
	source Source

	mu sync.Mutex
	// cipher is zero until the key is needed, and bound is true once the store has its check.
	cipher Cipher
	bound  bool
}

// Open returns a store's key, and fails if the store has been given one that source does not have.
// It makes none: a store that is never given anything sensitive needs none.
func Open(ctx context.Context, store journal.Store, source Source) (*Key, error) {
	k := &Key{store: store, source: source}
	check, err := store.Get(ctx, checkKey)
	if err == nil && (check != nil || source.Text != "") {
		k.cipher, err = source.find()
	}
	if k.bound = check != nil; err == nil && k.bound {
		_, err = k.Open(check, checkKey)
	}
	return k, err
}

// Needed reports whether a store has been given a key, without which no copy of it opens.
func Needed(ctx context.Context, store journal.Store) (bool, error) {
	check, err := store.Get(ctx, checkKey)
	return check != nil, err
}

// Seal encrypts plain. What opens it must give the same place, so it cannot be moved to another.
func (k *Key) Seal(ctx context.Context, plain []byte, place string) ([]byte, error) {
	c, err := k.bind(ctx)
	if err != nil {
		return nil, err
	}
	return c.Seal(plain, place), nil
}

// bind has the key on disk, and then its check in the store, before anything is sealed under it.
func (k *Key) bind(ctx context.Context) (_ Cipher, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cipher.aead == nil {
		k.cipher, err = k.source.findOrMake()
	}
	if err == nil && !k.bound {
		err = k.putCheck(ctx)
		k.bound = err == nil
	}
	return k.cipher, err
}

// putCheck leaves alone a check that another node has stored, and fails unless it is of this key.
func (k *Key) putCheck(ctx context.Context) error {
	check := k.cipher.Seal(nil, checkKey)
	shared, is := k.store.(journal.Shared)
	if !is {
		return k.store.Put(ctx, checkKey, check)
	}
	if first, err := shared.Swap(ctx, checkKey, nil, check); first || err != nil {
		return err
	}
	check, err := shared.Get(ctx, checkKey)
	if _, ok := k.cipher.Open(check, checkKey); err == nil && !ok {
		return k.wrong()
	}
	return err
}

func (k *Key) wrong() error {
	return diag.New("key.wrong", "the key in %s is not the one that this data was encrypted under", k.source).WithClass(diag.Failed).
		WithHint("give that key as %s; no other can read the data", Variable)
}

// Open is the inverse of Seal. A nil Key opens nothing.
func (k *Key) Open(sealed []byte, place string) ([]byte, error) {
	if k == nil {
		return nil, Source{}.missing()
	}
	c, err := k.found()
	if err != nil {
		return nil, err
	}
	plain, ok := c.Open(sealed, place)
	if !ok {
		return nil, k.wrong()
	}
	return plain, nil
}

func (k *Key) found() (_ Cipher, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cipher.aead == nil {
		if k.cipher, err = k.source.find(); err == nil && k.cipher.aead == nil {
			err = k.source.missing()
		}
	}
	return k.cipher, err
}

// Cipher is XChaCha20-Poly1305, whose nonces are long enough to draw at random without end.
type Cipher struct{ aead cipher.AEAD }

type material = [chacha20poly1305.KeySize]byte

func newCipher(key material) Cipher {
	aead, _ := chacha20poly1305.NewX(key[:]) // the size is right
	return Cipher{aead}
}

func random() (key material) {
	_, _ = rand.Read(key[:]) // it never fails
	return key
}

// Ephemeral returns a cipher under a key that is kept nowhere.
func Ephemeral() Cipher { return newCipher(random()) }

// Seal returns a nonce, followed by plain encrypted.
func (c Cipher) Seal(plain []byte, place string) []byte {
	nonce := make([]byte, c.aead.NonceSize(), c.aead.NonceSize()+len(plain)+c.aead.Overhead())
	_, _ = rand.Read(nonce) // it never fails
	return c.aead.Seal(nonce, nonce, plain, []byte(place))
}

// Open reports false unless sealed came from Seal, with this key and place.
func (c Cipher) Open(sealed []byte, place string) ([]byte, bool) {
	size := c.aead.NonceSize()
	if len(sealed) < size {
		return nil, false
	}
	plain, err := c.aead.Open(nil, sealed[:size], sealed[size:], []byte(place))
	return plain, err == nil
}
