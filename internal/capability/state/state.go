// Package state owns state.load, state.save and state.clear: versioned values that a tenant's
// lineages share. It sees a few keys of the store, and never a log.
package state

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
)

// Store is all that state needs. Put is durable when it returns, and Get gives nil for no value.
type Store interface {
	Get(ctx context.Context, key string) ([]byte, error)
	Put(ctx context.Context, key string, value []byte) error
}

// Sealer encrypts a sensitive value for one key of the store.
type Sealer interface {
	Seal(ctx context.Context, plain []byte, place string) ([]byte, error)
	Open(sealed []byte, place string) ([]byte, error)
}

// Conflict is the failure of a write whose key is not at the version that it named.
type Conflict struct {
	Key string `json:"key"`
	// Expected is the version that the write named, and Version the one that the key had.
	Expected uint64 `json:"expected"`
	Version  uint64 `json:"version"`
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("the state %q is at version %d, not %d", c.Key, c.Version, c.Expected)
}

// ErrorCode names the failure in the log.
func (*Conflict) ErrorCode() string { return "state.conflict" }

// entry is stored, so its field numbers never change. A cleared key keeps its entry, so that no
// version is ever given out twice.
type entry struct {
	Version uint64 `cbor:"1,keyasint,omitempty"`
	// Writer is the effect that made this version.
	Writer string `cbor:"2,keyasint,omitempty"`
	Value  []byte `cbor:"3,keyasint,omitempty"`
	// Class is that of the lineage that saved Value, which is stored encrypted if it is sensitive.
	Class classify.Class `cbor:"4,keyasint,omitempty"`
}

const entryPrefix = "state:"

// A tenant has no colon, so no two entries share a key.
func entryKey(tenant, key string) string { return entryPrefix + tenant + ":" + key }

// writerKey holds the version that an effect made, once another has taken its place.
func writerKey(effect string) string { return "state-writer:" + effect }

// keeper makes writes to one key one at a time, which suffices because a tenant has one owner.
type keeper struct {
	store  Store
	sealer Sealer
	seed   maphash.Seed
	locks  [256]sync.Mutex
}

func (k *keeper) get(ctx context.Context, key string) (e entry, err error) {
	stored, err := k.store.Get(ctx, key)
	if err == nil && stored != nil && cbor.Unmarshal(stored, &e) != nil {
		err = diag.New("store.corrupt", "%q cannot be read", key).WithClass(diag.Failed)
	}
	if err == nil && e.Class == classify.Sensitive && e.Value != nil {
		e.Value, err = k.sealer.Open(e.Value, key)
	}
	return e, err
}

func (k *keeper) put(ctx context.Context, key string, e entry) (err error) {
	if e.Class == classify.Sensitive && e.Value != nil {
		if e.Value, err = k.sealer.Seal(ctx, e.Value, key); err != nil {
			return err
		}
	}
	stored, err := cbor.Marshal(e)
	if err != nil {
		return err
	}
	return k.store.Put(ctx, key, stored)
}

// write returns the version that the effect made. An effect's receipt may be lost after its write
// has landed, and others may write before it is tried again. So each write is always to be found:
// in the entry, or under its writer's key, which is durable before the entry is replaced.
func (k *keeper) write(ctx context.Context, tenant, effect string, in input) (uint64, error) {
	key := entryKey(tenant, in.key)
	lock := &k.locks[maphash.String(k.seed, key)%uint64(len(k.locks))]
	lock.Lock()
	defer lock.Unlock()
	last, err := k.get(ctx, key)
	if err != nil || last.Writer == effect {
		return last.Version, err
	}
	if own, err := k.get(ctx, writerKey(effect)); err != nil || own.Version != 0 {
		return own.Version, err
	}
	if want := in.ifVersion; want != nil && *want != last.Version && (*want != 0 || last.Value != nil) {
		return 0, &Conflict{Key: in.key, Expected: *want, Version: last.Version}
	}
	if last.Writer != "" {
		if err := k.put(ctx, writerKey(last.Writer), entry{Version: last.Version}); err != nil {
			return 0, err
		}
	}
	return last.Version + 1, k.put(ctx, key, entry{Version: last.Version + 1, Writer: effect, Value: in.value, Class: in.class})
}
