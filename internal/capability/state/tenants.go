package state

import (
	"context"
	"sync"
)

// Tenants is a Store from which all the state of a tenant can be dropped.
type Tenants struct {
	Store interface {
		Store
		Keys(ctx context.Context, prefix string) ([]string, error)
		FirstKey(ctx context.Context, prefix string) (string, error)
		Remove(ctx context.Context, keys ...string) error
	}
	// dropping is held shared by reads and writes.
	dropping sync.RWMutex
}

// Get implements Store.
func (t *Tenants) Get(ctx context.Context, key string) ([]byte, error) {
	t.dropping.RLock()
	defer t.dropping.RUnlock()
	return t.Store.Get(ctx, key)
}

// Put implements Store.
func (t *Tenants) Put(ctx context.Context, key string, value []byte) error {
	t.dropping.RLock()
	defer t.dropping.RUnlock()
	return t.Store.Put(ctx, key, value)
}

// Any reports whether any tenant has state.
func (t *Tenants) Any(ctx context.Context) (bool, error) {
	key, err := t.Store.FirstKey(ctx, entryPrefix)
	return key != "", err
}

// Drop removes a tenant's state if it has no lineage left. One that begins after unused has said so
// waits, and so loses nothing that it saves.
func (t *Tenants) Drop(ctx context.Context, tenant string, unused func() (bool, error)) error {
	keys, err := t.Store.Keys(ctx, entryKey(tenant, ""))
	if err != nil || len(keys) == 0 {
		return err
	}
	t.dropping.Lock()
	defer t.dropping.Unlock()
	if drop, err := unused(); err != nil || !drop {
		return err
	}
	return t.Store.Remove(ctx, keys...)
}

// KeyOf returns the key that an effect of some tool may leave behind for its own use, or "".
func KeyOf(tool, effect string) string {
	if tool != SaveName && tool != ClearName {
		return ""
	}
	return writerKey(effect)
}
